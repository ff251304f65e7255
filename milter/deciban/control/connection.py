"""One client of the control socket: its requests come in, and its replies go out in order."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable
from typing import Protocol

from deciban.control.request import LONGEST_LINE, Request, parse_request
from deciban.errors import DecibanError, UsageError
from deciban.replies import Refusal, Reply
from deciban.training.batch import Committed

IDLE_SECONDS = 300
STALL_SECONDS = 20
_PIECE_BYTES = 256 << 10
# Replies that may wait for a commit, or for the client to read them.
_MOST_WAITING = 2000


class OutOfStepError(UsageError):
    """There is no telling where the next request starts, so the connection ends."""


def refusal(error: DecibanError) -> Reply:
    return Refusal(str(error), error.code)


class Channel(Protocol):
    """Where a request's bytes come from and its replies go: a connection, or a spooled file."""

    def payload(self, most: int) -> AsyncIterator[bytes]: ...
    async def reply(self, reply: Reply, after: Committed | None = None) -> None: ...
    async def stream(self, reply: Reply, data: bytes = b"") -> None: ...


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._replies: asyncio.Queue[tuple[Reply, bytes, Committed | None]]
        self._replies = asyncio.Queue(_MOST_WAITING)
        self._sender = asyncio.create_task(self._send_replies())
        self._deadline = math.inf
        self._watcher = asyncio.create_task(self._watch())
        self.unread = 0
        """Of the bytes that the current request announced."""

    @property
    def lost(self) -> bool:
        return self._writer.is_closing()

    async def next_request(self) -> Request | None:
        """None when the client has finished."""
        try:
            line = await self._within(IDLE_SECONDS, self._reader.readline())
        except TimeoutError:
            raise OutOfStepError(f"no command came in {IDLE_SECONDS} s") from None
        except ValueError:
            line = bytes(LONGEST_LINE + 1)
        if len(line) > LONGEST_LINE:
            raise OutOfStepError(f"a command is one line of {LONGEST_LINE} bytes at most; try HELP")
        if not line or self.lost:
            return None
        request = parse_request(line)
        self.unread = request.length or 0
        return request

    async def payload(self, most: int) -> AsyncIterator[bytes]:
        if self.unread > most:
            raise OutOfStepError(f"{self.unread} bytes is over the limit of {most}")
        while self.unread:
            try:
                size = min(self.unread, _PIECE_BYTES)
                piece = await self._within(STALL_SECONDS, self._reader.read(size))
            except TimeoutError:
                piece = b""
            if not piece:
                raise OutOfStepError(
                    f"{self.unread} of the bytes announced never came; N is the size in bytes"
                )
            self.unread -= len(piece)
            yield piece

    async def reply(self, reply: Reply, after: Committed | None = None) -> None:
        """Held until `after`, and turned into an error if that commit fails."""
        await self._replies.put((reply, b"", after))

    async def stream(self, reply: Reply, data: bytes = b"") -> None:
        """One of a command's many replies, at the pace at which the client reads."""
        await self._replies.put((reply, data, None))
        await self._replies.join()
        if self.lost:
            raise ConnectionResetError

    async def close(self) -> None:
        try:
            await self._replies.join()
            self._writer.close()
            async with asyncio.timeout(STALL_SECONDS):
                await self._writer.wait_closed()
        except OSError:
            self._writer.transport.abort()
        finally:
            self._sender.cancel()
            self._watcher.cancel()

    async def _within(self, seconds: float, reading: Awaitable[bytes]) -> bytes:
        """`asyncio.timeout` on every read would cost a fifth of a SCORE."""
        self._deadline = time.monotonic() + seconds
        try:
            return await reading
        finally:
            self._deadline = math.inf

    async def _watch(self) -> None:
        while True:
            # Read before the pause, in which bytes that came while the loop was busy are taken.
            now = time.monotonic()
            await asyncio.sleep(1)
            if now > self._deadline:
                self._reader.set_exception(TimeoutError())
                return

    async def _send_replies(self) -> None:
        transport = self._writer.transport
        while True:
            reply, data, after = await self._replies.get()
            if after is not None:
                # Shielded, because other clients wait for the same commit.
                failure = after.result() if after.done() else await asyncio.shield(after)
                reply = refusal(failure) if failure else reply
            if not self.lost:
                transport.write(reply.line() + data)
                if transport.get_write_buffer_size():
                    await self._drain()
            self._replies.task_done()

    async def _drain(self) -> None:
        try:
            async with asyncio.timeout(IDLE_SECONDS):
                await self._writer.drain()
        except OSError:
            self._writer.transport.abort()
