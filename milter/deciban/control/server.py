"""Accepts clients of the control socket, and runs their commands in turn."""

import asyncio
import os
import socket
from contextlib import suppress

from deciban.control.access import Peer, identify
from deciban.control.commands import Commands
from deciban.control.connection import Connection, OutOfStepError, refusal
from deciban.control.syntax import largest_payload
from deciban.errors import DecibanError
from deciban.monitoring import counters
from deciban.monitoring.log import describe, log
from deciban.training.trainer import Trainer

MOST_CLIENTS = 1000


class ControlServer:
    def __init__(self, trainer: Trainer, commands: Commands) -> None:
        self._trainer = trainer
        self._commands = commands
        self._clients = 0

    async def listen(self, listener: socket.socket) -> asyncio.Server:
        return await asyncio.start_unix_server(
            self._serve, sock=listener, backlog=socket.SOMAXCONN, limit=256 << 10
        )

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection(reader, writer)
        self._clients += 1
        try:
            peer = identify(writer.get_extra_info("socket"), self._trainer.settings)
            if self._clients > MOST_CLIENTS:
                raise DecibanError(f"{MOST_CLIENTS} clients are connected already; try again")
            with suppress(ConnectionError):
                await self._converse(connection, peer)
        except DecibanError as error:
            self._trainer.count(counters.ERRORS["control"])
            log(f"control: {error}")
            await connection.reply(refusal(error))
        finally:
            self._clients -= 1
            await connection.close()

    async def _converse(self, connection: Connection, peer: Peer) -> None:
        while request := await connection.next_request():
            try:
                if request.verb:
                    await self._commands.run(request, connection, peer)
            except (OutOfStepError, ConnectionError):
                raise
            except Exception as error:
                if not isinstance(error, DecibanError):
                    self._trainer.count(counters.ERRORS["control"])
                    log(f"error: {request.verb} failed: {describe(error)}")
                    error = DecibanError(f"{request.verb} failed: {describe(error)}")
                async for _ in connection.payload(largest_payload(request)):
                    pass
                await connection.reply(refusal(error))
            # A client with many requests queued takes no more turns than any other.
            await asyncio.sleep(0)
            if self._trainer.committed:
                # During an import, a worker that waits for this processor gets it between lessons.
                os.sched_yield()
