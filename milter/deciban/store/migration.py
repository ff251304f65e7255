"""Brings a database of format 1 to the present format, after a backup that 0.1.0 can restore.

Events and copies stay as they are, since format 2 only adds fields to them. All changes are one
transaction, so a kill at any point leaves the database whole in one format or the other.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from deciban.core.events import Teaching
from deciban.errors import StorageError
from deciban.files import private_file
from deciban.store.backup_files import new_backup_path
from deciban.store.backup_format import BackupWriter
from deciban.store.copies import unpack
from deciban.store.database import FORMAT, FORMAT_KEY, Database, Transaction, stored_format
from deciban.store.log import LessonLog
from deciban.store.progress import Progress, write_progress
from deciban.store.tables import drop_tables

_OLD_PROGRESS_KEY = b"notes"


def migrate(folder: Path) -> Path | None:
    """The backup, or None if the database has the present format already."""
    if stored_format(folder) == FORMAT:
        return None
    database = Database(folder, format_1=True)
    try:
        with database.begin(write=True) as txn:
            database.add_sections(txn)
            log = LessonLog(database, txn)
            progress = msgspec.msgpack.decode(txn.pop(_OLD_PROGRESS_KEY) or b"\x80", type=Progress)
            backup = new_backup_path(folder, "before-upgrade")
            with private_file(backup) as file:
                file.writelines(_backup(log, txn, progress))
            drop_tables(database, txn)
            progress.fingerprint, progress.clock = log.fingerprint, log.latest or None
            write_progress(txn, progress)
            txn.put(FORMAT_KEY, b"%d" % FORMAT)
    except OSError as error:
        raise StorageError(
            f"cannot back up the database before its upgrade: {error.strerror}; "
            "it was left as it is"
        ) from None
    finally:
        database.close()
    # The history takes the place of these.
    shutil.rmtree(folder / "recent", ignore_errors=True)
    return backup


def _backup(log: LessonLog, txn: Transaction, progress: Progress) -> Iterator[bytes]:
    writer = BackupWriter()
    yield writer.open(progress.traffic.prior_db, version=1)
    for event in log.events(txn):
        if isinstance(event, Teaching):
            try:
                yield writer.add_teaching(event, unpack(log.copies.get(txn, event)))
            except ValueError:
                progress.damaged.add(event.digest)
    yield writer.close()
