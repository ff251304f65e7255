"""The only writer: applies events to the log and the model, and commits the two together."""

import asyncio
import ctypes
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from heapq import nlargest

import lmdb

from deciban.core.classifier import Classifier, Taught
from deciban.core.delivery import Delivery
from deciban.core.events import Event, label_of
from deciban.core.model.interface import Features, Model, Saved
from deciban.core.model.prior import prior_db
from deciban.core.model.registry import MODELS
from deciban.errors import StorageError
from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.settings import Settings
from deciban.store.copies import unpack
from deciban.store.database import Database, Transaction
from deciban.store.log import Change, Lesson, LessonLog, Outcome
from deciban.store.notes import Notes, read_notes, write_notes
from deciban.store.table import TableWriter, load_table, read_head

# Events that keep coming share one sync to disk, for this long at most.
_LONGEST_BATCH_SECONDS = 0.7
# A request takes this many turns of the event loop to get from the socket to `apply`.
_QUIET_TURNS = 3

_LIBC = ctypes.CDLL(None)

Committed = asyncio.Future[StorageError | None]


def example_of(model: Model, lesson: Lesson | None) -> Taught | None:
    return lesson and Taught(model.features(Delivery(unpack(lesson.copy))), (lesson.teaching,))


def follow(classifier: Classifier, change: Change, after: Taught | None = None) -> None:
    """`after` spares reading the new copy again."""
    model = classifier.model
    before = example_of(model, change.before)
    classifier.change(before, after or example_of(model, change.after))


