"""The model's tables in LMDB: chunks of rows, under patches with what lessons have since changed.

A lesson adds a small patch. When the patches grow large they are folded into a new edition of
the chunks. Everything here is derived from the lessons, so damage is mended by a rebuild.
"""

import mmap
from collections.abc import Iterator, Mapping
from zlib import crc32

import lmdb
import msgspec
import numpy as np

from deciban.core.model.interface import Saved
from deciban.core.model.mapped import CHUNK_ROWS, MAX_PATCHES
from deciban.core.model.table import ROW_WORDS, Rows, Slots, Table, whole
from deciban.store.database import Database, Section, Transaction
from deciban.store.sealed import seal, unseal

HEAD_KEY = b"model"

_LARGEST_TABLE = 1 << 28
# LMDB gives a value of over half a page its own pages. store/live.py depends on that.
_SHORTEST_IN_PLACE = mmap.PAGESIZE // 2 + 64


class TableHead(msgspec.Struct, frozen=True, array_like=True):
    size: int
    edition: int
    """The transaction that wrote the chunks."""
    checksum: int
    """CRC-32 of the chunks with their keys, and then of the patches."""
    patches: int = 0
    patched_rows: int = 0


class Head(msgspec.Struct, frozen=True):
    model: str
    version: int
    summary: list[float]
    tables: dict[str, TableHead]


def read_head(txn: Transaction) -> Head | None:
    """Like every reader here, raises ValueError at damage."""
    value = txn.get(HEAD_KEY)
    if value is None:
        return None
    head = unseal(value, Head)
    for table in head.tables.values():
        fits = CHUNK_ROWS <= table.size <= _LARGEST_TABLE and table.size.bit_count() == 1
        if not fits or not 0 <= table.patches <= MAX_PATCHES:
            raise ValueError("a table has an impossible size")
    return head


def read_chunks(
    database: Database, txn: Transaction, name: str, size: int
) -> Iterator[tuple[int, Rows]]:
    """A chunk that is all zeros is left out."""
    for key, value in _pieces(txn, database.chunks, name):
        number = int.from_bytes(key[-4:])
        if number >= size // CHUNK_ROWS:
            raise ValueError("a chunk lies outside its table")
        yield number, np.frombuffer(value, np.uint32).reshape(CHUNK_ROWS, ROW_WORDS)


def read_patch(database: Database, txn: Transaction, name: str, number: int) -> tuple[Slots, Rows]:
    """A patch is its rows, their slots, and last the number of rows. A short one is copied."""
    value = txn.get(_key(name, number), b"", db=database.patches)
    words = np.frombuffer(value if len(value) >= _SHORTEST_IN_PLACE else bytes(value), np.uint32)
    count = int(words[-1]) if len(words) else 0
    end = count * ROW_WORDS
    if not 0 < count <= CHUNK_ROWS or end + count >= len(words):
        raise ValueError("a patch is missing or has the wrong size")
    return words[end : end + count], words[:end].reshape(count, ROW_WORDS)


def verify_tables(database: Database, txn: Transaction, head: Head) -> None:
    for name, table in head.tables.items():
        checksum = 0
        for section in (database.chunks, database.patches):
            for key, value in _pieces(txn, section, name):
                checksum = crc32(value, crc32(key, checksum))
        if checksum != table.checksum:
            raise ValueError(f"the table {name} does not match its checksum")


def load_tables(database: Database, txn: Transaction, head: Head) -> Saved:
    verify_tables(database, txn, head)
    tables = {}
    for name, stored in head.tables.items():
        tables[name] = table = Table(stored.size)
        for number, rows in read_chunks(database, txn, name, stored.size):
            table.rows[number * CHUNK_ROWS : (number + 1) * CHUNK_ROWS] = rows
        for number in range(stored.patches):
            slots, rows = read_patch(database, txn, name, number)
            whole(table.rows)[np.bitwise_and(slots, stored.size - 1)] = whole(rows)
    return Saved(tables, head.summary)


def drop_tables(database: Database, txn: Transaction) -> None:
    txn.drop(database.patches, delete=False)
    txn.drop(database.chunks, delete=False)
    txn.delete(HEAD_KEY)


class TableWriter:
    """Knows what the database holds. After a failed commit, make a new one."""

    def __init__(
        self, database: Database, head: Head | None = None, tables: Mapping[str, Table] = {}
    ) -> None:
        """Without a head, the first write replaces all that is stored."""
        self._database = database
        self._heads = head.tables if head else None
        self._tables = dict(tables)

    def write(self, txn: Transaction, model: str, version: int, saved: Saved) -> None:
        """Stores what changed since the last write."""
        if self._heads is None or self._heads.keys() - saved.tables.keys():
            drop_tables(self._database, txn)
            self._heads = {}
        self._heads = {
            name: self._write_table(txn, name, table, self._heads.get(name))
            for name, table in saved.tables.items()
        }
        self._tables = dict(saved.tables)
        summary = [float(number) for number in saved.summary]
        txn.put(HEAD_KEY, seal(Head(model, version, summary, self._heads)))

    def _write_table(
        self, txn: Transaction, name: str, table: Table, head: TableHead | None
    ) -> TableHead:
        slots = table.take_touched()
        starts = range(0, len(slots), CHUNK_ROWS)
        if (
            head is None
            or table is not self._tables.get(name)
            or head.patches + len(starts) > MAX_PATCHES
            # An edition then costs about as much as the patches that it replaces.
            or head.patched_rows + len(slots) > table.size
        ):
            return self._write_edition(txn, name, table)
        checksum = head.checksum
        for number, start in enumerate(starts, head.patches):
            some = slots[start : start + CHUNK_ROWS]
            body = table.gather(some).tobytes() + some.tobytes()
            key, value = _key(name, number), body + np.uint32(len(some)).tobytes()
            txn.put(key, value, db=self._database.patches)
            checksum = crc32(value, crc32(key, checksum))
        patches, rows = head.patches + len(starts), head.patched_rows + len(slots)
        return TableHead(table.size, head.edition, checksum, patches, rows)

    def _write_edition(self, txn: Transaction, name: str, table: Table) -> TableHead:
        for section in (self._database.chunks, self._database.patches):
            cursor = txn.cursor(section)
            cursor.set_range(_key(name, 0))
            while cursor.key().startswith(_key(name, 0)[:-4]):
                cursor.delete()
        checksum = 0
        for number, rows in enumerate(table.rows.reshape(-1, CHUNK_ROWS * ROW_WORDS)):
            if rows.max():
                txn.put(_key(name, number), rows.data, db=self._database.chunks)
                checksum = crc32(rows.data, crc32(_key(name, number), checksum))
        return TableHead(table.size, txn.id(), checksum)


def _pieces(txn: Transaction, section: Section, name: str) -> Iterator[tuple[bytes, bytes]]:
    prefix = _key(name, 0)[:-4]
    try:
        cursor = txn.cursor(section)
        if cursor.set_range(prefix):
            for key, value in cursor:
                if key[:-4] != prefix:
                    return
                yield key, value
    except lmdb.Error as error:
        raise ValueError(str(error)) from None


def _key(name: str, number: int) -> bytes:
    return name.encode() + b"\0" + number.to_bytes(4)
