"""Writing backups of the running daemon."""

from collections.abc import AsyncIterator, Callable
from itertools import chain
from pathlib import Path

from deciban.core.events import LESSON, Entry, Erasure, Teaching
from deciban.errors import StorageError
from deciban.files import private_file
from deciban.monitoring.log import log
from deciban.store.backup_files import new_backup_path, prune_by_count
from deciban.store.backup_format import BackupWriter
from deciban.training.trainer import Trainer

Wanted = Callable[[Teaching | Entry], bool]


async def backup_bytes(trainer: Trainer, only: Wanted | None = None) -> AsyncIterator[bytes]:
    writer, read = BackupWriter(), trainer.read
    yield writer.open(trainer.progress.traffic.prior_db, partial=only is not None)
    async for history in read.all_histories():
        pieces = []
        for teaching in filter(only, history):
            # If its copy is damaged, that of another teaching of the message will do.
            if copy := next(filter(None, map(read.copy, chain([teaching], history))), None):
                pieces.append(writer.add_teaching(teaching, copy))
            elif read.holds(teaching):
                trainer.taught.note_damage(teaching.digest, "it cannot be backed up")
        yield b"".join(pieces)
    async for entry in read.all_entries():
        if entry.value and (only is None or only(entry)):
            yield writer.add_entry(entry)
    yield writer.close()


async def keep_backup(trainer: Trainer, kind: str, only: Wanted | None = None) -> Path:
    """Writes one into the state folder.

    A backup of `only` some events is the one place where those remain, so no later one replaces it.
    """
    try:
        path = new_backup_path(trainer.settings.state, kind)
        with private_file(path) as file:
            async for piece in backup_bytes(trainer, only):
                file.write(piece)
        if only is None:
            prune_by_count(path, trainer.settings.keep_backups)
    except OSError as error:
        raise StorageError(
            f"cannot write a backup in {trainer.settings.state}: {error.strerror}; "
            "nothing was changed"
        ) from None
    return path


async def back_up_before(trainer: Trainer, erasure: Erasure) -> None:
    """Keeps what another host's wide erasure takes from here, which that host may have lacked."""
    # What is taught here while the backup is written must outlast the erasure.
    trainer.log.note_stamp(erasure.stamp)
    # All that is held on one user must really go, and so must entries that have grown old.
    for_good = (erasure.kinds is None and erasure.user) or not erasure.covers(LESSON)
    if not for_good and await _takes_any(trainer, erasure):
        kind = "before-remote-erasure" if erasure.until is None else "before-expiry"
        path = await keep_backup(trainer, kind, erasure.voids)
        log(f"another host has erased lessons or rules; those that were here are in {path}")


async def _takes_any(trainer: Trainer, erasure: Erasure) -> bool:
    async for history in trainer.read.all_histories():
        if any(map(erasure.voids, history)):
            return True
    async for entry in trainer.read.all_entries():
        if entry.value and erasure.voids(entry):
            return True
    return False
