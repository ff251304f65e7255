"""The token table in LMDB: chunks of rows, under patches with what lessons have since changed.

A lesson adds a small patch. When the patches grow large they are folded into a new edition of
the chunks.
"""

import mmap
from collections.abc import Iterator

import msgspec
import numpy as np

from deciban.core.model.interface import Summary
from deciban.core.model.mapped import CHUNK_ROWS, MAX_PATCHES
from deciban.core.model.table import ROW_WORDS, Rows, Slots, Table, whole
from deciban.store.database import Database, Transaction

_HEAD_KEY = b"model"
_MOST_PATCHED_ROWS = 1 << 19


class Head(msgspec.Struct, frozen=True):
    model: str
    version: int
    size: int
    summary: list[float]
    edition: int
    patches: int = 0
    patched_rows: int = 0


def read_head(txn: Transaction) -> Head | None:
    value = txn.get(_HEAD_KEY)
    return None if value is None else msgspec.msgpack.decode(value, type=Head)


def read_chunks(database: Database, txn: Transaction) -> Iterator[tuple[int, Rows]]:
    """A chunk that is all zeros is left out."""
    for key, value in txn.cursor(database.chunks):
        yield int.from_bytes(key), np.frombuffer(value, np.uint32).reshape(CHUNK_ROWS, ROW_WORDS)


def read_patch(database: Database, txn: Transaction, number: int) -> tuple[Slots, Rows]:
    """A patch is its rows, their slots, padding, and last the number of rows."""
    words = np.frombuffer(txn.get(_key(number), b"", db=database.patches), np.uint32)
    count = int(words[-1])
    end = count * ROW_WORDS
    return words[end : end + count], words[:end].reshape(count, ROW_WORDS)


def load_table(database: Database, txn: Transaction, head: Head) -> Table:
    table = Table(head.size)
    for number, rows in read_chunks(database, txn):
        table.rows[number * CHUNK_ROWS : (number + 1) * CHUNK_ROWS] = rows
    for number in range(head.patches):
        slots, rows = read_patch(database, txn, number)
        whole(table.rows)[slots] = whole(rows)
    return table


class TableWriter:
    def __init__(self, database: Database, model: str, version: int, stored: Table | None) -> None:
        self._database = database
        self._model, self._version = model, version
        self._stored = stored

    def write(self, txn: Transaction, table: Table, summary: Summary) -> bool:
        """Stores what changed since the last write. True if that took a new edition."""
        head = read_head(txn)
        slots = table.take_touched()
        starts = range(0, len(slots), CHUNK_ROWS)
        edition, patches, rows = 1, 0, 0
        if (
            head
            and table is self._stored
            and head.patches + len(starts) <= MAX_PATCHES
            and head.patched_rows + len(slots) <= _MOST_PATCHED_ROWS
        ):
            for number, start in enumerate(starts, head.patches):
                self._write_patch(txn, number, table, slots[start : start + CHUNK_ROWS])
            edition = head.edition
            patches, rows = head.patches + len(starts), head.patched_rows + len(slots)
        else:
            self._write_chunks(txn, table)
            edition += head.edition if head else 0
        numbers = [float(number) for number in summary]
        new = Head(self._model, self._version, table.size, numbers, edition, patches, rows)
        txn.put(_HEAD_KEY, msgspec.msgpack.encode(new))
        self._stored = table
        return not head or head.edition != edition

    def _write_patch(self, txn: Transaction, number: int, table: Table, slots: Slots) -> None:
        # LMDB gives a value of a page or more its own pages, and never moves them.
        # The workers depend on that.
        body = (table.gather(slots).tobytes() + slots.tobytes()).ljust(mmap.PAGESIZE, b"\0")
        txn.put(_key(number), body + np.uint32(len(slots)).tobytes(), db=self._database.patches)

    def _write_chunks(self, txn: Transaction, table: Table) -> None:
        txn.drop(self._database.patches, delete=False)
        txn.drop(self._database.chunks, delete=False)
        for number, rows in enumerate(table.rows.reshape(-1, CHUNK_ROWS * ROW_WORDS)):
            if rows.max():
                txn.put(_key(number), rows.data, db=self._database.chunks)


def _key(number: int) -> bytes:
    return number.to_bytes(4)
