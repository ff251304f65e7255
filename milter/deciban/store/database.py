"""The LMDB database: making it, refusing a bad one, opening it and compacting it."""

import fcntl
import multiprocessing
import os
import secrets
import shutil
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

_DATA, _LOCK, _SCRATCH = "data.mdb", "lock.mdb", "scratch"
_SECTIONS = (b"events", b"copies", b"chunks", b"patches", b"entries")
FORMAT_KEY, HOST_KEY = b"deciban-format", b"host"
# Only address space: a fixed size spares the processes any resizing.
_MAP_BYTES = 1 << 38
_MEND = "; it was left as it is. Move it away, start deciban, and restore a backup"


def _environment(folder: Path, **options: Any) -> lmdb.Environment:
    return lmdb.Environment(
        str(folder),
        map_size=_MAP_BYTES,
        max_dbs=len(_SECTIONS),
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
        self._open()

    def begin(self, write: bool = False) -> Transaction:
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
        return (self.folder / _DATA).stat().st_size

    @contextmanager
    def compacted(self) -> Iterator[None]:
        """Copies the live data, and swaps the copy in once the caller has warned the readers."""
        with _scratch(self.folder) as scratch:
            self._env.copy(str(scratch), compact=True)
            _finish(scratch)
            # Workers wait for the guard, so nothing under it may wait for the disk. The open file
            # puts off the freeing of the old blocks.
            with (self.folder / _DATA).open("rb"), _guard(self.folder, fcntl.LOCK_EX):
                yield
                self.close()
                try:
                    _move_in(scratch, self.folder)
                finally:
                    self._open_unguarded()
            sync(self.folder)

    def _open(self) -> None:
        with _guard(self.folder, fcntl.LOCK_SH):
            self._open_unguarded()

    def _open_unguarded(self) -> None:
        self._env = _environment(self.folder, readonly=self._readonly)
        self.begin_in_place: Callable[[], Transaction] = partial(self._env.begin, buffers=True)
        """Its values are views of the map, not copies."""
        try:
            self.events, self.copies, self.chunks, self.patches = (
                self._env.open_db(name, create=False) for name in _SECTIONS[:4]
            )
            if not self._format_1:
                self.entries = self._env.open_db(b"entries", create=False)
        except lmdb.Error:
            self.close()
            raise


def stored_format(folder: Path) -> int:
    with _environment(folder, readonly=True) as env, env.begin() as txn:
        return int(txn.get(FORMAT_KEY, b"0"))


def damaged(folder: Path, cause: object) -> StorageError:
    return StorageError(f"{folder / _DATA} is damaged ({cause}){_MEND}")


def prepare(folder: Path) -> None:
    """Makes a database where there is none, and refuses one that cannot be used."""
    data = folder / _DATA
    try:
        shutil.rmtree(folder / _SCRATCH, ignore_errors=True)
        if not data.exists():
            _create(folder)
        problem = _problem_with(folder)
        if problem:
            raise StorageError(f"{data} {problem}")
        data.chmod(0o600)
    except (OSError, lmdb.Error) as error:
        raise StorageError(f"cannot use {data}: {error}") from None


def _create(folder: Path) -> None:
    """Builds it aside, so that a crash leaves no half-made database to be refused."""
    with _scratch(folder) as scratch:
        with _environment(scratch) as env, env.begin(write=True) as txn:
            for name in _SECTIONS:
                env.open_db(name, txn=txn)
            txn.put(FORMAT_KEY, b"%d" % FORMAT)
            txn.put(HOST_KEY, secrets.token_bytes(HOST_BYTES))
        _finish(scratch)
        _move_in(scratch, folder)
        sync(folder)


def _problem_with(folder: Path) -> str | None:
    with (folder / _DATA).open("rb") as file:
        size = file.seek(0, os.SEEK_END)
    if not size:
        return "is truncated to nothing" + _MEND
    try:
        with _environment(folder, readonly=True, lock=False) as env:
            expected = (env.info()["last_pgno"] + 1) * env.stat()["psize"]
            if size < expected and not _reads_whole(env):
                return f"is truncated: it has {size} bytes of {expected}" + _MEND
            with env.begin() as txn:
                found = txn.get(FORMAT_KEY, b"")
    except lmdb.Error as error:
        return f"is truncated, damaged or not a deciban database ({error})" + _MEND
    if not found.isdigit():
        return "is not a deciban database; it was left as it is. Choose another state_dir"
    if int(found) > FORMAT:
        return (
            f"has format {int(found)}, newer than this deciban's {FORMAT}; it was left as it is. "
            "Upgrade deciban"
        )
    return None


def _reads_whole(env: lmdb.Environment) -> bool:
    """LMDB may leave free pages at the end unwritten, so a short file can be sound.

    Reading past the end of a file kills the reader, hence the child process.
    """

    def read() -> None:
        with open(os.devnull, "wb") as sink:
            os.dup2(sink.fileno(), 2)
            env.copyfd(sink.fileno(), compact=True)

    child = multiprocessing.get_context("fork").Process(target=read)
    child.start()
    child.join()
    return child.exitcode == 0


def _finish(scratch: Path) -> None:
    (scratch / _DATA).chmod(0o600)
    sync(scratch / _DATA)


def _move_in(scratch: Path, folder: Path) -> None:
    # Readers of the old file keep the old lock file to themselves.
    (folder / _LOCK).unlink(missing_ok=True)
    (scratch / _DATA).replace(folder / _DATA)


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
