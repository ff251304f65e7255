"""Writing backups of the running daemon."""

from collections.abc import AsyncIterator, Callable
from pathlib import Path

from deciban.core.events import Entry, Teaching
from deciban.errors import StorageError
from deciban.files import private_file
from deciban.store.backup_files import new_backup_path, prune_by_count
from deciban.store.backup_format import BackupWriter
from deciban.training.trainer import Trainer

Wanted = Callable[[Teaching | Entry], bool]


async def backup_bytes(trainer: Trainer, only: Wanted | None = None) -> AsyncIterator[bytes]:
    writer, read = BackupWriter(), trainer.read
    yield writer.open(trainer.progress.traffic.prior_db)
    async for history in read.all_histories():
        pieces = []
        for teaching in filter(only, history):
            if copy := read.copy(teaching):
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
