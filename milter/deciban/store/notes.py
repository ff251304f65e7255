"""What the trainer must still know after a restart, besides the lessons and the table."""

import msgspec

from deciban.core.model.prior import Traffic
from deciban.store.database import Transaction

_KEY = b"notes"


class Notes(msgspec.Struct):
    stale: bool = False
    """The table reflects some relabel or erasure only approximately, or not at all."""
    erased_at: float | None = None
    """Since when the file may hold the bytes of a deleted copy."""
    expired: int = 0
    traffic: Traffic = msgspec.field(default_factory=Traffic)


def read_notes(txn: Transaction) -> Notes:
    value = txn.get(_KEY)
    return Notes() if value is None else msgspec.msgpack.decode(value, type=Notes)


def write_notes(txn: Transaction, notes: Notes) -> None:
    txn.put(_KEY, msgspec.msgpack.encode(notes))
