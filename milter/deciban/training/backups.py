"""Writing backups, and pruning those in the state folder."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from pathlib import Path

from deciban.errors import StorageError
from deciban.files import PARTIAL_SUFFIX, private_file
from deciban.store.backup_format import BackupWriter
from deciban.store.copies import unpack
from deciban.training.pacing import all_histories
from deciban.training.trainer import Trainer

_FOLDER = "backups"


async def backup_bytes(trainer: Trainer) -> AsyncIterator[bytes]:
    writer = BackupWriter()
    opening = writer.open(trainer.traffic.prior_db)
    if opening:
        yield opening
    async for history in all_histories(trainer):
        with trainer.reading() as txn:
            copies = [(teaching, trainer.log.copy(txn, teaching.stamp)) for teaching in history]
        piece = b"".join(writer.add(teaching, unpack(copy)) for teaching, copy in copies if copy)
        if piece:
            yield piece
    yield writer.close()


async def keep_backup(trainer: Trainer, kind: str) -> Path:
    """Writes one into the state folder. Each kind is pruned apart, so none pushes out another."""
    folder = trainer.settings.state / _FOLDER
    path = folder / f"{kind}-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.backup"
    try:
        folder.mkdir(0o700, exist_ok=True)
        with private_file(path) as file:
            async for piece in backup_bytes(trainer):
                file.write(piece)
        others = sorted(set(folder.glob(f"{kind}-*.backup")) - {path}, reverse=True)
        for old in others[trainer.settings.keep_backups - 1 :]:
            old.unlink()
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}; nothing was changed") from None
    return path


def remove_unfinished_backups(state: Path) -> None:
    for partial in (state / _FOLDER).glob(f".*{PARTIAL_SUFFIX}"):
        partial.unlink()
