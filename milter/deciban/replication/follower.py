"""Reads the stream, and applies the events that this host lacks."""

import asyncio

from deciban.core.events import EVERY_MESSAGE, Erasure, Event
from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.replication.entries import (
    MARKER,
    START,
    EntryId,
    Fields,
    UnreadableError,
    decode_entry,
    format_id,
)
from deciban.replication.holdings import Holdings
from deciban.replication.stream import Stream
from deciban.training.backups import back_up_before
from deciban.training.pacing import Pacer
from deciban.training.trainer import Trainer

_HALTED_SECONDS = 1


class Follower:
    def __init__(self, trainer: Trainer, stream: Stream, holdings: Holdings) -> None:
        self._trainer, self._stream, self._holdings = trainer, stream, holdings
        self.position: EntryId = trainer.progress.position
        self.caught_up = False
        self.halt: str | None = None
        self.erased_through: EntryId | None = None
        """The stream may hold forgotten text up to here."""

    def expect(self, newest: EntryId) -> None:
        """Call it before `run`, with an entry that was just added."""
        self.caught_up = False
        if newest <= self.position:
            # This is another server, and its clock is behind.
            self.position, self.erased_through = START, None

    async def run(self) -> None:
        while True:
            entries, last = await self._stream.read(self.position, wait=self.caught_up)
            self.caught_up &= last
            await self._apply(entries)
            self.caught_up = last and not self.halt
            if self.halt:
                await asyncio.sleep(_HALTED_SECONDS)

    async def _apply(self, entries: list[tuple[EntryId, Fields]]) -> None:
        trainer, pacer, reached, halt = self._trainer, Pacer(), self.position, None
        batches = set()
        for entry, fields in entries:
            if fields != MARKER:
                try:
                    event, copy = decode_entry(fields)
                except UnreadableError as error:
                    halt = (
                        f"halted: entry {format_id(entry)} {error}. Upgrade this host, or delete "
                        "the entry with XDEL; scoring goes on"
                    )
                    break
                await self._apply_one(entry, event, copy)
                batches.add(trainer.batch.committed)
            reached = entry
            await pacer.give_way()
        for batch in filter(None, batches):
            if failure := await asyncio.shield(batch):
                raise failure
        self.position = trainer.progress.position = reached
        if halt and halt != self.halt:
            trainer.count(counters.ERRORS["replication"])
            log(f"error: replication: {halt}")
        self.halt = halt

    async def _apply_one(self, entry: EntryId, event: Event, copy: bytes) -> None:
        trainer = self._trainer
        void = trainer.read.is_void(event)
        if not void and (self._holdings.note_arrival(event) or not trainer.read.holds(event)):
            if isinstance(event, Erasure) and event.digest == EVERY_MESSAGE:
                await back_up_before(trainer, event)
            trainer.apply(event, copy, foreign=True)
        if void or isinstance(event, Erasure):
            self.erased_through = entry
