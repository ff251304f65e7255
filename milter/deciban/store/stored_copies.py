"""The teachings' copies in LMDB. Teachings of one message that have the same copy share it."""

from collections.abc import Sequence

import lmdb

from deciban.core.events import Teaching
from deciban.store.copies import unpack
from deciban.store.database import Database, Transaction

# Followed by the stamp of the teaching that has the bytes. No Zstandard frame starts like this.
_SAME_AS = b"="
# A message that thousands teach has few different copies, so a short search finds its like.
_COMPARED = 8


class StoredCopies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, txn: Transaction, teaching: Teaching) -> bytes:
        """Empty if the teaching is gone, or its page is damaged."""
        return self._find(txn, teaching.stamp)[1]

    def put(
        self, txn: Transaction, teaching: Teaching, copy: bytes, others: Sequence[Teaching]
    ) -> None:
        for other in others[-_COMPARED:]:
            holder, known = self._find(txn, other.stamp)
            if known == copy:
                copy = _SAME_AS + holder
                break
        txn.put(teaching.stamp, copy, db=self._database.copies)

    def is_taken(self, txn: Transaction, stamp: bytes) -> bool:
        return bool(self._read(txn, stamp))

    def is_worse(self, txn: Transaction, teaching: Teaching, offered: bytes) -> bool:
        """Whether the stored copy is damaged, and the offered one is not."""
        stored = self.get(txn, teaching)
        return stored != offered and not _is_sound(stored) and _is_sound(offered)

    def replace(
        self, txn: Transaction, teaching: Teaching, copy: bytes, history: Sequence[Teaching]
    ) -> None:
        """For all the teachings that share it."""
        holder = self._find(txn, teaching.stamp)[0]
        if all(other.stamp != holder for other in history):
            holder = teaching.stamp
        txn.put(holder, copy, db=self._database.copies)

    def remove(
        self, txn: Transaction, gone: Sequence[Teaching], surviving: Sequence[Teaching]
    ) -> bool:
        """True if the bytes of a message went, and not only a reference to them."""
        section, erased = self._database.copies, False
        for teaching in gone:
            value = self._read(txn, teaching.stamp)
            txn.delete(teaching.stamp, db=section)
            if value.startswith(_SAME_AS):
                continue
            reference = _SAME_AS + teaching.stamp
            heirs = [t.stamp for t in surviving if self._read(txn, t.stamp) == reference]
            for heir in heirs:
                txn.put(heir, value if heir == heirs[0] else _SAME_AS + heirs[0], db=section)
            erased |= not heirs
        return erased

    def _find(self, txn: Transaction, stamp: bytes) -> tuple[bytes, bytes]:
        value = self._read(txn, stamp)
        if value.startswith(_SAME_AS) and len(value) == len(_SAME_AS + stamp):
            stamp = value.removeprefix(_SAME_AS)
            value = self._read(txn, stamp)
        return stamp, value

    def _read(self, txn: Transaction, stamp: bytes) -> bytes:
        try:
            return bytes(txn.get(stamp, b"", db=self._database.copies))
        except (lmdb.CorruptedError, lmdb.PageNotFoundError):
            return b""


def _is_sound(copy: bytes) -> bool:
    try:
        unpack(copy)
    except ValueError:
        return False
    return True
