"""Puts events on the stream: this host's new ones first, and then those that another lacks."""

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence

from deciban.core.events import Event
from deciban.replication.entries import START, Fields, encode_entry
from deciban.replication.holdings import Holdings
from deciban.replication.stream import Stream
from deciban.training.trainer import Applied

_MOST_ENTRIES = 200
# Half a second of a 2 Mbit/s link.
_MOST_BYTES = 128 << 10


class Publisher:
    def __init__(self, stream: Stream, holdings: Holdings) -> None:
        self._stream, self._holdings = stream, holdings
        self._has_work = asyncio.Event()
        self.new: deque[Event] = deque()
        self.repairs: deque[Event] = deque()
        self.repaired_through = START
        """A host that has not read this far may still ask for what is on its way."""
        self.working = False
        """Whether Redis has taken what this connection had to publish, or some of it."""

    def enqueue(self, batch: Sequence[Applied]) -> None:
        """Hears only of what is on disk, since nothing else may reach the others."""
        self.new += (applied.event for applied in batch if not applied.foreign)
        self._has_work.set()

    def repair(self, events: Iterable[Event]) -> None:
        self.repairs += events
        self._has_work.set()

    async def run(self) -> None:
        self.repairs.clear()
        self.repaired_through, self.working = START, not self.new
        while True:
            while not (queue := self.new or self.repairs):
                self._has_work.clear()
                await self._has_work.wait()
            taken, entries = self._next_entries(queue)
            if entries:
                last = await self._stream.append(entries)
                if queue is self.repairs:
                    self.repaired_through = last
            else:
                await asyncio.sleep(0)
            self.working = True
            for _ in range(taken):
                queue.popleft()

    def _next_entries(self, queue: deque[Event]) -> tuple[int, list[Fields]]:
        entries, taken, size = [], 0, 0
        for event in queue:
            taken += 1
            if (copy := self._holdings.copy_to_send(event)) is not None:
                entries.append(encode_entry(event, copy))
                size += len(copy)
            if taken == _MOST_ENTRIES or size >= _MOST_BYTES:
                break
        return taken, entries
