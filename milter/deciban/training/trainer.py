"""The only writer: applies events to the log and the model, and commits the two together."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from deciban.core.classifier import Classifier
from deciban.core.delivery import Delivery
from deciban.core.entries import Entries
from deciban.core.events import Event, Label, label_of
from deciban.core.judge import Knowledge, judge
from deciban.core.judgement import Judgement
from deciban.core.model.interface import Features, Model
from deciban.core.model.prior import prior_db
from deciban.core.users.admission import BARRED
from deciban.errors import NotReadyError
from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.settings import Settings
from deciban.store.database import Database, Transaction
from deciban.store.entries import StoredEntries, write_kinds
from deciban.store.log import LessonLog, Outcome
from deciban.store.progress import read_progress, write_progress
from deciban.training.batch import Batch
from deciban.training.clock import SteadyClock
from deciban.training.group import Group
from deciban.training.reader import LogReader
from deciban.training.staleness import Staleness
from deciban.training.stored_model import StoredModel
from deciban.training.taught import TaughtReader


class Applied(NamedTuple):
    event: Event
    outcome: Outcome
    foreign: bool
    """It came from another host."""


class Trainer:
    """Lives in one event loop. Call `apply`, then await `batch.committed` before saying "done"."""

    def __init__(self, settings: Settings, shared: counters.Counters) -> None:
        """Raises ValueError or lmdb.Error if the log is damaged."""
        self.settings = settings
        self.counters = shared
        self.database = Database(settings.state)
        self.batch = Batch(self.database, self._finish_batch, self._on_commit, self._on_abort)
        self.read = LogReader(lambda: self.log, self.batch.reading)
        """Sees the open batch too."""
        self.read_committed = LogReader(lambda: self.log, self.database.begin)
        self.failure: str | None = None
        """Why the last write failed, until a lesson is stored again."""
        self.group: Group | None = None
        """Set by the replicator, if there is one."""
        self._listeners: list[Callable[[Sequence[Applied]], None]] = []
        self._applied: list[Applied] = []
        with self.database.begin() as txn:
            self.progress = read_progress(txn)
        self.staleness = Staleness(self.progress)
        self.clock = SteadyClock(self.progress)
        self.taught = TaughtReader(self.progress.damaged, self.is_barred)
        self._load()
        if self.log.fingerprint != self.progress.fingerprint:
            raise ValueError("its lessons do not match their checksum")
        self.publish_prior()
        if not self._stored.usable:
            # The workers must not go on with tables that are damaged.
            self.save()

    @property
    def classifier(self) -> Classifier:
        return self._stored.classifier

    @property
    def model(self) -> Model:
        """The one in force, which is not the one in the settings until that has been built."""
        return self.classifier.model

    @property
    def can_judge(self) -> bool:
        return self._stored.usable

    @property
    def prior_db(self) -> float:
        counts = self.log.counts
        return prior_db(self.settings.prior, counts[True], counts[False], self.progress.traffic)

    def lesson_counts(self) -> dict[Label, int]:
        return {label_of(spam): count for spam, count in self.log.counts.items()}

    def count(self, cell: int, amount: int = 1) -> None:
        self.counters.trainer[cell] += amount

    def publish_prior(self) -> None:
        self.counters.trainer[counters.PRIOR_DB] = self.prior_db

    @contextmanager
    def entries(self) -> Iterator[Entries]:
        """Do not await inside."""
        with self.batch.reading() as txn:
            yield StoredEntries(self.database, txn, self.log.kinds)

    @contextmanager
    def knowledge(self) -> Iterator[Knowledge]:
        """Do not await inside."""
        with self.entries() as entries:
            yield Knowledge(self.model, self.classifier.state(), self.prior_db, entries)

    def is_barred(self, user: str) -> bool:
        if not user or BARRED not in self.log.kinds:
            return False
        with self.entries() as entries:
            return bool(entries.get(BARRED, "", user))

    def judge(self, delivery: Delivery, features: Features = None) -> Judgement:
        if not self.can_judge:
            raise NotReadyError("the model is being rebuilt; try again when `status` says it is")
        with self.knowledge() as knowledge:
            return judge(delivery, knowledge, self.settings.policy(), features)

    def subscribe(self, listener: Callable[[Sequence[Applied]], None]) -> None:
        """It hears of each batch's new events once they are on disk, and of no others."""
        self._listeners.append(listener)

    def apply(
        self, event: Event, copy: bytes = b"", features: Features = None, foreign: bool = False
    ) -> Outcome:
        """`features` are those of a teaching's copy, if the caller has them already."""
        with self.batch.writing() as txn:
            outcome = self.log.merge(txn, event, copy)
            approximate = False
            if outcome.change and self.can_judge:
                approximate = self.taught.follow(self.classifier, outcome.change, copy, features)
                if self.classifier.take_alarm():
                    self.staleness.mark_soon(self.log.teachings)
            self._note(Applied(event, outcome, foreign), approximate)
        return outcome

    def apply_unlearned(self, event: Event, copy: bytes = b"") -> None:
        """For many events at once, which the caller follows with a rebuild."""
        with self.batch.writing() as txn:
            outcome = self.log.merge(txn, event, copy)
            self._note(Applied(event, outcome._replace(change=None, wholesale=outcome.new), False))

    def adopt(self, classifier: Classifier) -> None:
        """Puts a rebuilt model in place, for the workers too. No batch may be open."""
        self._stored.replace(self.settings.model, classifier)
        self.staleness.rebuild_ended()
        self.save()
        self.failure = None

    def save(self) -> None:
        """Stores `progress` and the model, with whatever the open batch holds."""
        with self.batch.writing():
            pass
        self.batch.commit()

    def _note(self, applied: Applied, approximate: bool = False) -> None:
        event, outcome, _ = applied
        self.staleness.follow(event, outcome, approximate, self.log.teachings)
        if outcome.erased and self.progress.erased_at is None:
            self.progress.erased_at = time.time()
        if outcome.new:
            self._applied.append(applied)

    def _finish_batch(self, txn: Transaction) -> None:
        self._stored.write(txn)
        self.progress.fingerprint = self.log.fingerprint
        write_progress(txn, self.progress)
        write_kinds(txn, self.log.kinds)

    def _on_commit(self) -> None:
        self.publish_prior()
        applied, self._applied = self._applied, []
        if applied:
            self.failure = None
            for listener in self._listeners:
                listener(applied)

    def _on_abort(self, reason: str) -> None:
        self.failure, self._applied = reason, []
        self.count(counters.ERRORS["storage"])
        log(f"error: {reason}")
        self._load()

    def _load(self) -> None:
        name = self.settings.model
        with self.database.begin() as txn:
            self.log = LessonLog(self.database, txn, alone=not self.settings.redis)
            self._stored = StoredModel(self.database, txn, name)
            if self._stored.usable:
                self._stored.remember_newest(txn, self.log, self.taught.read)
        if not self._stored.usable or self._stored.name != name:
            self.staleness.mark()
