"""Teaches the lessons that waited on disk while the daemon was down. See `client/spool.py`.

Each goes the way of a request on the control socket, with the rights and the caps of the account
that owns its file. Trainers write to the folder, so nothing in it is trusted.
"""

import asyncio
import os
import stat
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from deciban.client.spool import lessons_folder, place_of
from deciban.control.access import Peer, peer_of
from deciban.control.commands import Services, run
from deciban.control.request import LONGEST_LINE, parse_request
from deciban.errors import DecibanError, NotReadyError, StorageError, UsageError
from deciban.monitoring.log import describe, log
from deciban.replies import Reply
from deciban.training.batch import Committed
from deciban.training.pacing import next_beat

_PAUSE_SECONDS = 2
_PAUSE_AFTER_FAILURE_SECONDS = 30
_PIECE_BYTES = 256 << 10
# A client takes milliseconds to write its file, so an unfinished one this old was killed.
_ABANDONED_SECONDS = 3600


class SpooledRequest:
    """The `Channel` of a request that waited in a file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.request = parse_request(file.readline(LONGEST_LINE))
        self.committed: Committed | None = None
        size = os.fstat(file.fileno()).st_size - file.tell()
        if self.request.verb != "LEARN" or self.request.length != size:
            raise UsageError("it is not one whole LEARN request")
        self.unread = size

    async def payload(self, most: int) -> AsyncIterator[bytes]:
        if self.unread > most:
            raise UsageError(f"{self.unread} bytes is over the limit of {most}")
        while piece := self._file.read(min(self.unread, _PIECE_BYTES)):
            self.unread -= len(piece)
            yield piece

    async def reply(self, reply: Reply, after: Committed | None = None) -> None:
        self.committed = after

    async def stream(self, reply: Reply, data: bytes = b"") -> None:
        """Nobody is there to read it."""


class Spool:
    def __init__(self, services: Services) -> None:
        self._services, self._trainer = services, services.trainer
        self._draining = asyncio.Lock()
        self._stuck: set[str] = set()
        """Files that cannot be deleted, which must not be taught over and over."""

    async def watch(self) -> None:
        """For what waited for the start, and what a client gave up on while the daemon was busy."""
        while True:
            try:
                await self.drain()
            except (StorageError, NotReadyError):
                await asyncio.sleep(_PAUSE_AFTER_FAILURE_SECONDS)
            await next_beat(_PAUSE_SECONDS)

    async def drain(self) -> None:
        """Call it before any new lesson, so that a later move wins over an earlier one.

        Raises StorageError, and keeps the files, if the lessons cannot be stored.
        """
        folder = lessons_folder(self._trainer.settings.spool_dir)
        if not self._draining.locked() and not self._waiting(folder):
            return
        async with self._draining:
            unsynced: list[tuple[Path, Committed | None]] = []
            try:
                for name in self._waiting(folder):
                    committed = await self._teach(folder / name)
                    if unsynced and committed is not unsynced[-1][1]:
                        await self._delete_once_stored(unsynced)
                    unsynced.append((folder / name, committed))
                    await asyncio.sleep(0)
            finally:
                await self._delete_once_stored(unsynced)

    def _waiting(self, folder: Path) -> list[str]:
        """In the order of teaching."""
        try:
            names = set(os.listdir(folder)) - self._stuck
            # A second daemon on this host, such as a trial run, leaves the service's spool alone.
            if not names or folder.stat().st_uid != os.geteuid():
                return []
        except OSError:
            return []
        places = {name: place_of(name) for name in names}
        for name in [name for name in names if places[name] is None]:
            self._delete_if_abandoned(folder / name)
        return [name for _, name in sorted((p, n) for n, p in places.items() if p is not None)]

    async def _teach(self, path: Path) -> Committed | None:
        try:
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                peer = self._teacher(path, os.fstat(file.fileno()))
                spooled = SpooledRequest(file)
                await run(self._services, spooled.request, spooled, peer)
                return spooled.committed
        except (StorageError, NotReadyError):
            raise
        except Exception as error:
            reason = error if isinstance(error, DecibanError | OSError) else describe(error)
            log(f"spool: refused {path.name!r}: {reason}")
            return None

    def _teacher(self, path: Path, file: os.stat_result) -> Peer:
        # A link could lend a file the rights of another account.
        if not stat.S_ISREG(file.st_mode) or file.st_nlink != 1:
            raise UsageError("it is not an ordinary file")
        # If only one group can get into the spool, then the file's writer was in that group.
        gate = path.parents[1].stat()
        groups = set() if gate.st_mode & stat.S_IXOTH else {gate.st_gid}
        return peer_of(file.st_uid, groups, self._trainer.settings)

    async def _delete_once_stored(self, files: list[tuple[Path, Committed | None]]) -> None:
        """A crash before this only means that they are taught again, in the same order."""
        taught, files[:] = files[:], []
        for path, committed in taught:
            if committed is not None and (failure := await asyncio.shield(committed)):
                raise failure
            self._delete(path)

    def _delete_if_abandoned(self, path: Path) -> None:
        with suppress(OSError):
            if time.time() - path.lstat().st_mtime > _ABANDONED_SECONDS:
                self._delete(path)

    def _delete(self, path: Path) -> None:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            self._stuck.add(path.name)
            log(f"error: cannot delete {path.name!r} from {path.parent}: {error.strerror}")
