"""The Redis commands behind replication."""

from typing import Any

import msgspec
from redis import ResponseError
from redis.asyncio import Redis

from deciban.replication.entries import START, EntryId, Report, format_id, parse_id

_READ_ENTRIES = 200
# The report of a host that has gone for good is dropped after this long.
_REPORT_SECONDS = 60

Fields = dict[bytes, bytes]


class Stream:
    def __init__(self, client: Redis, name: str, most_entries: int) -> None:
        self._redis: Any = client
        self._entries, self._reports = f"{name}:lessons", f"{name}:hosts"
        self._most_entries = most_entries

    async def append(self, entries: list[Fields]) -> None:
        pipeline = self._redis.pipeline(transaction=False)
        for fields in entries:
            pipeline.xadd(self._entries, fields, maxlen=self._most_entries, approximate=False)
        await pipeline.execute()

    async def read(self, after: EntryId, wait_seconds: float) -> list[tuple[EntryId, Fields]]:
        streams = await self._redis.xread(
            {self._entries: format_id(after)}, _READ_ENTRIES, int(wait_seconds * 1000) or None
        )
        return [(parse_id(entry), fields) for _, entries in streams for entry, fields in entries]

    async def end(self) -> EntryId:
        """The last entry ever added, even if it has been trimmed since."""
        try:
            return parse_id((await self._redis.xinfo_stream(self._entries))["last-generated-id"])
        except ResponseError as error:
            if "no such key" in str(error):
                return START
            raise

    async def trim_through(self, entry: EntryId) -> None:
        after = format_id((entry[0], entry[1] + 1))
        await self._redis.xtrim(self._entries, minid=after, approximate=False)

    async def now(self) -> float:
        seconds, microseconds = await self._redis.time()
        return float(seconds + microseconds / 1e6)

    async def exchange(self, host: str, report: Report) -> list[Report]:
        """Files this host's report, and returns those of the others."""
        await self._redis.hset(self._reports, host, msgspec.msgpack.encode(report))
        others = []
        for name, value in (await self._redis.hgetall(self._reports)).items():
            try:
                other = msgspec.msgpack.decode(value, type=Report)
            except msgspec.DecodeError:
                continue
            if abs(report.time - other.time) > _REPORT_SECONDS:
                await self._redis.hdel(self._reports, name)
            elif name.decode(errors="replace") != host:
                others.append(other)
        return others

    async def disconnect(self) -> None:
        await self._redis.connection_pool.disconnect()
