"""Publishes this host's events, applies those of the others, and mends what Redis has lost.

The stream is only a quick way round. What makes hosts agree is that each reports checksums of its
events, and republishes the buckets in which another differs. That one rule covers a new host, a
long absence, a failover and an empty Redis, so none of them has code of its own.
"""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from redis import RedisError

from deciban.core.events import Erasure, Event, Teaching
from deciban.errors import StorageError
from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.replication.entries import (
    START,
    EntryId,
    Report,
    UnreadableError,
    decode_entry,
    encode_entry,
    format_id,
)
from deciban.replication.link import redis_client
from deciban.replication.stream import Fields, Stream
from deciban.store.log import BUCKETS
from deciban.training.pacing import Pacer
from deciban.training.status import GroupStatus
from deciban.training.trainer import Applied, Trainer

_ROUND_SECONDS = 0.25
_RETRY_SECONDS = 0.5
_STORAGE_RETRY_SECONDS = 10
_ALIVE_SECONDS = 5
_PUBLISH_ENTRIES = 200


class Replicator:
    def __init__(self, trainer: Trainer) -> None:
        settings = trainer.settings
        self._trainer = trainer
        self._stream = Stream(
            redis_client(settings), settings.redis_stream, settings.redis_max_entries
        )
        # Not the host id of the database, which a cloned machine would share.
        self._name = secrets.token_hex(8)
        self._outbox: deque[Event] = deque()
        self._has_mail = asyncio.Event()
        self._position = START
        self._erased_through: EntryId | None = None
        self._connected = False
        self._error: str | None = None
        self._halt: str | None = None
        self._peers = 0
        self._mending = False
        self._behind_since: float | None = time.monotonic()
        trainer.subscribe(self._enqueue)

    def status(self) -> GroupStatus:
        since = self._behind_since
        return GroupStatus(
            connected=self._connected,
            halted=self._halt is not None,
            lag_seconds=0.0 if since is None else time.monotonic() - since,
            queued=len(self._outbox),
            peers=self._peers,
            error=self._error or self._halt,
        )

    async def run(self) -> None:
        while True:
            pause = _RETRY_SECONDS
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._publish())
                    tasks.create_task(self._follow())
            except* (RedisError, OSError) as errors:
                self._fail(f"cannot use Redis, so lessons are queued: {errors.exceptions[0]}")
            except* StorageError as errors:
                pause = _STORAGE_RETRY_SECONDS
                self._fail(str(errors.exceptions[0]))
            with suppress(RedisError, OSError):
                await self._stream.disconnect()
            await asyncio.sleep(pause)

    def _fail(self, reason: str) -> None:
        if self._error is None:
            self._trainer.count(counters.ERRORS["replication"])
            log(f"error: replication: {reason}")
        self._connected, self._error = False, reason
        self._behind_since = self._behind_since or time.monotonic()

    def _enqueue(self, batch: Sequence[Applied]) -> None:
        self._outbox += (applied.event for applied in batch if not applied.foreign)
        self._has_mail.set()

    async def _publish(self) -> None:
        # Only what is on disk here may reach the others.
        read = self._trainer.read_committed
        while True:
            while not self._outbox:
                self._has_mail.clear()
                await self._has_mail.wait()
            events = list(islice(self._outbox, _PUBLISH_ENTRIES))
            entries = [
                encode_entry(event, read.packed(event) if isinstance(event, Teaching) else b"")
                for event in events
                # A damaged copy would halt the other hosts.
                if read.holds(event) and (not isinstance(event, Teaching) or read.copy(event))
            ]
            await self._stream.append(entries)
            for _ in events:
                self._outbox.popleft()

    async def _follow(self) -> None:
        while True:
            end = await self._stream.end()
            if end < self._position:
                # Redis has lost its newest entries, or all.
                self._position, self._erased_through = START, None
            entries = await self._stream.read(self._position, 0)
            if not entries:
                self._position, self._halt = end, None
            await self._apply(entries)
            await self._compare(caught_up=self._position >= end)
            # Not before, since a Redis that is full or read-only still answers reads.
            if not self._connected and not self._outbox:
                self._connected, self._error = True, None
                log("replication: connected")
            if self._halt:
                await asyncio.sleep(_ROUND_SECONDS)
            elif not entries:
                await self._stream.read(self._position, _ROUND_SECONDS)

    async def _apply(self, entries: list[tuple[EntryId, Fields]]) -> None:
        trainer, pacer, reached = self._trainer, Pacer(), self._position
        batches = set()
        for entry, fields in entries:
            try:
                event, copy = decode_entry(fields)
            except UnreadableError as error:
                self._stop_at(entry, error)
                break
            self._halt = None
            void = trainer.read.is_void(event)
            if not void and not trainer.read.holds(event):
                trainer.apply(event, copy, foreign=True)
                batches.add(trainer.batch.committed)
            if void or isinstance(event, Erasure):
                self._erased_through = entry
            reached = entry
            await pacer.give_way()
        for batch in filter(None, batches):
            if failure := await asyncio.shield(batch):
                raise failure
        self._position = reached

    def _stop_at(self, entry: EntryId, error: UnreadableError) -> None:
        reason = (
            f"halted: entry {format_id(entry)} {error}. Upgrade this host, or delete the entry "
            "with XDEL; scoring goes on"
        )
        if reason != self._halt:
            self._trainer.count(counters.ERRORS["replication"])
            log(f"error: replication: {reason}")
        self._halt = reason

    async def _compare(self, caught_up: bool) -> None:
        trainer, now = self._trainer, await self._stream.now()
        settled = caught_up and not self._outbox and not self._halt and not trainer.batch.committed
        own = Report(now, self._position, list(trainer.log.checksums) if settled else None)
        reports = await self._stream.exchange(self._name, own)
        peers = [report for report in reports if now - report.time < _ALIVE_SECONDS]
        self._peers = len(peers)
        differing = [
            bucket
            for peer in peers
            if own.checksums and peer.checksums and peer.position == own.position
            for bucket in range(BUCKETS)
            if own.checksums[bucket] != peer.checksums[bucket]
        ]
        self._republish(sorted(set(differing)))
        # While buckets are being mended, only a comparison can tell that it is over.
        compared = all(peer.checksums and peer.position == own.position for peer in peers)
        self._mending = bool(differing) or (self._mending and not compared)
        if caught_up and not (self._halt or self._mending or self._error):
            self._behind_since = None
        else:
            self._behind_since = self._behind_since or time.monotonic()
        erased = self._erased_through
        if erased and all(report.position >= erased for report in [own, *peers]):
            # Forgotten text lies somewhere before. A host that is away is mended when it returns.
            await self._stream.trim_through(erased)
            self._erased_through = None

    def _republish(self, buckets: list[int]) -> None:
        """Few enough at a time that the stream holds them until they are read."""
        room = self._trainer.settings.redis_max_entries // (2 * (self._peers + 1))
        for bucket in buckets:
            if len(self._outbox) >= room:
                break
            self._outbox += self._trainer.read_committed.events(bucket)
            self._has_mail.set()
