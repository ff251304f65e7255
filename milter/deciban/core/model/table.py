# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""A table of a model: rows of four 32-bit words, whose meaning is the model's own."""

from array import array
from typing import Protocol, TypeAlias

import cython
import numpy as np
from cython.cimports.deciban.core.model.buffers import words_in
from cython.cimports.libc.string import memcpy
from numpy.typing import NDArray

Hashes: TypeAlias = "array[int]"
"""The slots of one message. NumPy takes longer to make an array than it takes to fill one."""
Slots: TypeAlias = "NDArray[np.uint32] | array[int]"
Rows = NDArray[np.uint32]

ROW_WORDS = 4
WORD = np.dtype(np.uint32)
WHOLE_ROW = np.dtype((np.void, 4 * ROW_WORDS))


def whole(rows: Rows) -> NDArray[np.void]:
    """The same memory with one item a row, which NumPy copies much faster."""
    return rows.view(WHOLE_ROW).reshape(-1)


class TableView(Protocol):
    """A table to score against: the trainer's own, or a worker's map of the database."""

    size: int
    """The number of rows: a power of two, and 4,096 at least."""

    def gather(self, slots: Slots) -> Rows:
        """A copy of these rows, in this order. Bits of a slot beyond the size are ignored."""

    def gather_into(self, rows: Rows | bytearray, slots: Slots | bytearray, count: int) -> None:
        """The same for `count` slots, into memory that the caller has."""


def check_size(size: int) -> None:
    if not 1 << 12 <= size <= 1 << 28 or size & (size - 1):
        raise ValueError(f"a table cannot have {size} rows")


@cython.final
@cython.cclass
class Table:
    """The trainer's table. A learner writes `rows` directly and reports where with `touch`."""

    size = cython.declare(cython.uint, visibility="readonly")
    rows = cython.declare(object, visibility="readonly")
    _words = cython.declare(cython.uint[:, ::1])
    # A bit for each row.
    _touched = cython.declare(cython.ulonglong[::1])

    def __init__(self, size: int) -> None:
        check_size(size)
        self.size = size
        self.rows = self._words = np.zeros((size, ROW_WORDS), np.uint32)
        self._touched = np.zeros(size // 64, np.ulonglong)

    def gather(self, slots: Slots) -> Rows:
        rows = np.empty((len(slots), ROW_WORDS), WORD)
        self.gather_into(rows, slots, len(slots))
        return rows

    def gather_into(
        self, rows: Rows | bytearray, slots: Slots | bytearray, count: cython.Py_ssize_t
    ) -> None:
        """Faster than NumPy's `take`, whose checks keep cache misses from overlapping."""
        wanted: cython.p_uint = words_in(slots, count)
        target: cython.p_uint = words_in(rows, 4 * count)
        source: cython.p_uint = cython.address(self._words[0, 0])
        mask: cython.size_t = self.size - 1
        i: cython.Py_ssize_t
        for i in range(count):
            memcpy(target + 4 * i, source + 4 * (wanted[i] & mask), 16)

    def touch(self, slots: Slots) -> None:
        changed: cython.p_uint = words_in(slots, len(slots))
        i: cython.Py_ssize_t
        for i in range(len(slots)):
            self.touch_one(changed[i])

    @cython.ccall
    @cython.exceptval(check=False)
    def touch_one(self, slot: cython.uint) -> cython.void:
        slot &= self.size - 1
        self._touched[slot >> 6] |= cython.cast(cython.ulonglong, 1) << (slot & 63)

    def take_touched(self) -> Slots:
        """The slots written since the last call, in order."""
        touched = np.asarray(self._touched)
        words = np.flatnonzero(touched != 0)
        as_bytes = touched[words].astype("<u8").view(np.uint8)
        bits = np.flatnonzero(np.unpackbits(as_bytes, bitorder="little").view(np.bool_))
        touched[words] = 0
        slots: Slots = (words[bits >> 6] << 6 | bits & 63).astype(np.uint32)
        return slots
