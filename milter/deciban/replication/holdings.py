"""The events that this host can pass on, and how they differ from another host's.

A teaching whose copy is damaged counts as missing. A host that has a sound copy therefore sends it,
and no host waits for one that nobody can send.
"""

import random
import struct
import time
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import xor

from deciban.core.events import Event, Teaching
from deciban.store.log import BUCKETS, mark_of
from deciban.training.trainer import Trainer

# An inventory ends with the bucket that takes it past this many events: 32 KB.
_LISTED = 4096
_MARK_BYTES = 8
# Longer than a report is old.
_RECENT_SECONDS = 3


class Holdings:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer, self._read = trainer, trainer.read_committed
        self._damaged: dict[bytes, Teaching] = {}
        self._checked: tuple[int, frozenset[bytes]] | None = None
        self._totals: dict[int, float] = {}
        """The recent ones, each with when it was last seen, oldest first."""
        trainer.subscribe(self._follow)

    def total(self) -> int:
        """The checksum of all events. No batch may be open."""
        total, now = _total_of(self.checksums()), time.monotonic()
        if self._totals:
            # The last one has held until now.
            self._totals[next(reversed(self._totals))] = now
        self._totals.pop(total, None)
        self._totals[total] = now
        while self._totals[oldest := next(iter(self._totals))] < now - _RECENT_SECONDS:
            del self._totals[oldest]
        return total

    def _follow(self, _: object) -> None:
        self.total()

    def had(self, total: int) -> bool:
        """While events keep coming, hosts that agree report totals of different moments."""
        return total in self._totals

    def copy_to_send(self, event: Event) -> bytes | None:
        """None if the event is gone, or its copy is damaged, which would halt the other hosts."""
        if not self._read.holds(event):
            return None
        if not isinstance(event, Teaching):
            return b""
        if self._read.copy(event):
            return self._read.packed(event)
        self._damaged[event.stamp] = event
        self._trainer.taught.note_damage(event.digest, "it cannot be sent to the other hosts")
        return None

    def checksums(self) -> list[int]:
        """By bucket. No batch may be open."""
        self._look_for_damage()
        checksums = list(self._trainer.log.checksums)
        for teaching in self._damaged.values():
            checksums[teaching.digest[0]] ^= mark_of(teaching)
        return checksums

    def inventory(self, others: Iterable[bytes]) -> dict[int, bytes]:
        """Of some buckets in which the packed checksums of `others` differ from this host's."""
        own = self.checksums()
        differing = {
            bucket
            for packed in others
            if len(packed) == BUCKETS * _MARK_BYTES
            for bucket, checksum in enumerate(_unpacked(packed))
            if checksum != own[bucket]
        }
        inventory, listed = {}, 0
        # The wide erasures are in the first. No other may keep the rest waiting.
        for bucket in sorted(differing, key=lambda bucket: bucket and random.random()):
            marks = [mark_of(event) for event in self._events(bucket)]
            inventory[bucket], listed = packed_marks(marks), listed + len(marks)
            if listed >= _LISTED:
                break
        return inventory

    def missing_from(self, inventory: dict[int, bytes]) -> Iterator[Event]:
        for bucket, packed in inventory.items():
            if 0 <= bucket < BUCKETS:
                theirs = set(_unpacked(packed))
                yield from (event for event in self._events(bucket) if mark_of(event) not in theirs)

    def _events(self, bucket: int) -> list[Event]:
        """Erasures come last, so that a renewed teaching arrives before the old one goes."""
        events = [e for e in self._read.events(bucket) if e.stamp not in self._damaged]
        return sorted(events, key=lambda event: not isinstance(event, Teaching))

    def note_arrival(self, event: Event) -> bool:
        """Whether this is a teaching whose stored copy is damaged."""
        if event.stamp not in self._damaged:
            return False
        self._checked = None
        return True

    def _look_for_damage(self) -> None:
        read, named = self._read, frozenset(self._trainer.progress.damaged)
        state = (_total_of(self._trainer.log.checksums), named)
        if state != self._checked:
            suspects = [*self._damaged.values(), *(t for d in named for t in read.history(d))]
            self._damaged = {t.stamp: t for t in suspects if read.holds(t) and not read.copy(t)}
            self._checked = state


def _total_of(checksums: list[int]) -> int:
    return reduce(xor, checksums)


def packed_marks(marks: list[int]) -> bytes:
    return struct.pack(f">{len(marks)}Q", *marks)


def _unpacked(packed: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f">{len(packed) // _MARK_BYTES}Q", packed)
