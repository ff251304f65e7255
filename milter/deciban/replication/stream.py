"""The Redis commands behind replication."""

import time
from typing import Any

import msgspec
from redis import OutOfMemoryError
from redis.asyncio import Redis

from deciban.replication.entries import MARKER, EntryId, Fields, Report, format_id, parse_id

_LEAST_READ, _MOST_READ = 2, 200
# Reads are sized to take about this long, so that they neither time out nor hold up the reports.
_READ_SECONDS = 0.5
_WAIT_MILLISECONDS = 30_000
# The report of a host that has gone for good is dropped after this long.
_REPORT_SECONDS = 60


class Stream:
    def __init__(self, client: Redis, name: str, most_entries: int) -> None:
        self._redis: Any = client
        self._entries, self._reports = f"{name}:lessons", f"{name}:hosts"
        self._most_entries = most_entries
        self.capacity = most_entries
        """The entries that the stream is known to have room for."""
        self._read_count = _LEAST_READ

    async def append(self, entries: list[Fields]) -> EntryId:
        """Returns the id of the last."""
        while True:
            pipeline = self._redis.pipeline(transaction=False)
            for fields in entries:
                pipeline.xadd(self._entries, fields, maxlen=self._most_entries, approximate=False)
            # An error that the pipeline raises itself quotes the command, mail and all.
            replies = await pipeline.execute(raise_on_error=False)
            errors = [reply for reply in replies if isinstance(reply, Exception)]
            if not errors:
                return parse_id(replies[-1])
            await self._make_room(errors[0])
            entries = [e for e, reply in zip(entries, replies, strict=True) if reply in errors]

    async def mark(self) -> EntryId:
        return await self.append([MARKER])

    async def read(self, after: EntryId, wait: bool) -> tuple[list[tuple[EntryId, Fields]], bool]:
        """The next entries, and whether they are surely the last."""
        count, began = self._read_count, time.monotonic()
        streams = await self._redis.xread(
            {self._entries: format_id(after)}, count, _WAIT_MILLISECONDS if wait else None
        )
        found = [(parse_id(entry), fields) for _, entries in streams for entry, fields in entries]
        # After a wait, the time taken says nothing of the link.
        if found and not wait:
            fitting = int(len(found) * _READ_SECONDS / (time.monotonic() - began))
            self._read_count = max(_LEAST_READ, min(fitting, 4 * count, _MOST_READ))
        return found, len(found) < count

    async def trim_through(self, entry: EntryId) -> None:
        after = format_id((entry[0], entry[1] + 1))
        await self._redis.xtrim(self._entries, minid=after, approximate=False)

    async def exchange(self, host: str, report: Report) -> dict[str, Report]:
        """Dates and files this host's report, and returns those of the others."""
        seconds, microseconds = await self._redis.time()
        report.time = seconds + microseconds / 1e6
        while True:
            try:
                await self._redis.hset(self._reports, host, msgspec.msgpack.encode(report))
                break
            except OutOfMemoryError as error:
                await self._make_room(error)
        others = {}
        for name, value in (await self._redis.hgetall(self._reports)).items():
            try:
                other = msgspec.msgpack.decode(value, type=Report)
            except msgspec.DecodeError:
                continue
            if abs(report.time - other.time) > _REPORT_SECONDS:
                await self._redis.hdel(self._reports, name)
            elif name != host.encode():
                others[name.decode(errors="replace")] = other
        return others

    async def drop_report(self, host: str) -> None:
        await self._redis.hdel(self._reports, host)

    async def disconnect(self) -> None:
        self._read_count, self.capacity = _LEAST_READ, self._most_entries
        await self._redis.connection_pool.disconnect()

    async def _make_room(self, error: Exception) -> None:
        """At `maxmemory`, Redis refuses an XADD before its MAXLEN can trim. Raises other errors.

        A host that had not read the entries that go gets them again by comparison.
        """
        length = await self._redis.xlen(self._entries) if isinstance(error, OutOfMemoryError) else 0
        if not length:
            raise error
        self.capacity = length
        await self._redis.xtrim(self._entries, maxlen=length // 2, approximate=False)
