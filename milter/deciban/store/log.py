"""The lesson log in LMDB: the surviving events, and a copy of each teaching's message."""

import hashlib
import time
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import msgspec

from deciban.core.events import (
    EVERY_MESSAGE,
    Erasure,
    Event,
    Teaching,
    make_stamp,
    stamp_host,
    stamp_time,
)
from deciban.store.database import HOST_KEY, Database, Transaction

BUCKETS = 256
"""Events are grouped by the first byte of their digest, for work in small steps."""

_DECODER: msgspec.msgpack.Decoder[Event] = msgspec.msgpack.Decoder(Event)


class Lesson(NamedTuple):
    teaching: Teaching
    copy: bytes


class Change(NamedTuple):
    """What an event did to the lesson of one message."""

    digest: bytes
    before: Lesson | None
    after: Lesson | None


class Outcome(NamedTuple):
    new: bool
    """False if the event was known already, or void."""
    change: Change | None = None
    erased: int = 0
    """Teachings whose copies were deleted."""
    wholesale: bool = False
    """Lessons changed that are not listed here. Only a rebuild follows that."""


class LessonLog:
    """Keeps totals in memory. After a failed commit, make a new one."""

    def __init__(self, database: Database, txn: Transaction) -> None:
        self._database = database
        self.host: bytes = txn.get(HOST_KEY, b"")
        self.hosts = {self.host}
        """Every host that an event here came from."""
        self.checksums = [0] * BUCKETS
        self._latest = 0
        for event in self.events(txn):
            self._account_for(event)
        self._wide = [e for e in self.events(txn, EVERY_MESSAGE) if isinstance(e, Erasure)]
        self.counts = {True: 0, False: 0}
        """Lessons by whether they are spam."""
        for lesson in self.lessons(txn):
            self.counts[lesson.spam] += 1

    def new_stamp(self) -> bytes:
        """Later than every event seen, even if the clock is not."""
        self._latest = max(self._latest + 1, time.time_ns())
        return make_stamp(self._latest, self.host)

    def events(self, txn: Transaction, prefix: bytes = b"") -> Iterator[Event]:
        """Those whose digest starts with `prefix`, by digest and then by stamp."""
        cursor = txn.cursor(self._database.events)
        if cursor.set_range(prefix):
            for key, value in cursor:
                if not key.startswith(prefix):
                    return
                yield _DECODER.decode(value)

    def histories(self, txn: Transaction, prefix: bytes = b"") -> Iterator[list[Teaching]]:
        """Each message's surviving teachings. The last is its lesson."""
        teachings = (event for event in self.events(txn, prefix) if isinstance(event, Teaching))
        return (list(history) for _, history in groupby(teachings, lambda event: event.digest))

    def history(self, txn: Transaction, digest: bytes) -> list[Teaching]:
        return next(self.histories(txn, digest), [])

    def lessons(self, txn: Transaction, prefix: bytes = b"") -> Iterator[Teaching]:
        return (history[-1] for history in self.histories(txn, prefix))

    def copy(self, txn: Transaction, stamp: bytes) -> bytes:
        """Empty if that teaching is gone."""
        copy: bytes = txn.get(stamp, b"", db=self._database.copies)
        return copy

    def holds(self, txn: Transaction, event: Event) -> bool:
        return txn.get(event.digest + event.stamp, db=self._database.events) is not None

    def is_void(self, txn: Transaction, teaching: Teaching) -> bool:
        return self._is_void(teaching, list(self.events(txn, teaching.digest)))

    def merge(self, txn: Transaction, event: Event, copy: bytes = b"") -> Outcome:
        """Adds an event from any host. Neither order nor repetition matters."""
        if self.holds(txn, event):
            return Outcome(new=False)
        related = list(self.events(txn, event.digest))
        history = [known for known in related if isinstance(known, Teaching)]
        if isinstance(event, Teaching):
            if self._is_void(event, related):
                return Outcome(new=False)
            txn.put(event.stamp, copy, db=self._database.copies)
            self._put(txn, event)
            surviving = sorted([*history, event], key=lambda teaching: teaching.stamp)
            return Outcome(True, self._settle(txn, history, surviving))
        erasures = [known for known in related if isinstance(known, Erasure)]
        if any(known.voids(event) for known in erasures):
            return Outcome(new=False)
        for known in filter(event.voids, erasures):
            self._delete(txn, known)
        self._put(txn, event)
        if event.digest == EVERY_MESSAGE:
            self._wide = [event, *(known for known in erasures if not event.voids(known))]
            erased = self._erase_everywhere(txn, event)
            return Outcome(True, erased=erased, wholesale=erased > 0)
        surviving = [teaching for teaching in history if not event.voids(teaching)]
        return Outcome(True, self._settle(txn, history, surviving), len(history) - len(surviving))

    def _is_void(self, teaching: Teaching, related: list[Event]) -> bool:
        return any(isinstance(e, Erasure) and e.voids(teaching) for e in (*related, *self._wide))

    def _erase_everywhere(self, txn: Transaction, erasure: Erasure) -> int:
        erased = 0
        for bucket in range(BUCKETS):
            for history in list(self.histories(txn, bytes([bucket]))):
                surviving = [teaching for teaching in history if not erasure.voids(teaching)]
                if len(surviving) < len(history):
                    self._settle(txn, history, surviving)
                    erased += len(history) - len(surviving)
        return erased

    def _settle(
        self, txn: Transaction, history: list[Teaching], surviving: list[Teaching]
    ) -> Change | None:
        """Takes one message from its old teachings to its surviving ones."""
        change = None
        if history[-1:] != surviving[-1:]:
            before, after = (
                Lesson(side[-1], self.copy(txn, side[-1].stamp)) if side else None
                for side in (history, surviving)
            )
            for lesson, step in ((before, -1), (after, 1)):
                if lesson:
                    self.counts[lesson.teaching.spam] += step
            change = Change((history or surviving)[0].digest, before, after)
        for teaching in set(history).difference(surviving):
            txn.delete(teaching.stamp, db=self._database.copies)
            self._delete(txn, teaching)
        return change

    def _put(self, txn: Transaction, event: Event) -> None:
        txn.put(event.digest + event.stamp, msgspec.msgpack.encode(event), db=self._database.events)
        self._account_for(event)

    def _delete(self, txn: Transaction, event: Event) -> None:
        txn.delete(event.digest + event.stamp, db=self._database.events)
        self._account_for(event)

    def _account_for(self, event: Event) -> None:
        """Serves for adding and for deleting, since a second XOR undoes the first."""
        mark = hashlib.blake2b(event.stamp, digest_size=8).digest()
        self.checksums[event.digest[0]] ^= int.from_bytes(mark, "big")
        self._latest = max(self._latest, stamp_time(event.stamp))
        self.hosts.add(stamp_host(event.stamp))