class Trainer:
    """Lives in one event loop. Call `apply`, then await `committed` before saying "done"."""

    def __init__(self, settings: Settings, shared: counters.Counters) -> None:
        self.settings = settings
        self.counters = shared
        self.model = MODELS[settings.model]
        self.database = Database(settings.state)
        self.failure: str | None = None
        """Why the last write failed, until one succeeds."""
        self.committed: Committed | None = None
        """Of the open batch."""
        self.on_apply: list[Callable[[Event, Outcome], None]] = []
        self.on_reload: list[Callable[[], None]] = []
        self._txn: Transaction | None = None
        self._applied = 0
        self._load()
        self.traffic = self.notes.traffic
        self.publish_prior()
        if self.lacks_model:
            self.adopt(self.classifier, stale=any(self.log.counts.values()))

    @property
    def prior_db(self) -> float:
        counts = self.log.counts
        return prior_db(self.settings.prior, counts[True], counts[False], self.traffic)

    def lesson_counts(self) -> dict[str, int]:
        return {label_of(spam): count for spam, count in self.log.counts.items()}

    def score(self, features: Features) -> float:
        return self.prior_db + sum(self.model.evidence(features, self.classifier.state()))

    def count(self, cell: int, amount: int = 1) -> None:
        self.counters.trainer[cell] += amount

    def publish_prior(self) -> None:
        self.counters.trainer[counters.PRIOR_DB] = self.prior_db

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """Sees the open batch too. Do not await inside."""
        if self._txn is not None:
            yield self._txn
        else:
            with self.database.begin() as txn:
                yield txn

    def apply(self, event: Event, copy: bytes = b"", example: Taught | None = None) -> Outcome:
        """`example` is a teaching's message, if the caller has its features already."""
        with self.all_or_nothing() as txn:
            outcome = self.log.merge(txn, event, copy)
            if outcome.change:
                follow(self.classifier, outcome.change, example)
            self._note(event, outcome)
        return outcome

    def apply_unlearned(self, event: Event, copy: bytes) -> None:
        """For many events at once, which the caller follows with a rebuild."""
        with self.all_or_nothing() as txn:
            outcome = self.log.merge(txn, event, copy)
            self._note(event, outcome._replace(change=None, wholesale=outcome.new))

    def adopt(self, classifier: Classifier, stale: bool) -> None:
        """Puts a rebuilt model in place, for the workers too."""
        self.commit()
        with self.all_or_nothing():
            self.classifier = classifier
            self.notes.stale = stale
        self.commit()

    def save_notes(self) -> None:
        with self.all_or_nothing():
            pass
        self.commit(proves_disk=False)

    def commit(self, proves_disk: bool = True) -> None:
        """Ends the open batch now, if there is one."""
        if self._txn is None or self.committed is None:
            return
        with self.all_or_nothing() as txn:
            tables, summary = self.classifier.saved()
            new_edition = self._table_writer.write(txn, next(iter(tables.values())), summary)
            self.notes.traffic = self.traffic
            write_notes(txn, self.notes)
            txn.commit()
        self.publish_prior()
        self.committed.set_result(None)
        self._txn = self.committed = None
        if proves_disk:
            self.failure = None
        if new_edition:
            self.release_memory()

    def release_memory(self) -> None:
        self.commit()
        self.database.reopen()
        # Else the C library keeps what a rebuild or a new edition of the table needed briefly.
        _LIBC.malloc_trim(0)

    def _note(self, event: Event, outcome: Outcome) -> None:
        if outcome.wholesale or (outcome.change and outcome.change.before):
            self.notes.stale = True
        if outcome.erased and self.notes.erased_at is None:
            self.notes.erased_at = time.time()
        for listener in self.on_apply:
            listener(event, outcome)

    @contextmanager
    def all_or_nothing(self) -> Iterator[Transaction]:
        """Whatever fails in here takes the whole batch back, on disk and in memory."""
        try:
            if self._txn is None:
                self._txn = self.database.begin(write=True)
                loop = asyncio.get_running_loop()
                self.committed = loop.create_future()
                loop.call_soon(self._commit_when_quiet, self.committed, time.monotonic(), -1, 0)
            self._applied += 1
            yield self._txn
        except (lmdb.Error, OSError) as error:
            raise self._abandon(f"cannot write to {self.settings.state}: {error}") from None
        except StorageError:
            raise
        except Exception as error:
            if self._txn is not None:
                self._abandon(f"learning failed with {type(error).__name__}")
            raise

    def _commit_when_quiet(self, batch: Committed, began: float, applied: int, quiet: int) -> None:
        if batch is not self.committed:
            return
        quiet = quiet + 1 if applied == self._applied else 0
        if quiet < _QUIET_TURNS and time.monotonic() - began < _LONGEST_BATCH_SECONDS:
            loop = asyncio.get_running_loop()
            loop.call_soon(self._commit_when_quiet, batch, began, self._applied, quiet)
            return
        try:
            self.commit()
        except StorageError:
            return  # Those who wait have it from the future.

    def _abandon(self, reason: str) -> StorageError:
        error = StorageError(f"{reason}. Nothing was stored; make room on the disk and try again")
        self.failure = reason
        self.count(counters.ERRORS["storage"])
        log(f"error: {reason}")
        if self._txn is not None and self.committed is not None:
            self._txn.abort()
            self.committed.set_result(error)
        self._txn = self.committed = None
        self.database.reopen()
        self._load()
        for listener in self.on_reload:
            listener()
        return error

    def _load(self) -> None:
        model, name = self.model, self.settings.model
        with self.database.begin() as txn:
            self.log = LessonLog(self.database, txn)
            self.notes: Notes = read_notes(txn)
            head = read_head(txn)
            self.lacks_model = not head or (head.model, head.version) != (name, model.version)
            """True if the stored table was made by another model, or another version of it."""
            table = None if self.lacks_model or not head else load_table(self.database, txn, head)
            self.classifier = Classifier(
                model,
                Saved({"tokens": table, "words": table}, head.summary) if table and head else None,
            )
            self._table_writer = TableWriter(self.database, name, model.version, table)
            if table:
                self._remember(txn)

    def _remember(self, txn: Transaction) -> None:
        newest = [
            lesson
            for spam in (False, True)
            for lesson in nlargest(
                self.model.memory,
                (
                    (t.time, t.stamp, t.digest, spam)
                    for t in self.log.lessons(txn)
                    if t.spam == spam
                ),
            )
        ]
        for _, stamp, digest, _ in sorted(newest):
            features = self.model.features(Delivery(unpack(self.log.copy(txn, stamp))))
            self.classifier.remember(Taught(features, (self.log.history(txn, digest)[-1],)))
