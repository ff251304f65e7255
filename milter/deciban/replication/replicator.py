"""Keeps this host in step with its group, and knows whether it is.

The stream is only a quick way round. What makes hosts agree is that each reports a checksum of its
events, and publishes again those that another lacks. That one rule covers a new host, a long
absence, a failover, a damaged copy and an empty Redis, so none of them has code of its own.
"""

import asyncio
import secrets
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from redis import RedisError

from deciban.errors import StorageError
from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.replication.entries import FORMAT, START, Report
from deciban.replication.follower import Follower
from deciban.replication.holdings import Holdings
from deciban.replication.link import cause_of, redis_client
from deciban.replication.mending import Mender
from deciban.replication.publisher import Publisher
from deciban.replication.stream import Stream
from deciban.training.status import GroupStatus
from deciban.training.trainer import Trainer

_ROUND_SECONDS = 1
_QUICK_ROUND_SECONDS = 0.1
_ANSWER_SECONDS = 10
_ALIVE_SECONDS = 5
_RETRY_SECONDS = 0.5
_STORAGE_RETRY_SECONDS = 10
# After Redis has been away, the other hosts take up to this long to report again.
_GATHER_SECONDS = 2
_CATCH_UP_SECONDS = 8
_OLD_HOSTS = "a host of the group runs release 0.1.0, and has halted until it is upgraded"


class Replicator:
    def __init__(self, trainer: Trainer) -> None:
        settings = trainer.settings
        self._trainer = trainer
        # Not the host id of the database, which a cloned machine would share.
        self._name, self._former_name = secrets.token_hex(8), trainer.progress.report_name
        trainer.progress.report_name = self._name
        self._stream = stream = Stream(
            redis_client(settings), settings.redis_stream, settings.redis_max_entries
        )
        self._holdings = holdings = Holdings(trainer)
        self._publisher = Publisher(stream, holdings)
        self._follower = Follower(trainer, stream, holdings)
        self._mender = Mender(self._name, stream, holdings, self._publisher)
        self._own = Report(0, START, None)
        self._peers: dict[str, Report] = {}
        self._old_peers: list[Report] = []
        self._connected_at: float | None = None
        self._error: str | None = None
        self._behind_since: float | None = time.monotonic()
        self._asked = 0.0
        """When `lag` last asked for a marker on the stream, and a report after it."""
        self._fresh_as_of = 0.0
        """The last report covers all that was on the stream at this time."""
        trainer.subscribe(self._publisher.enqueue)
        trainer.group = self

    def status(self) -> GroupStatus:
        since = self._behind_since
        return GroupStatus(
            connected=self._connected_at is not None,
            halted=self._follower.halt is not None,
            lag_seconds=0.0 if since is None else time.monotonic() - since,
            queued=len(self._publisher.new),
            peers=len(self._peers) + len(self._old_peers),
            error=self._error or self._follower.halt or (_OLD_HOSTS if self._old_peers else None),
        )

    async def lag(self, exact: bool = False) -> str | None:
        asked = time.monotonic()
        if self.status().error:
            # It may be just about to connect.
            await asyncio.sleep(2 * _RETRY_SECONDS)
        while not (error := self.status().error):
            self._asked = max(self._asked, asked)
            reason = self._reason_for_lag(asked, exact)
            if reason is None or time.monotonic() > asked + _CATCH_UP_SECONDS:
                return reason
            await asyncio.sleep(0.02)
        return error

    def _reason_for_lag(self, asked: float, exact: bool) -> str | None:
        if self._connected_at is None or time.monotonic() < self._connected_at + _GATHER_SECONDS:
            return "it has yet to hear from the other hosts"
        if self._fresh_as_of < asked or any(
            self._mender.agreed_at.get(name, 0) < asked
            for name, peer in self._peers.items()
            if exact or peer.events >= self._own.events
        ):
            return "it is still catching up with the other hosts"
        return None

    async def run(self) -> None:
        while True:
            pause = _RETRY_SECONDS
            try:
                # A write, since a Redis that is full or read-only still answers reads.
                async with asyncio.timeout(_ANSWER_SECONDS):
                    self._follower.expect(await self._stream.mark())
                    await self._stream.drop_report(self._former_name)
                await _until_one_fails(self._publisher.run(), self._follower.run(), self._report())
            except (RedisError, OSError) as error:
                self._fail(f"cannot use Redis, so lessons are queued: {cause_of(error)}")
            except StorageError as error:
                pause = _STORAGE_RETRY_SECONDS
                self._fail(str(error))
            with suppress(RedisError, OSError):
                await self._stream.disconnect()
            await asyncio.sleep(pause)

    def _fail(self, reason: str) -> None:
        if self._error is None:
            self._trainer.count(counters.ERRORS["replication"])
            log(f"error: replication: {reason}")
        self._connected_at, self._error = None, reason
        self._behind_since = self._behind_since or time.monotonic()

    async def _report(self) -> None:
        marker, marked_at, reported = START, 0.0, 0.0
        while True:
            if self._asked > marked_at:
                marked_at, marker = time.monotonic(), await self._stream.mark()
            quick = self._mender.busy or self._fresh_as_of < marked_at
            if quick or time.monotonic() > reported + _ROUND_SECONDS:
                if committed := self._trainer.batch.committed:
                    await asyncio.shield(committed)
                reported = time.monotonic()
                async with asyncio.timeout(_ANSWER_SECONDS):
                    await self._round()
                if self._own.position >= marker or self._follower.halt:
                    self._fresh_as_of = marked_at
            await asyncio.sleep(_QUICK_ROUND_SECONDS)

    async def _round(self) -> None:
        follower, publisher = self._follower, self._publisher
        self._trainer.batch.commit()
        own = Report(0, follower.position, None, int(FORMAT))
        own.total, own.events = self._holdings.total(), self._trainer.log.size
        own.settled = follower.caught_up and not publisher.new
        self._mender.fill_in(own)
        reports = await self._stream.exchange(self._name, own)
        alive = {name: r for name, r in reports.items() if own.time - r.time < _ALIVE_SECONDS}
        self._own = own
        self._peers = {name: report for name, report in alive.items() if report.format > 1}
        self._old_peers = [report for report in alive.values() if report.format == 1]
        await self._mender.compare(own, self._peers)
        await self._trim()
        if any(peer.checksums for peer in self._old_peers):
            # It has found no entry of this format, and so takes itself to be in step.
            await self._stream.mark()
        if self._connected_at is None and publisher.working:
            self._connected_at, self._error = time.monotonic(), None
            log("replication: connected")
        if follower.caught_up and not self._mender.apart and not self._error:
            self._behind_since = None
        else:
            self._behind_since = self._behind_since or time.monotonic()

    async def _trim(self) -> None:
        """Cuts forgotten text from the stream. A host that is away is mended when it returns."""
        erased = self._follower.erased_through
        if erased and all(r.position >= erased for r in (self._own, *self._peers.values())):
            # The marker stays, and keeps the hosts of format 1 halted.
            if self._old_peers:
                await self._stream.mark()
            await self._stream.trim_through(erased)
            if self._follower.erased_through == erased:
                self._follower.erased_through = None


async def _until_one_fails(*loops: Coroutine[Any, Any, None]) -> None:
    """A TaskGroup cancels only once. On Python 3.11, redis-py can lose that as a send ends."""
    tasks = [asyncio.create_task(loop) for loop in loops]
    failed, running = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    while running:
        for task in running:
            task.cancel()
        _, running = await asyncio.wait(running, timeout=_QUICK_ROUND_SECONDS)
    await asyncio.gather(*tasks, return_exceptions=True)
    failed.pop().result()
