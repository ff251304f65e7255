"""The LMDB database: making it, opening it and swapping its file for a new one."""

import fcntl
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import lmdb

from deciban.core.events import HOST_BYTES
from deciban.errors import StorageError
from deciban.files import sync

FORMAT = 2

Transaction: TypeAlias = "lmdb.Transaction[Any]"
Section: TypeAlias = "lmdb._Database"

DATA, _LOCK, _SCRATCH = "data.mdb", "lock.mdb", "scratch"
SECTIONS = (b"events", b"copies", b"chunks", b"patches", b"entries")
FORMAT_KEY, HOST_KEY, CREATED_KEY = b"deciban-format", b"host", b"created"
# Only address space: a fixed size spares the processes any resizing.
_MAP_BYTES = 1 << 38


def environment(folder: Path, **options: Any) -> lmdb.Environment:
    return lmdb.Environment(
        str(folder),
        map_size=_MAP_BYTES,
        max_dbs=len(SECTIONS),
        max_readers=256,
        mode=0o600,
        create=False,
        lib_version=0,
        **options,
    )


class Database:
    """One process's handle. Single values are in the unnamed section."""

    def __init__(self, folder: Path, readonly: bool = False, format_1: bool = False) -> None:
        self.folder = folder
        self._readonly, self._format_1 = readonly, format_1
        self._touched = False
        self._open()

    def begin(self, write: bool = False) -> Transaction:
        if write:
            # The commit will hide it.
            self.written_by_others()
        return self._env.begin(write=write)

    def close(self) -> None:
        self._env.close()

    def add_sections(self, txn: Transaction) -> None:
        """Those that format 1 lacks."""
        self.entries = self._env.open_db(b"entries", txn=txn)

    def reopen(self) -> None:
        """After a failed write, which LMDB may not get over on the same handle."""
        self.close()
        self._open()

    def free_dead_readers(self) -> None:
        self._env.reader_check()

    def size(self) -> int:
        return (self.folder / DATA).stat().st_size

    def written_by_others(self) -> bool:
        """Not while a write transaction is open, since a large one writes before it commits."""
        self._touched |= self._written_at != (self.folder / DATA).stat().st_mtime_ns
        return self._touched

    def note_own_write(self, trust: bool = False) -> None:
        """After each commit. With `trust`, what others have written is found harmless."""
        self._written_at = (self.folder / DATA).stat().st_mtime_ns
        self._touched &= not trust

    @contextmanager
    def compacted(self) -> Iterator[None]:
        """Copies the live data, and swaps the copy in once the caller has warned the readers."""
        try:
            with rewritten(self.folder, lambda scratch: self._env.copy(str(scratch), compact=True)):
                yield
        finally:
            self.reopen()

    def _open(self) -> None:
        with _guard(self.folder, fcntl.LOCK_SH):
            self._open_unguarded()
            self.note_own_write()

    def _open_unguarded(self) -> None:
        self._env = environment(self.folder, readonly=self._readonly)
        self.begin_in_place: Callable[[], Transaction] = partial(self._env.begin, buffers=True)
        """Its values are views of the map, not copies."""
        try:
            self.events, self.copies, self.chunks, self.patches = (
                self._env.open_db(name, create=False) for name in SECTIONS[:4]
            )
            if not self._format_1:
                self.entries = self._env.open_db(b"entries", create=False)
        except lmdb.Error:
            self.close()
            raise


def stored_format(folder: Path) -> int:
    with environment(folder, readonly=True) as env, env.begin() as txn:
        return int(txn.get(FORMAT_KEY, b"0"))


def prepare(folder: Path) -> None:
    """Makes a database where there is none."""
    try:
        shutil.rmtree(folder / _SCRATCH, ignore_errors=True)
        if not (folder / DATA).exists():
            _create(folder)
    except (OSError, lmdb.Error) as error:
        raise StorageError(f"cannot use {folder / DATA}: {error}") from None


@contextmanager
def rewritten(folder: Path, write: Callable[[Path], None]) -> Iterator[None]:
    """Has `write` make a database in a scratch folder, and swaps that in after the block.

    The block warns the readers, none of whom can open the database until the swap is over.
    """
    with _scratch(folder) as scratch:
        write(scratch)
        _finish(scratch)
        # Workers wait for the guard, so nothing under it may wait for the disk. The open file
        # puts off the freeing of the old blocks.
        with (folder / DATA).open("rb"), _guard(folder, fcntl.LOCK_EX):
            yield
            _move_in(scratch, folder)
        sync(folder)


def _create(folder: Path) -> None:
    """Builds it aside, so that a crash leaves no half-made database to be refused."""
    with _scratch(folder) as scratch:
        with environment(scratch) as env, env.begin(write=True) as txn:
            for name in SECTIONS:
                env.open_db(name, txn=txn)
            txn.put(FORMAT_KEY, b"%d" % FORMAT)
            txn.put(HOST_KEY, secrets.token_bytes(HOST_BYTES))
            txn.put(CREATED_KEY, time.time_ns().to_bytes(8))
        _finish(scratch)
        _move_in(scratch, folder)
        sync(folder)


def _finish(scratch: Path) -> None:
    (scratch / DATA).chmod(0o600)
    sync(scratch / DATA)


def _move_in(scratch: Path, folder: Path) -> None:
    # Readers of the old file keep the old lock file to themselves.
    (folder / _LOCK).unlink(missing_ok=True)
    (scratch / DATA).replace(folder / DATA)


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    scratch = folder / _SCRATCH
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(0o700)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch)


@contextmanager
def _guard(folder: Path, mode: int) -> Iterator[None]:
    """Keeps anyone from opening the database while its two files are being swapped."""
    descriptor = os.open(folder / "swap.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
