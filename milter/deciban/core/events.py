"""The events of the lesson log, and the one rule by which they merge.

A teaching survives unless an erasure voids it, and a message's lesson is its latest surviving
teaching. Neither depends on the order in which events arrive, so hosts that hold the same events
hold the same lessons. These types are part of the database and stream formats.
"""

from collections.abc import Iterable, Iterator
from heapq import merge
from typing import Literal

from msgspec import Struct

HOST_BYTES = 8
DIGEST_BYTES = 16
NANOSECONDS = 10**9
DAY = 86_400 * NANOSECONDS

EVERY_MESSAGE = bytes(DIGEST_BYTES)


def label_of(spam: bool) -> Literal["spam", "ham"]:
    return "spam" if spam else "ham"


def make_stamp(time: int, host: bytes) -> bytes:
    """Identifies an event, and sorts by time and then by host."""
    return time.to_bytes(8, "big") + host


def stamp_time(stamp: bytes) -> int:
    return int.from_bytes(stamp[:-HOST_BYTES], "big")


def stamp_host(stamp: bytes) -> bytes:
    return stamp[-HOST_BYTES:]


class Teacher(Struct, frozen=True, array_like=True):
    uid: int
    account: str
    """The name of that uid, which unlike the uid means the same on every host."""
    user: str = ""
    """For whom the account taught: an IMAP or webmail user."""

    @property
    def name(self) -> str:
        return self.user or self.account

    def answers_to(self, name: str) -> bool:
        return name.lower() in (self.user, self.account.lower(), str(self.uid))


class Teaching(Struct, frozen=True, array_like=True, tag=1):
    stamp: bytes
    digest: bytes
    spam: bool
    time: int
    """When it was taught, in nanoseconds. A restore renews the stamp and keeps this."""
    teacher: Teacher


class Erasure(Struct, frozen=True, array_like=True, tag=2):
    """The tombstone of a forget, rollback, reset or expiry. Voids the earlier teachings it fits."""

    stamp: bytes
    digest: bytes = EVERY_MESSAGE
    hosts: frozenset[bytes] | None = None
    """Whose teachings. A reset on a lone host must not wipe a group that it joins later."""
    since: int = 0
    until: int | None = None
    spam: bool | None = None
    by: str | None = None
    account: str | None = None

    def voids(self, teaching: Teaching) -> bool:
        return (
            teaching.stamp < self.stamp
            and self.digest in (EVERY_MESSAGE, teaching.digest)
            and (self.hosts is None or stamp_host(teaching.stamp) in self.hosts)
            and self.since <= teaching.time
            and (self.until is None or teaching.time <= self.until)
            and self.spam in (None, teaching.spam)
            and (self.by is None or teaching.teacher.answers_to(self.by))
            and self.account in (None, teaching.teacher.account)
        )

    def supersedes(self, other: "Erasure") -> bool:
        """Whether this voids all that `other` does, which then need not be kept."""
        return (
            other.stamp < self.stamp
            and self.digest == other.digest
            and (self.hosts is None or (other.hosts is not None and other.hosts <= self.hosts))
            and self.since <= other.since
            and (self.until is None or (other.until is not None and other.until <= self.until))
            and self.spam in (None, other.spam)
            and self.by in (None, other.by)
            and self.account in (None, other.account)
        )


Event = Teaching | Erasure


def canonical_order(lessons: Iterable[Teaching]) -> Iterator[tuple[bytes, bytes, bool]]:
    """(digest, stamp, spam) in the order of a rebuild.

    Each class goes by day, and within a day by digest, so the order of teaching leaves no trace.
    The classes are spread evenly through each other.
    """
    classes: tuple[list[bytes], list[bytes]] = ([], [])
    for lesson in lessons:
        day = (lesson.time // DAY).to_bytes(4, "big")
        # Packed, because there may be some hundred thousand.
        classes[lesson.spam].append(day + lesson.digest + lesson.stamp)

    def spread(spam: bool) -> Iterator[tuple[float, bytes, bool]]:
        keys = sorted(classes[spam])
        return (((place + 0.5) / len(keys), key[4:], spam) for place, key in enumerate(keys))

    return (
        (key[:DIGEST_BYTES], key[DIGEST_BYTES:], spam)
        for _, key, spam in merge(spread(False), spread(True))
    )
