"""The bounded queue from the workers to the trainer, in memory that outlives any one of them.

Each worker has a lane of its own, a ring with one writer and one reader. So nobody takes a lock or
makes a system call, and a process that dies or stops holds up no other.
"""

import mmap
import struct
from collections.abc import Iterator
from zlib import crc32

import msgspec

from deciban.history.records import DECODER, Record

LANE_BYTES = 8 << 20

_FRAME = struct.Struct("II")
_WRITTEN, _READ = 0, 1


class Lane:
    def __init__(self) -> None:
        self._ring = mmap.mmap(-1, LANE_BYTES)
        self._totals = memoryview(mmap.mmap(-1, 16)).cast("Q")

    def put(self, record: Record) -> bool:
        """False if there was no room. One thread at a time."""
        body = msgspec.msgpack.encode(record)
        frame = _FRAME.pack(len(body), crc32(body)) + body
        written = self._totals[_WRITTEN]
        if written + len(frame) - self._totals[_READ] > LANE_BYTES:
            return False
        start = written % LANE_BYTES
        first, rest = frame[: LANE_BYTES - start], frame[LANE_BYTES - start :]
        self._ring[start : start + len(first)] = first
        self._ring[: len(rest)] = rest
        self._totals[_WRITTEN] = written + len(frame)
        return True

    def take(self) -> Iterator[Record]:
        """What was there when the call began."""
        end = self._totals[_WRITTEN]
        while (read := self._totals[_READ]) < end:
            length, checksum = _FRAME.unpack(self._slice(read, _FRAME.size))
            body = self._slice(read + _FRAME.size, min(length, end - read))
            if not length or crc32(body) != checksum:
                # Some processors show the total before the bytes. They are there the next time.
                return
            self._totals[_READ] = read + _FRAME.size + length
            yield DECODER.decode(body)

    def _slice(self, position: int, length: int) -> bytes:
        start = position % LANE_BYTES
        piece = self._ring[start : start + length]
        return piece + self._ring[: length - len(piece)]


class Queue:
    """Made before the fork."""

    def __init__(self, workers: int) -> None:
        self.lanes = [Lane() for _ in range(workers + 1)]
        """The last is the trainer's own."""

    def take(self) -> list[Record]:
        return [record for lane in self.lanes for record in lane.take()]
