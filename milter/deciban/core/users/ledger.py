# cython: language_level=3
"""`Records` whose two numbers are read as one of 64 bits. An absent key has the value 0."""

import cython

from deciban.core.model import records
from deciban.core.model.table import Table, TableView
from deciban.core.sender.claim import record_key


def key_of(*parts: str) -> int:
    return record_key("\0".join(parts))


def look_up(table: TableView, keys: list[int]) -> list[int]:
    return [_joined(high, low) for high, low in records.look_up(table, keys)]


@cython.cfunc
@cython.exceptval(check=False)
def _joined(high: cython.int, low: cython.int) -> cython.ulonglong:
    return cython.cast(cython.ulonglong, high) << 32 | cython.cast(cython.uint, low)


class Ledger:
    def __init__(self, table: Table | None = None) -> None:
        self._records = records.Records(table)

    def table(self) -> Table:
        table: Table = self._records.table
        return table

    def get(self, key: int) -> int:
        high, low = self._records.get(key)
        value: int = _joined(high, low)
        return value

    def put(self, key: int, value: cython.ulonglong) -> None:
        high, low = cython.cast(cython.int, value >> 32), cython.cast(cython.int, value)
        self._records.put(key, high, low)

    def add(self, key: int, step: int) -> int:
        """For a value that is a count, which never falls below zero. Returns the new count."""
        count = max(self.get(key) + step, 0)
        self.put(key, count)
        return count
