"""Writes that come close together share one transaction, and so one sync to disk."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import lmdb

from deciban.errors import StorageError
from deciban.monitoring.log import describe
from deciban.store.database import Database, Transaction

# Events that keep coming share a batch for this long at most.
_LONGEST_SECONDS = 0.7
# A request takes this many turns of the event loop to get from the socket to the batch.
_QUIET_TURNS = 3
_NO_ROOM = ("No space left", "File too large", "Disk quota", "Input/output", "MDB_MAP_FULL")

Committed = asyncio.Future[StorageError | None]


class Batch:
    def __init__(
        self,
        database: Database,
        finish: Callable[[Transaction], None],
        on_commit: Callable[[], None],
        on_abort: Callable[[str], None],
    ) -> None:
        """`finish` makes the last writes of each batch."""
        self._database = database
        self._finish, self._on_commit, self._on_abort = finish, on_commit, on_abort
        self.committed: Committed | None = None
        """Of the open batch."""
        self._txn: Transaction | None = None
        self._writes = 0

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """Sees the open batch too. Do not await inside."""
        if self._txn is not None:
            yield self._txn
        else:
            with self._database.begin() as txn:
                yield txn

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Whatever fails in here takes the whole batch back. Do not await inside."""
        try:
            if self._txn is None:
                self._txn = self._database.begin(write=True)
                loop = asyncio.get_running_loop()
                self.committed = loop.create_future()
                loop.call_soon(self._commit_when_quiet, self.committed, time.monotonic(), -1, 0)
            self._writes += 1
            yield self._txn
        except (lmdb.Error, OSError) as error:
            mend = "; make room on the disk and try again" if _lacks_room(error) else ""
            raise self._abort(f"cannot write to {self._database.folder}: {error}", mend) from None
        except Exception as error:
            if self._txn is not None:
                self._abort(f"learning failed with {describe(error)}", "; try again")
            raise

    def commit(self) -> None:
        """Ends the open batch now, if there is one."""
        if self.committed is None:
            return
        with self.writing() as txn:
            self._finish(txn)
            txn.commit()
        self._database.note_own_write()
        self.committed.set_result(None)
        self._txn = self.committed = None
        self._on_commit()

    def _commit_when_quiet(self, batch: Committed, began: float, writes: int, quiet: int) -> None:
        if batch is not self.committed:
            return
        quiet = quiet + 1 if writes == self._writes else 0
        if quiet < _QUIET_TURNS and time.monotonic() - began < _LONGEST_SECONDS:
            loop = asyncio.get_running_loop()
            loop.call_soon(self._commit_when_quiet, batch, began, self._writes, quiet)
            return
        # Those who wait have the error from the future.
        with suppress(StorageError):
            self.commit()

    def _abort(self, reason: str, mend: str) -> StorageError:
        error = StorageError(f"{reason}. Nothing was stored{mend}")
        if self._txn is not None and self.committed is not None:
            self._txn.abort()
            self.committed.set_result(error)
        self._txn = self.committed = None
        self._database.reopen()
        self._on_abort(reason)
        return error


def _lacks_room(error: Exception) -> bool:
    """py-lmdb gives the number of an error only in words, and a short write as an I/O error."""
    return any(words in str(error) for words in _NO_ROOM)
