"""Accepts clients of the control socket, and runs their commands in turn."""

import asyncio
import resource
import socket
from collections import Counter
from contextlib import suppress

from deciban.control.access import Peer, identify
from deciban.control.commands import Services, run
from deciban.control.connection import Connection, OutOfStepError, refusal
from deciban.control.spool import Spool
from deciban.control.syntax import largest_payload
from deciban.errors import DecibanError
from deciban.monitoring import counters
from deciban.monitoring.log import RateLimitedLog, describe

MOST_CLIENTS = 1000
"""Of each account, so that none can lock out another."""


class ControlServer:
    def __init__(self, services: Services, spool: Spool) -> None:
        self._trainer = services.trainer
        self._services, self._spool = services, spool
        self._clients: Counter[int] = Counter()
        descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._most_clients = min(MOST_CLIENTS, descriptors // 4)
        self._log = RateLimitedLog()

    async def listen(self, listener: socket.socket) -> asyncio.Server:
        return await asyncio.start_unix_server(
            self._serve, sock=listener, backlog=socket.SOMAXCONN, limit=256 << 10
        )

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection(reader, writer)
        try:
            peer = identify(writer.get_extra_info("socket"), self._trainer.settings)
            if (clients := self._clients[peer.uid]) >= self._most_clients:
                raise DecibanError(
                    f"{clients} clients of {peer.account} are connected already; try again"
                )
            self._clients[peer.uid] += 1
            try:
                with suppress(ConnectionError):
                    await self._converse(connection, peer)
            finally:
                self._clients[peer.uid] -= 1
        except DecibanError as error:
            self._trainer.count(counters.ERRORS["control"])
            self._log(f"control: {error}")
            await connection.reply(refusal(error))
        finally:
            await connection.close()

    async def _converse(self, connection: Connection, peer: Peer) -> None:
        while request := await connection.next_request():
            try:
                if request.verb in ("LEARN", "FORGET"):
                    await self._spool.drain()
                if request.verb:
                    await run(self._services, request, connection, peer)
            except (OutOfStepError, ConnectionError):
                raise
            except Exception as error:
                if not isinstance(error, DecibanError):
                    self._trainer.count(counters.ERRORS["control"])
                    self._log(f"error: {request.verb} failed: {describe(error)}")
                    error = DecibanError(f"{request.verb} failed: {describe(error)}")
                async for _ in connection.payload(largest_payload(request)):
                    pass
                await connection.reply(refusal(error))
            # A client with many requests queued takes no more turns than any other.
            await asyncio.sleep(0)
