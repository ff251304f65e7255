"""Rollback, reset and restore. Each first backs up what it replaces, and ends with a rebuild.

An erasure is stamped before that backup starts, so a lesson that comes in meanwhile survives.
"""

from pathlib import Path
from typing import IO, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from deciban.core.events import Erasure
from deciban.core.lessons import opinions_of
from deciban.core.model.prior import Traffic
from deciban.errors import DecibanError
from deciban.monitoring.log import log
from deciban.store.backup_format import Opening, read_backup
from deciban.training.backups import keep_backup
from deciban.training.pacing import Pacer
from deciban.training.rebuild import Rebuilder
from deciban.training.restoring import Merger
from deciban.training.selection import select
from deciban.training.trainer import Trainer

Mode = Literal["add", "replace"]


class Undone(Struct):
    undone: int = 0
    """Teachings that go."""
    removed: int = 0
    """Messages that are left with none."""
    restored: int = 0
    """Messages that get an earlier label back."""
    backup: Path | None = None


class Restored(NamedTuple):
    replaced: bool
    added: int
    left_out: int
    """Events of the backup that the group has erased since, and that stay erased."""
    backup: Path


class Undo:
    def __init__(self, trainer: Trainer, rebuilder: Rebuilder) -> None:
        self._trainer = trainer
        self._rebuilder = rebuilder

    async def rollback(self, erasure: Erasure, dry_run: bool) -> Undone:
        effect = Undone()
        async for history in self._trainer.read.all_histories():
            surviving = [teaching for teaching in history if not erasure.voids(teaching)]
            effect.undone += len(history) - len(surviving)
            if surviving:
                effect.restored += opinions_of(surviving)[-1].spam != opinions_of(history)[-1].spam
            else:
                effect.removed += 1
        if effect.undone and not dry_run:
            effect.backup = await keep_backup(self._trainer, "before-rollback")
            self._trainer.apply(erasure)
            await self._finish("rollback", effect.backup)
        return effect

    async def reset(self) -> Path:
        await self.refuse_if_lagging("erase lessons")
        erasure = await self._erasure_of_everything()
        backup = await keep_backup(self._trainer, "before-reset")
        self._trainer.apply(erasure)
        await self._finish("reset", backup, Traffic())
        return backup

    async def restore(self, file: IO[bytes], mode: Mode | None) -> Restored:
        """Without a mode, it replaces the lessons of a lone host, and adds to those of a group."""
        trainer = self._trainer
        opening, stamped = await _survey(file)
        replacing = mode == "replace" or not (mode or trainer.group or opening.partial)
        if replacing:
            await self.refuse_if_lagging("replace the group's lessons")
        elif not stamped:
            await self.refuse_if_lagging("tell which lessons of a format 1 backup the group lacks")
        elif trainer.group:
            # An erasure that is on its way would undo the restore.
            await trainer.group.lag()
        # Mending one host must not bring back what the group has erased meanwhile.
        mending = bool(trainer.group) and not mode and opening.time_ns < trainer.log.created
        merger = Merger(trainer, bring_back=not mending)
        erasure = await self._erasure_of_everything()
        backup = await keep_backup(trainer, "before-restore")
        # From here to the commit nothing is awaited: a crash leaves all of the old or the new.
        trainer.batch.commit()
        with trainer.batch.writing():
            if replacing:
                trainer.apply(erasure)
            merger.merge(item for item in read_backup(file) if not isinstance(item, Opening))
        traffic = Traffic(prior_db=opening.prior_db) if replacing or mending else None
        await self._finish("restore", backup, traffic)
        return Restored(replacing, merger.added, merger.left_out, backup)

    async def refuse_if_lagging(self, what: str) -> None:
        """Such a host would erase lessons that the admin cannot see on it."""
        group = self._trainer.group
        if group and (reason := await group.lag()):
            raise DecibanError(
                f"this host cannot {what} just now: {reason}; nothing was changed. "
                "Try again when `deciban status` shows no lag, or use another host"
            )

    async def _erasure_of_everything(self) -> Erasure:
        return replace(await select(self._trainer), kinds=None)

    async def _finish(self, what: str, backup: Path, traffic: Traffic | None = None) -> None:
        self._trainer.batch.commit()
        if traffic:
            self._trainer.progress.traffic = traffic
        log(f"{what} done; the lessons as they were are in {backup}")
        await self._rebuilder.rebuild()


async def _survey(file: IO[bytes]) -> tuple[Opening, bool]:
    """Refuses a damaged backup. Gives its opening, and whether all its events have stamps."""
    pacer, stamped = Pacer(), True
    for item in read_backup(file):
        if isinstance(item, Opening):
            opening = item
        else:
            stamped &= bool(item.stamp)
        await pacer.give_way()
    return opening, stamped
