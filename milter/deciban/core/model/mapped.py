# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""A table read in place from chunks of mapped memory, under an overlay of newer rows."""

from collections.abc import Iterable

import cython
import numpy as np
from cython.cimports.libc.string import memcpy

from deciban.core.model.table import ROW_WORDS, Rows, Slots, whole

_CHUNK_BITS = cython.declare(cython.const[cython.int], 12)
_ROW_BYTES = cython.declare(cython.const[cython.int], 16)
CHUNK_ROWS = 1 << _CHUNK_BITS
OVERLAY_ROWS = 1 << 19

_EMPTY_CHUNK = np.zeros((CHUNK_ROWS, ROW_WORDS), np.uint32)


class MappedTable:
    """Holds bare addresses: the caller sees to it that the chunks are in place at each `gather`."""

    def __init__(self, size: int, chunks: Iterable[tuple[int, memoryview]]) -> None:
        self.size = size
        self._addresses = np.full(size // CHUNK_ROWS, _EMPTY_CHUNK.ctypes.data, np.uintp)
        for number, chunk in chunks:
            rows = np.frombuffer(chunk, np.uint32).reshape(CHUNK_ROWS, ROW_WORDS)
            self._addresses[number] = rows.ctypes.data
        # Place 0 stands for "not in the overlay".
        self._places = np.zeros(size, np.uint32)
        self._overlay = np.zeros((OVERLAY_ROWS + 1, ROW_WORDS), np.uint32)
        self._used = 1

    def patch(self, slots: Slots, rows: Rows) -> None:
        """Lays rows over the chunks. At most OVERLAY_ROWS different slots in all."""
        places = self._places.take(slots)
        fresh = np.flatnonzero(places == 0)
        places[fresh] = np.arange(self._used, self._used + len(fresh), dtype=np.uint32)
        whole(self._overlay).put(places, whole(rows))
        self._places.put(slots, places)
        self._used += len(fresh)

    def gather(self, slots: Slots) -> Rows:
        rows = np.empty((len(slots), ROW_WORDS), np.uint32)
        wanted = cython.declare(cython.const[cython.uint][::1], slots)
        addresses = cython.declare(cython.size_t[::1], self._addresses)
        places = cython.declare(cython.uint[::1], self._places)
        overlay = cython.declare(cython.uint[:, ::1], self._overlay)
        out = cython.declare(cython.uint[:, ::1], rows)
        mask: cython.uint = self.size - 1
        i: cython.Py_ssize_t
        slot: cython.uint
        row: cython.p_char
        # Two passes, so that the cache misses of each overlap.
        for i in range(wanted.shape[0]):
            out[i, 0] = places[wanted[i] & mask]
        for i in range(wanted.shape[0]):
            slot = wanted[i] & mask
            if out[i, 0]:
                row = cython.cast(cython.p_char, cython.address(overlay[out[i, 0], 0]))
            else:
                row = cython.cast(cython.p_char, addresses[slot >> _CHUNK_BITS])
                row += (slot & ((1 << _CHUNK_BITS) - 1)) * _ROW_BYTES
            memcpy(cython.address(out[i, 0]), row, _ROW_BYTES)
        return rows
