"""Checks the database file before it is used, and repairs it where the lessons have survived.

LMDB trusts its pages, so a damaged one can crash the reader, and a write can spread the damage.
The check therefore reads the file without LMDB, and the repair runs in a child process.
"""

import multiprocessing
import os
from collections.abc import Callable
from pathlib import Path

import lmdb
from lmdb.verify import VerifyError, verify

from deciban.core.events import Teaching
from deciban.errors import DamagedError, StorageError
from deciban.store.database import (
    DATA,
    FORMAT,
    FORMAT_KEY,
    SECTIONS,
    Database,
    environment,
    rewritten,
)
from deciban.store.log import LessonLog, stored_fingerprint
from deciban.store.progress import read_progress
from deciban.store.tables import HEAD_KEY, read_head, verify_tables

# Past this share of unreadable messages, a backup is a better start than what is left.
_MOST_LOST = 0.05
_COPIES_A_COMMIT = 2000
_MEND = "; it was left as it is. Move it away, start deciban, and restore a backup"
_NO_ROOM = 75


def damaged(folder: Path, cause: object) -> DamagedError:
    return _unusable(folder, f"is damaged ({cause}){_MEND}")


def make_sound(folder: Path, warn_readers: Callable[[], None]) -> str | None:
    """Says what it has repaired, if anything. Raises DamagedError if the file cannot be used."""
    try:
        problem = _structural_problem(folder)
        if problem:
            with rewritten(folder, lambda scratch: _salvage(folder, scratch, problem)):
                warn_readers()
        _check_format(folder)
        (folder / DATA).chmod(0o600)
    except (OSError, lmdb.Error) as error:
        raise StorageError(f"cannot use {folder / DATA}: {error}") from None
    return problem


def find_damage(database: Database, structure: bool) -> str | None:
    """Tests the checksums of all that scores depend on. No write transaction may be open."""
    try:
        if structure and (problems := _verify(database.folder)):
            return problems[0]
        with database.begin_in_place() as txn:
            if stored_fingerprint(database, txn) != read_progress(txn).fingerprint:
                return "its lessons do not match their checksum"
            if head := read_head(txn):
                verify_tables(database, txn, head)
    except (ValueError, VerifyError, lmdb.Error) as error:
        return str(error)
    return None


def _verify(folder: Path) -> list[str]:
    return list(verify(str(folder)))  # type: ignore[no-untyped-call]


def _unusable(folder: Path, words: str) -> DamagedError:
    return DamagedError(f"{folder / DATA} {words}")


def _structural_problem(folder: Path) -> str | None:
    with (folder / DATA).open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        # The check would otherwise seek all over a cold file.
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)
    try:
        problems = _verify(folder)
    except VerifyError as error:
        words = f"is truncated, damaged or not a deciban database ({error}){_MEND}"
        raise _unusable(folder, words) from None
    if not problems:
        return None
    with environment(folder, readonly=True, lock=False) as env:
        expected = (env.info()["last_pgno"] + 1) * env.stat()["psize"]
    # LMDB may leave free pages at the end unwritten, so only now is a short file known to be cut.
    if size < expected and any("EOF" in problem for problem in problems):
        raise _unusable(folder, f"is truncated: it has {size} bytes of {expected}{_MEND}")
    return problems[0]


def _check_format(folder: Path) -> None:
    with environment(folder, readonly=True, lock=False) as env, env.begin() as txn:
        found = txn.get(FORMAT_KEY, b"")
    if not found.isdigit():
        words = "is not a deciban database; it was left as it is. Choose another state_dir"
        raise _unusable(folder, words)
    if int(found) > FORMAT:
        raise _unusable(
            folder,
            f"has format {int(found)}, newer than this deciban's {FORMAT}; it was left as it is. "
            "Upgrade deciban",
        )


def _salvage(folder: Path, scratch: Path, problem: str) -> None:
    def work() -> None:
        # What LMDB says as it aborts is of no use to an admin.
        os.close(2)
        try:
            _copy_lessons(folder, scratch)
        except (lmdb.DiskError, OSError):
            os._exit(_NO_ROOM)
        except Exception:
            os._exit(1)
        os._exit(0)

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    if child.exitcode == _NO_ROOM:
        raise damaged(folder, f"{problem}; the disk has no room for a repaired copy")
    if child.exitcode:
        raise damaged(folder, problem)


def _copy_lessons(folder: Path, scratch: Path) -> None:
    """Leaves the model behind, which a rebuild then makes anew. Raises if any event is lost."""
    with environment(folder, readonly=True, lock=False) as old:
        with old.begin() as txn:
            format_1 = {b"1": True, b"%d" % FORMAT: False}[txn.get(FORMAT_KEY, b"")]
        with environment(scratch, sync=False) as new:
            _copy_events(old, new, format_1)
        stamps = _checked_stamps(scratch, format_1)
        with environment(scratch, sync=False) as new:
            lost = _copy_messages(old, new, stamps)
    if lost > max(1, _MOST_LOST * len(stamps)):
        raise ValueError("too many messages are lost")


def _copy_events(old: lmdb.Environment, new: lmdb.Environment, format_1: bool) -> None:
    with old.begin() as source, new.begin(write=True) as target:
        for key, value in source.cursor():
            if key in SECTIONS:
                new.open_db(key, txn=target)
            elif key != HEAD_KEY:
                target.put(key, value)
        for name in (b"events",) if format_1 else (b"events", b"entries"):
            section = old.open_db(name, txn=source, create=False)
            pairs = list(source.cursor(section))
            if len(pairs) != source.stat(section)["entries"]:
                raise ValueError("events are missing")
            target.cursor(new.open_db(name, txn=target)).putmulti(pairs)


def _checked_stamps(scratch: Path, format_1: bool) -> list[bytes]:
    """Those of the teachings."""
    database = Database(scratch, format_1=format_1)
    txn = database.begin(write=True)
    database.add_sections(txn)
    log = LessonLog(database, txn)
    if not format_1 and log.fingerprint != read_progress(txn).fingerprint:
        raise ValueError("events have changed")
    stamps = sorted(event.stamp for event in log.events(txn) if isinstance(event, Teaching))
    txn.abort()
    database.close()
    return stamps


def _copy_messages(old: lmdb.Environment, new: lmdb.Environment, stamps: list[bytes]) -> int:
    """Returns how many cannot be read."""
    sources, targets, lost = old.open_db(b"copies", create=False), new.open_db(b"copies"), 0
    for start in range(0, len(stamps), _COPIES_A_COMMIT):
        with new.begin(targets, write=True) as target:
            for stamp in stamps[start : start + _COPIES_A_COMMIT]:
                # A transaction each, since one that has met damage is of no more use.
                try:
                    with old.begin(sources) as source:
                        copy = source.get(stamp)
                except lmdb.Error:
                    copy = None
                if copy is None:
                    lost += 1
                else:
                    target.put(stamp, copy, append=True)
    return lost
