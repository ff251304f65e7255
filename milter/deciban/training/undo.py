"""Rollback, reset and restore. Each first backs up what it replaces, and ends with a rebuild.

An erasure is stamped before that backup starts, so a lesson that comes in meanwhile survives.
"""

from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from deciban.core.events import Entry, Erasure, Teaching
from deciban.core.lessons import opinions_of
from deciban.core.model.prior import Traffic
from deciban.monitoring.log import log
from deciban.store.backup_format import Opening, TeachingRecord, read_backup
from deciban.store.copies import pack
from deciban.training.backups import keep_backup
from deciban.training.pacing import Pacer
from deciban.training.rebuild import Rebuilder
from deciban.training.selection import select
from deciban.training.trainer import Trainer


class Undone(Struct):
    undone: int = 0
    """Teachings that go."""
    removed: int = 0
    """Messages that are left with none."""
    restored: int = 0
    """Messages that get an earlier label back."""
    backup: Path | None = None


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
        erasure = await self._erasure_of_everything()
        backup = await keep_backup(self._trainer, "before-reset")
        self._trainer.apply(erasure)
        await self._finish("reset", backup, Traffic())
        return backup

    async def restore(self, file: IO[bytes], add: bool) -> Path:
        """With `add`, the backup fills in what is missing, and nothing is erased or relabelled."""
        trainer, pacer = self._trainer, Pacer()
        for _ in read_backup(file):
            await pacer.give_way()
        erasure = await self._erasure_of_everything()
        backup = await keep_backup(trainer, "before-restore")
        # From here to the commit nothing is awaited: a crash leaves all of the old or the new.
        trainer.batch.commit()
        traffic = Traffic()
        with trainer.batch.writing():
            if not add:
                trainer.apply(erasure)
            for item in read_backup(file):
                if isinstance(item, Opening):
                    traffic.prior_db = item.prior_db
                    continue
                event = item.event(trainer.log.new_stamp())
                if not add or self._is_missing(event, erasure.stamp):
                    copy = pack(item.copy()) if isinstance(item, TeachingRecord) else b""
                    trainer.apply_unlearned(event, copy)
        await self._finish("restore", backup, None if add else traffic)
        return backup

    def _is_missing(self, event: Teaching | Entry, began: bytes) -> bool:
        """Whether its user had no later word on it before the restore."""
        user = event.teacher.user
        known = self._trainer.read.events_of(event.digest)
        return not any(
            not isinstance(other, Erasure)
            and other.teacher.user == user
            and other.time >= event.time
            and other.stamp < began
            and (isinstance(other, Entry) or self._trainer.read.copy(other))
            for other in known
        )

    async def _erasure_of_everything(self) -> Erasure:
        return replace(await select(self._trainer), kinds=None)

    async def _finish(self, what: str, backup: Path, traffic: Traffic | None = None) -> None:
        self._trainer.batch.commit()
        if traffic:
            self._trainer.progress.traffic = traffic
        log(f"{what} done; what it replaced is in {backup}")
        await self._rebuilder.rebuild()
