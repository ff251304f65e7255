# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""A hash table in a `Table`: a row is a 64-bit key and two numbers, and is empty if both are 0.

A key may lie in either of two buckets of four rows, so one `gather` answers any look-up.
"""

import cython
import numpy as np

from deciban.core.model.table import Rows, Table, TableView

_Record = cython.struct(key=cython.ulonglong, first=cython.int, second=cython.int)

FIRST_SIZE = 1 << 12
_PLACES = cython.declare(cython.const[cython.int], 8)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _slot(key: cython.ulonglong, place: cython.int, size: cython.uint) -> cython.uint:
    bucket: cython.uint = cython.cast(cython.uint, key >> 32 if place & 4 else key)
    return (4 * bucket + (place & 3)) & (size - 1)


@cython.cfunc
def _records_in(rows: Rows) -> cython.pointer[_Record]:
    words = cython.declare(cython.const[cython.uint][:, ::1], rows)
    return cython.cast(cython.pointer[_Record], cython.address(words[0, 0]))


def look_up(table: TableView, keys: list[int]) -> list[tuple[int, int]]:
    """The two numbers of each key; zeros for one that is not there."""
    count: cython.int = len(keys)
    size: cython.uint = table.size
    slots, rows = bytearray(4 * _PLACES * count), bytearray(16 * _PLACES * count)
    wanted = cython.cast(cython.p_uint, cython.cast(cython.p_char, slots))
    key: cython.ulonglong
    i: cython.int
    place: cython.int
    for i in range(count):
        key = keys[i]
        for place in range(_PLACES):
            wanted[_PLACES * i + place] = _slot(key, place, size)
    table.gather_into(rows, slots, _PLACES * count)
    records = cython.cast(cython.pointer[_Record], cython.cast(cython.p_char, rows))
    found = [(0, 0)] * count
    for i in range(count):
        key = keys[i]
        for place in range(_PLACES * i, _PLACES * (i + 1)):
            if records[place].key == key:
                found[i] = (records[place].first, records[place].second)
    return found


@cython.final
@cython.cclass
class Records:
    """The trainer's side. When it grows, `table` is a new one."""

    table = cython.declare(object, visibility="readonly")
    _records: cython.pointer[_Record]
    _size: cython.uint

    def __init__(self, table: Table | None = None) -> None:
        self._take(table or Table(FIRST_SIZE))

    def get(self, key: cython.ulonglong) -> tuple[int, int]:
        slot: cython.long = self._find(key)
        if slot < 0:
            return 0, 0
        return self._records[slot].first, self._records[slot].second

    def look_up(self, keys: list[int]) -> list[tuple[int, int]]:
        return [self.get(key) for key in keys]

    def add(self, keys: list[int], first: int, second: int) -> None:
        """For counts, which never fall below zero."""
        for key in keys:
            old_first, old_second = self.get(key)
            self.put(key, max(old_first + first, 0), max(old_second + second, 0))

    def put(self, key: cython.ulonglong, first: cython.int, second: cython.int) -> None:
        slot: cython.long = self._find(key)
        if slot < 0 and (first or second):
            slot = self._room_for(key)
            # Keys that overflow a table this empty were made to, and get no room.
            while slot < 0 and 8 * np.count_nonzero(self.table.rows[:, 0]) > self._size:
                self._grow()
                slot = self._room_for(key)
        if slot >= 0:
            self._records[slot] = _Record(key if first or second else 0, first, second)
            self.table.touch_one(slot)

    @cython.cfunc
    def _take(self, table: Table) -> None:
        self.table, self._size, self._records = table, table.size, _records_in(table.rows)

    @cython.cfunc
    def _find(self, key: cython.ulonglong) -> cython.long:
        place: cython.int
        for place in range(_PLACES):
            if self._records[_slot(key, place, self._size)].key == key:
                return _slot(key, place, self._size)
        return -1

    @cython.cfunc
    def _room_for(self, key: cython.ulonglong) -> cython.long:
        """May move one record to its other bucket, which lets the table get twice as full."""
        slot: cython.long = self._free_slot(key)
        place: cython.int
        if slot >= 0:
            return slot
        for place in range(_PLACES):
            slot = _slot(key, place, self._size)
            free: cython.long = self._free_slot(self._records[slot].key)
            if free >= 0:
                self._records[free] = self._records[slot]
                self.table.touch_one(free)
                return slot
        return -1

    @cython.cfunc
    def _free_slot(self, key: cython.ulonglong) -> cython.long:
        """Takes the two buckets in turn, so that they fill evenly."""
        turn: cython.int
        for turn in range(_PLACES):
            slot: cython.uint = _slot(key, (turn & 1) << 2 | turn >> 1, self._size)
            if not self._records[slot].key:
                return slot
        return -1

    @cython.cfunc
    def _grow(self) -> None:
        """Each bucket splits in two, so every record finds room."""
        smaller = self.table
        old: cython.pointer[_Record] = self._records
        self._take(Table(2 * smaller.size))
        slot: cython.uint
        for slot in range(self._size >> 1):
            if old[slot].key:
                place: cython.int = slot & 3
                if _slot(old[slot].key, place, self._size >> 1) != slot:
                    place += 4
                self._records[_slot(old[slot].key, place, self._size)] = old[slot]
