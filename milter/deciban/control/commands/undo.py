"""ROLLBACK, RESET, BACKUP and RESTORE."""

import tempfile
from typing import get_args

from msgspec import UNSET, UnsetType

from deciban.control.commands.call import Call
from deciban.control.commands.lessons import selection_of
from deciban.control.syntax import LARGEST_BACKUP
from deciban.core.events import Label
from deciban.errors import StorageError, UsageError
from deciban.replies import Reply
from deciban.training.backups import backup_bytes, keep_backup
from deciban.training.undo import Mode


class RollbackReply(Reply):
    undone: int
    removed: int
    restored: int
    dry_run: bool
    backup: str | None


class ResetReply(Reply):
    lessons: dict[Label, int]
    backup: str


class BackupReply(Reply):
    lessons: dict[Label, int]
    damaged: list[str]
    """The digests of the lessons that could not be saved."""
    backup: str | UnsetType = UNSET


class RestoreReply(Reply):
    lessons: dict[Label, int]
    backup: str
    replaced: bool
    added: int
    left_out: int


class Piece(Reply):
    """That many bytes of the backup follow."""

    bytes: int


async def rollback(call: Call) -> Reply:
    request, dry_run = call.request, bool(call.request.words)
    if not request.options or request.options.get("by") == "":
        raise UsageError("say what to undo: since a time, by a user, of a source, or several")
    async with call.services.one_at_a_time:
        if not dry_run:
            await call.services.undo.refuse_if_lagging("erase lessons")
        effect = await call.services.undo.rollback(await selection_of(call), dry_run)
    path = str(effect.backup) if effect.backup else None
    return RollbackReply(effect.undone, effect.removed, effect.restored, dry_run, path)


async def reset(call: Call) -> Reply:
    services = call.services
    async with services.one_at_a_time:
        path = await services.undo.reset()
        services.history.catch_up()
        services.history.clear()
    return ResetReply(services.trainer.lesson_counts(), str(path))


async def backup(call: Call) -> Reply:
    trainer = call.services.trainer
    path: str | UnsetType = UNSET
    async with call.services.one_at_a_time:
        if call.request.words:
            async for piece in backup_bytes(trainer):
                if piece:
                    await call.connection.stream(Piece(len(piece)), piece)
        else:
            path = str(await keep_backup(trainer, "daily"))
    damaged = sorted(digest.hex() for digest in trainer.progress.damaged)
    return BackupReply(trainer.lesson_counts(), damaged, path)


async def restore(call: Call) -> Reply:
    services = call.services
    mode = next((mode for mode in get_args(Mode) if mode in call.request.words), None)
    try:
        with tempfile.TemporaryFile(dir=services.trainer.settings.state) as file:
            async for piece in call.connection.payload(LARGEST_BACKUP):
                file.write(piece)
            async with services.one_at_a_time:
                done = await services.undo.restore(file, mode)
    except OSError as error:
        raise StorageError(f"cannot take the backup in: {error.strerror}") from None
    lessons = services.trainer.lesson_counts()
    return RestoreReply(lessons, str(done.backup), done.replaced, done.added, done.left_out)
