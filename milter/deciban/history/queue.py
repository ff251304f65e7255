# cython: language_level=3
"""The bounded queue from the workers to the trainer, in memory that outlives any one of them.

Each worker has a lane of its own, a ring with one writer and one reader. So nobody takes a lock or
makes a system call, and a process that dies or stops holds up no other.
"""

import mmap
from contextlib import suppress

import cython
import msgspec
from cython.cimports.deciban.history.fence import memory_fence

from deciban.history.records import DECODER, Record

LANE_BYTES = 8 << 20

_LENGTH_BYTES = 4
# Each counts bytes since the lane was made. The writer owns the first two.
_WRITTEN = cython.declare(cython.const[cython.int], 0)
_SKIPPED_TO = cython.declare(cython.const[cython.int], 1)
_READ = cython.declare(cython.const[cython.int], 2)
_encode_into = msgspec.msgpack.Encoder().encode_into


@cython.final
@cython.cclass
class Lane:
    _ring: mmap.mmap
    _size: cython.longlong
    _totals = cython.declare(cython.longlong[::1])
    _frame: bytearray

    def __init__(self) -> None:
        self._ring, self._size, self._frame = mmap.mmap(-1, LANE_BYTES), LANE_BYTES, bytearray()
        self._totals = memoryview(mmap.mmap(-1, 24)).cast("q")

    def put(self, record: Record) -> bool:
        """False if there was no room. One thread at a time."""
        frame = self._frame
        _encode_into(record, frame, _LENGTH_BYTES)
        size: cython.longlong = len(frame)
        frame[:_LENGTH_BYTES] = (len(frame) - _LENGTH_BYTES).to_bytes(_LENGTH_BYTES)
        written: cython.longlong = self._totals[_WRITTEN]
        if written == self._totals[_READ]:
            # An empty ring starts again at its front, so most of its pages are never touched.
            self._totals[_SKIPPED_TO] = written = written + -written % self._size
        if written + size - max(self._totals[_READ], self._totals[_SKIPPED_TO]) > self._size:
            return False
        memory_fence()
        start: cython.longlong = written % self._size
        if start + size <= self._size:
            self._ring[start : start + size] = frame
        else:
            self._ring[start:] = frame[: self._size - start]
            self._ring[: start + size - self._size] = frame[self._size - start :]
        memory_fence()
        self._totals[_WRITTEN] = written + size
        return True

    def shrink(self) -> None:
        """For the writer: if the lane is empty, gives back the memory that a burst has touched."""
        if self._totals[_WRITTEN] == self._totals[_READ]:
            kept = self._size // 8 // mmap.PAGESIZE * mmap.PAGESIZE
            with suppress(OSError):
                self._ring.madvise(mmap.MADV_REMOVE, kept)

    def is_filling(self) -> bool:
        read: cython.longlong = max(self._totals[_READ], self._totals[_SKIPPED_TO])
        return bool(self._totals[_WRITTEN] - read > self._size // 8)

    def take(self) -> list[Record]:
        end: cython.longlong = self._totals[_WRITTEN]
        memory_fence()
        read: cython.longlong = max(self._totals[_READ], self._totals[_SKIPPED_TO])
        records = []
        while read < end:
            length: cython.longlong = int.from_bytes(self._slice(read, _LENGTH_BYTES))
            body = self._slice(read + _LENGTH_BYTES, length)
            memory_fence()
            self._totals[_READ] = read = read + _LENGTH_BYTES + length
            records.append(DECODER.decode(body))
        return records

    @cython.cfunc
    def _slice(self, position: cython.longlong, length: cython.longlong) -> bytes:
        start: cython.longlong = position % self._size
        piece: bytes = self._ring[start : start + length]
        return piece if len(piece) == length else piece + self._ring[: length - len(piece)]


class Queue:
    """Made before the fork."""

    def __init__(self, workers: int) -> None:
        self.lanes = [Lane() for _ in range(workers + 1)]
        """The last is the trainer's own."""

    def take(self) -> list[Record]:
        return [record for lane in self.lanes for record in lane.take()]
