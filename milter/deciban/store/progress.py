"""What the trainer must still know after a restart, besides the lessons and the tables."""

import msgspec

from deciban.core.model.prior import Traffic
from deciban.store.database import Transaction
from deciban.store.sealed import seal, unseal

_KEY = b"progress"


class Progress(msgspec.Struct):
    stale: bool = False
    """The tables reflect some relabel or erasure only approximately, or not at all."""
    erased_at: float | None = None
    """Since when the file may hold the bytes of a deleted copy."""
    expired: int = 0
    traffic: Traffic = msgspec.field(default_factory=Traffic)
    fingerprint: int = 0
    """Of the events as they were last committed."""
    clock: int | None = None
    """The last reading of the steady clock."""
    damaged: set[bytes] = msgspec.field(default_factory=set)
    """The digests of the lessons whose message cannot be read."""
    position: tuple[int, int] = (0, 0)
    """The last entry of the group's stream that has been applied."""
    report_name: str = ""
    """Under which the last trainer reported to the group."""


def read_progress(txn: Transaction) -> Progress:
    """Raises ValueError at damage."""
    value = txn.get(_KEY)
    return Progress() if value is None else unseal(value, Progress)


def write_progress(txn: Transaction, progress: Progress) -> None:
    txn.put(_KEY, seal(progress))
