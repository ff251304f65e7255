"""The events of the log, and the one rule by which they merge.

An event survives unless an erasure voids it. That does not depend on the order in which events
arrive, so hosts that hold the same events hold the same lessons. These types are part of the
database and stream formats: a new field goes at the end, and has a default.
"""

from hashlib import blake2b
from typing import Literal

from msgspec import Struct

HOST_BYTES = 8
DIGEST_BYTES = 16
NANOSECONDS = 10**9
DAY = 86_400 * NANOSECONDS

EVERY_MESSAGE = bytes(DIGEST_BYTES)

Label = Literal["spam", "ham"]
Source = Literal["import", "correction", "kept", "reply"]
"""How a lesson came: in bulk, against a verdict, as mail that was read and kept, or answered."""

LESSON, TOMBSTONE = "lesson", "tombstone"
"""The kinds of event besides those of entries."""


def label_of(spam: bool) -> Label:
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
    """The mail user for whom the account taught. Without one, it speaks for the site."""

    @property
    def name(self) -> str:
        return self.user or self.account


class Teaching(Struct, frozen=True, array_like=True, tag=1):
    """One teacher's label on one message. The message and its envelope are stored beside it."""

    stamp: bytes
    digest: bytes
    spam: bool
    time: int
    """When it was taught, in nanoseconds. A restore renews the stamp and keeps this."""
    teacher: Teacher
    source: Source = "import"
    earlier_db: float | None = None
    """The score that the message had: at delivery if that is known, else when it was taught."""


class Entry(Struct, frozen=True, array_like=True, tag=3):
    """A fact beside the lessons, such as an allow rule. A later one of its digest replaces it."""

    stamp: bytes
    digest: bytes
    """`entry_digest` of the kind, the name and the teacher's user."""
    kind: str
    name: str
    value: str
    """Empty if the entry was removed."""
    time: int
    teacher: Teacher
    """Who made it. The user is the one for whom it holds."""


def entry_prefix(kind: str, name: str) -> bytes:
    """What the digests of every user's entry of this kind and name start with."""
    return _half_digest(f"{kind} {name}")


def entry_digest(kind: str, name: str, user: str) -> bytes:
    return entry_prefix(kind, name) + _half_digest(user)


def _half_digest(text: str) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=DIGEST_BYTES // 2).digest()


class Erasure(Struct, frozen=True, array_like=True, tag=2):
    """The tombstone of a forget, rollback, reset or expiry. Voids the earlier events it fits."""

    stamp: bytes
    digest: bytes = EVERY_MESSAGE
    hosts: frozenset[bytes] | None = None
    """Whose events. A reset on a lone host must not wipe a group that it joins later."""
    since: int = 0
    until: int | None = None
    spam: bool | None = None
    by: str | None = None
    """A user, an account or a uid alike. Only erasures stored in format 1 have it."""
    account: str | None = None
    user: str | None = None
    uid: int | None = None
    source: Source | None = None
    kinds: frozenset[str] | None = frozenset({LESSON})
    """None stands for lessons and every kind of entry."""

    def voids(self, event: "Event") -> bool:
        if event.stamp >= self.stamp or self.digest not in (EVERY_MESSAGE, event.digest):
            return False
        if isinstance(event, Erasure):
            return self._supersedes(event) or (
                TOMBSTONE in (self.kinds or ())
                and event.digest != EVERY_MESSAGE
                and self._spans(stamp_time(event.stamp))
            )
        if self.hosts is not None and stamp_host(event.stamp) not in self.hosts:
            return False
        if isinstance(event, Entry):
            fits = self.covers(event.kind)
        else:
            fits = (
                self.covers(LESSON)
                and self.spam in (None, event.spam)
                and self.source in (None, event.source)
            )
        return fits and self._spans(event.time) and self._names(event.teacher)

    def covers(self, kind: str) -> bool:
        return self.kinds is None or kind in self.kinds

    def _spans(self, time: int) -> bool:
        return self.since <= time and (self.until is None or time <= self.until)

    def _names(self, teacher: Teacher) -> bool:
        return (
            self.account in (None, teacher.account)
            and self.user in (None, teacher.user)
            and self.uid in (None, teacher.uid)
            and (
                self.by is None
                or self.by.lower() in (teacher.user, teacher.account.lower(), str(teacher.uid))
            )
        )

    def _supersedes(self, other: "Erasure") -> bool:
        """Whether this voids all that `other` does, which then need not be kept."""
        return (
            self.digest == other.digest
            and (self.hosts is None or (other.hosts is not None and other.hosts <= self.hosts))
            and (self.kinds is None or (other.kinds is not None and other.kinds <= self.kinds))
            and (self.kinds is not None or TOMBSTONE not in (other.kinds or ()))
            and self.since <= other.since
            and (self.until is None or (other.until is not None and other.until <= self.until))
            and all(
                getattr(self, name) in (None, getattr(other, name))
                for name in ("spam", "by", "account", "user", "uid", "source")
            )
        )


Event = Teaching | Erasure | Entry
