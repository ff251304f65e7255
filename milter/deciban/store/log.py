"""The log in LMDB: the surviving events, and a copy of each teaching's message."""

import hashlib
import time
from collections import Counter
from collections.abc import Iterator
from itertools import chain, groupby
from typing import NamedTuple
from zlib import crc32

import msgspec
from msgspec.structs import replace

from deciban.core.events import (
    EVERY_MESSAGE,
    LESSON,
    Entry,
    Erasure,
    Event,
    Teaching,
    make_stamp,
    stamp_host,
    stamp_time,
)
from deciban.core.lessons import Opinions, opinions_of
from deciban.store.database import CREATED_KEY, HOST_KEY, Database, Section, Transaction
from deciban.store.stored_copies import StoredCopies

BUCKETS = 256
"""Events are grouped by the first byte of their digest, for work in small steps."""

_DECODER: msgspec.msgpack.Decoder[Event] = msgspec.msgpack.Decoder(Event)


class Lesson(NamedTuple):
    opinions: Opinions
    copy: bytes
    """That of the last opinion."""


class Change(NamedTuple):
    """What an event did to the lesson of one message."""

    digest: bytes
    before: Lesson | None
    after: Lesson | None


class Outcome(NamedTuple):
    new: bool
    """False if the event was known already, or void."""
    change: Change | None = None
    erased: bool = False
    """Something private was deleted, whose bytes stay in the file until it is compacted."""
    wholesale: bool = False
    """Lessons changed that are not listed here. Only a rebuild follows that."""


