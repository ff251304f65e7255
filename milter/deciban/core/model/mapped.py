# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""A table read in place from mapped memory: chunks of rows, under patches of newer rows."""

import mmap
from collections.abc import Iterable
from contextlib import suppress

import cython
import numpy as np
from cython.cimports.deciban.core.model.buffers import words_in
from cython.cimports.libc.string import memcpy

from deciban.core.model.table import ROW_WORDS, WORD, Rows, Slots, check_size

_CHUNK_BITS = cython.declare(cython.const[cython.int], 12)
_ROW_BYTES = cython.declare(cython.const[cython.int], 16)

CHUNK_ROWS = 1 << _CHUNK_BITS
"""The rows of a chunk, and the most of a patch."""
MAX_PATCHES = 2048

_EMPTY_CHUNK = np.zeros((CHUNK_ROWS, ROW_WORDS), np.uint32)


def _address(rows: Rows, count: int) -> int:
    if rows.shape != (count, ROW_WORDS) or rows.itemsize != 4 or not rows.flags.c_contiguous:
        raise ValueError(f"{rows.nbytes} bytes are not {count} rows")
    return rows.ctypes.data


def _zeros_outside_the_heap(size: int) -> Slots:
    """malloc would keep the block of the last edition, beside that of the new one."""
    memory = mmap.mmap(-1, 4 * size, mmap.MAP_PRIVATE)
    with suppress(OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.uint32)


@cython.final
@cython.cclass
class MappedTable:
    """Holds bare addresses: the caller sees to it that the rows are in place at each `gather`.

    A row's place is the number of its chunk or patch, and its position there.
    """

    size = cython.declare(cython.uint, visibility="readonly")
    _pieces: cython.uint
    _addresses = cython.declare(cython.size_t[::1])
    _places = cython.declare(cython.uint[::1])
    _patches: list[Rows]
    """Keeps alive those that are copies."""

    def __init__(self, size: int, chunks: Iterable[tuple[int, Rows]]) -> None:
        """Raises ValueError for what does not fit, as does `patch`."""
        check_size(size)
        self.size = size
        self._pieces = size // CHUNK_ROWS
        self._addresses = np.full(self._pieces + MAX_PATCHES, _EMPTY_CHUNK.ctypes.data, np.uintp)
        for number, rows in chunks:
            if not 0 <= number < size // CHUNK_ROWS:
                raise ValueError(f"a table of {size} rows has no chunk {number}")
            self._addresses[number] = _address(rows, CHUNK_ROWS)
        # Zero for a row that no patch has moved.
        self._places = _zeros_outside_the_heap(size)
        self._patches = []

    def patch(self, slots: Slots, rows: Rows) -> None:
        if len(slots) > CHUNK_ROWS or self._pieces == self._addresses.shape[0]:
            raise ValueError("the table has too many patches, or too large a one")
        self._addresses[self._pieces] = _address(rows, len(slots))
        changed = cython.declare(cython.const[cython.uint][::1], slots)
        first: cython.uint = self._pieces << _CHUNK_BITS
        mask: cython.uint = self.size - 1
        i: cython.Py_ssize_t
        for i in range(changed.shape[0]):
            self._places[changed[i] & mask] = first + i
        self._pieces += 1
        self._patches.append(rows)

    def gather(self, slots: Slots) -> Rows:
        rows = np.empty((len(slots), ROW_WORDS), WORD)
        self.gather_into(rows, slots, len(slots))
        return rows

    def gather_into(
        self, rows: Rows | bytearray, slots: Slots | bytearray, count: cython.Py_ssize_t
    ) -> None:
        wanted: cython.p_uint = words_in(slots, count)
        out: cython.p_uint = words_in(rows, 4 * count)
        addresses: cython.p_size_t = cython.address(self._addresses[0])
        places: cython.p_uint = cython.address(self._places[0])
        mask: cython.uint = self.size - 1
        i: cython.Py_ssize_t
        place: cython.uint
        row: cython.size_t
        # Short loops of their own, so that the cache misses of each overlap.
        for i in range(count):
            out[4 * i] = places[wanted[i] & mask]
        for i in range(count):
            # A patch's place is above every slot, so this picks it without a branch.
            out[4 * i] = max(out[4 * i], wanted[i] & mask)
        for i in range(count):
            place = out[4 * i]
            row = addresses[place >> _CHUNK_BITS] + (place & ((1 << _CHUNK_BITS) - 1)) * _ROW_BYTES
            memcpy(out + 4 * i, cython.cast(cython.p_char, row), _ROW_BYTES)