class LessonLog:
    """Keeps totals in memory. After a failed commit, make a new one."""

    def __init__(self, database: Database, txn: Transaction, alone: bool = False) -> None:
        """Raises ValueError or lmdb.Error at an event that cannot be read.

        A host that is `alone` keeps no wide erasure once it has done its work, so that a reset
        there takes nothing from a group that the host joins later.
        """
        self._database, self._alone = database, alone
        self.copies = StoredCopies(database)
        self.host: bytes = txn.get(HOST_KEY, b"")
        self.created = int.from_bytes(txn.get(CREATED_KEY, b""))
        """When the database was made, in nanoseconds. Format 1 does not say."""
        self.hosts = {self.host}
        """Every host that an event here came from."""
        self.checksums = [0] * BUCKETS
        """Of the stamps in each bucket, by which hosts compare their events."""
        self.fingerprint = 0
        """Of the stored bytes, by which damage shows."""
        self.size = 0
        """The number of events."""
        self.teachings = 0
        self.kinds: Counter[str] = Counter()
        """The entries of each kind of which there are any."""
        self.latest = 0
        """The time in the latest stamp."""
        for section in (database.events, database.entries):
            for key, value in txn.cursor(section):
                self._account_for(_decoded(value), key + value, 1)
        self._wide = [e for e in self._of_messages(txn, EVERY_MESSAGE) if isinstance(e, Erasure)]
        self.counts = {True: 0, False: 0}
        """Messages by whether their lesson is spam."""
        for lesson in self.lessons(txn):
            self.counts[lesson.spam] += 1

    def new_stamp(self) -> bytes:
        """Later than every event seen, even if the clock is not."""
        self.latest = max(self.latest + 1, time.time_ns())
        return make_stamp(self.latest, self.host)

    def note_stamp(self, stamp: bytes) -> None:
        self.latest = max(self.latest, stamp_time(stamp))

    def events(self, txn: Transaction, prefix: bytes = b"") -> Iterator[Event]:
        """Every event whose digest starts with `prefix`."""
        return chain(self._of_messages(txn, prefix), self.entries(txn, prefix))

    def entries(self, txn: Transaction, prefix: bytes = b"") -> Iterator[Entry]:
        events = _starting_with(txn, self._database.entries, prefix)
        return (event for event in events if isinstance(event, Entry))

    def histories(self, txn: Transaction, prefix: bytes = b"") -> Iterator[list[Teaching]]:
        """Each message's surviving teachings, oldest first."""
        teachings = (e for e in self._of_messages(txn, prefix) if isinstance(e, Teaching))
        return (list(history) for _, history in groupby(teachings, lambda event: event.digest))

    def history(self, txn: Transaction, digest: bytes) -> list[Teaching]:
        return next(self.histories(txn, digest), [])

    def lessons(self, txn: Transaction) -> Iterator[Teaching]:
        return (opinions_of(history)[-1] for history in self.histories(txn))

    def lesson(self, txn: Transaction, history: list[Teaching]) -> Lesson | None:
        opinions = opinions_of(history)
        return Lesson(opinions, self.copies.get(txn, opinions[-1])) if opinions else None

    def holds(self, txn: Transaction, event: Event) -> bool:
        if isinstance(event, Entry):
            return any(known.stamp == event.stamp for known in self.entries(txn, event.digest))
        return txn.get(event.digest + event.stamp, db=self._database.events) is not None

    def is_void(self, txn: Transaction, event: Event, from_any_host: bool = False) -> bool:
        """Whether an erasure voids it or, for an entry, a later entry replaces it."""
        if isinstance(event, Entry) and any(
            known.stamp > event.stamp for known in self.entries(txn, event.digest)
        ):
            return True
        related = chain(self._of_messages(txn, event.digest), self._wide)
        return any(
            (replace(known, hosts=None) if from_any_host else known).voids(event)
            for known in related
            if isinstance(known, Erasure)
        )

    def merge(self, txn: Transaction, event: Event, copy: bytes = b"") -> Outcome:
        """Adds an event from any host. Neither order nor repetition matters."""
        if self.holds(txn, event):
            return self._mend(txn, event, copy)
        if self.is_void(txn, event):
            return Outcome(new=False)
        if isinstance(event, Erasure):
            return self._erase(txn, event)
        if isinstance(event, Entry):
            for replaced in list(self.entries(txn, event.digest)):
                self._delete(txn, replaced)
            self._put(txn, event)
            return Outcome(new=True)
        history = self.history(txn, event.digest)
        self.copies.put(txn, event, copy, history)
        self._put(txn, event)
        surviving = sorted([*history, event], key=lambda teaching: teaching.stamp)
        return self._settle(txn, history, surviving)

    def _mend(self, txn: Transaction, event: Event, copy: bytes) -> Outcome:
        """A teaching that comes again replaces its copy, if that is damaged."""
        if not isinstance(event, Teaching) or not self.copies.is_worse(txn, event, copy):
            return Outcome(new=False)
        history = self.history(txn, event.digest)
        before = self.lesson(txn, history)
        self.copies.replace(txn, event, copy, history)
        after = self.lesson(txn, history)
        return Outcome(True, Change(event.digest, before, after) if before != after else None)

    def _erase(self, txn: Transaction, erasure: Erasure) -> Outcome:
        if erasure.digest != EVERY_MESSAGE:
            self._put(txn, erasure)
            outcomes = self._erase_among(txn, erasure, erasure.digest)
            return outcomes[0] if outcomes else Outcome(new=True)
        erased = wholesale = False
        for bucket in range(BUCKETS):
            for outcome in self._erase_among(txn, erasure, bytes([bucket])):
                erased |= outcome.erased
                wholesale |= outcome.change is not None
        self._wide = [known for known in self._wide if not erasure.voids(known)]
        if not self._alone:
            self._put(txn, erasure)
            self._wide.append(erasure)
        return Outcome(True, erased=erased, wholesale=wholesale)

    def _erase_among(self, txn: Transaction, erasure: Erasure, prefix: bytes) -> list[Outcome]:
        outcomes = []
        for _, group in groupby(list(self._of_messages(txn, prefix)), lambda e: e.digest):
            events = list(group)
            for event in events:
                if isinstance(event, Erasure) and erasure.voids(event):
                    self._delete(txn, event)
            history = [event for event in events if isinstance(event, Teaching)]
            surviving = [teaching for teaching in history if not erasure.voids(teaching)]
            if len(surviving) < len(history):
                outcomes.append(self._settle(txn, history, surviving))
        if erasure.kinds != frozenset({LESSON}):
            for entry in list(filter(erasure.voids, self.entries(txn, prefix))):
                self._delete(txn, entry)
                outcomes.append(Outcome(new=True, erased=True))
        return outcomes

    def _settle(
        self, txn: Transaction, history: list[Teaching], surviving: list[Teaching]
    ) -> Outcome:
        """Takes one message from its old teachings to its surviving ones."""
        before, after = self.lesson(txn, history), self.lesson(txn, surviving)
        for lesson, step in ((before, -1), (after, 1)):
            if lesson:
                self.counts[lesson.opinions[-1].spam] += step
        kept = {teaching.stamp for teaching in surviving}
        gone = [teaching for teaching in history if teaching.stamp not in kept]
        for teaching in gone:
            self._delete(txn, teaching)
        erased = self.copies.remove(txn, gone, surviving)
        change = Change((history or surviving)[0].digest, before, after)
        return Outcome(True, change if before != after else None, erased)

    def _of_messages(self, txn: Transaction, prefix: bytes) -> Iterator[Event]:
        """Teachings and erasures, by digest and then by stamp."""
        return _starting_with(txn, self._database.events, prefix)

    def _place(self, event: Event) -> tuple[bytes, Section]:
        if isinstance(event, Entry):
            return event.digest, self._database.entries
        return event.digest + event.stamp, self._database.events

    def _put(self, txn: Transaction, event: Event) -> None:
        (key, section), value = self._place(event), msgspec.msgpack.encode(event)
        txn.put(key, value, db=section)
        self._account_for(event, key + value, 1)

    def _delete(self, txn: Transaction, event: Event) -> None:
        key, section = self._place(event)
        self._account_for(event, key + (txn.pop(key, db=section) or b""), -1)

    def _account_for(self, event: Event, stored: bytes, step: int) -> None:
        """Serves for adding and for deleting, since a second XOR undoes the first."""
        self.checksums[event.digest[0]] ^= mark_of(event)
        self.size += step
        self.fingerprint += step * crc32(stored)
        self.teachings += step * isinstance(event, Teaching)
        if isinstance(event, Entry) and event.value:
            self.kinds += Counter({event.kind: step})
        self.note_stamp(event.stamp)
        self.hosts.add(stamp_host(event.stamp))


def mark_of(event: Event) -> int:
    """Stands for the event when hosts compare what they hold."""
    return int.from_bytes(hashlib.blake2b(event.stamp, digest_size=8).digest())


def stored_fingerprint(database: Database, txn: Transaction) -> int:
    """What `LessonLog.fingerprint` would be, without the cost of decoding."""
    sections = (database.events, database.entries)
    return sum(crc32(value, crc32(key)) for s in sections for key, value in txn.cursor(s))


def _starting_with(txn: Transaction, section: Section, prefix: bytes) -> Iterator[Event]:
    cursor = txn.cursor(section)
    if cursor.set_range(prefix):
        for key, value in cursor:
            if not key.startswith(prefix):
                return
            yield _decoded(value)


def _decoded(value: bytes) -> Event:
    try:
        return _DECODER.decode(value)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise ValueError("an event cannot be read") from None
