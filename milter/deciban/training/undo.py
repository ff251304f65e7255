"""Rollback, reset and restore. Each first backs up what it replaces, and ends with a rebuild.

An erasure is stamped before that backup starts, so a lesson that comes in meanwhile survives.
"""

from collections import Counter
from pathlib import Path
from typing import IO

from deciban.core.events import Erasure
from deciban.core.model.prior import Traffic
from deciban.monitoring.log import log
from deciban.store.backup_format import Opening, read_backup
from deciban.store.copies import pack
from deciban.training.backups import keep_backup
from deciban.training.pacing import Pacer, all_histories
from deciban.training.rebuild import Rebuilder
from deciban.training.trainer import Trainer


class Undo:
    def __init__(self, trainer: Trainer, rebuilder: Rebuilder) -> None:
        self._trainer = trainer
        self._rebuilder = rebuilder

    async def rollback(
        self, since: int, by: str | None, dry_run: bool
    ) -> tuple[dict[str, int], Path | None]:
        """How many lessons go or get an earlier label back, and the backup."""
        erasure = self._erasure(since, by)
        effects: Counter[str] = Counter()
        async for history in all_histories(self._trainer):
            surviving = [teaching for teaching in history if not erasure.voids(teaching)]
            effects["undone"] += len(history) - len(surviving)
            effects["removed"] += not surviving
            effects["restored"] += bool(surviving) and surviving[-1].spam != history[-1].spam
        counts = {name: effects[name] for name in ("undone", "removed", "restored")}
        if dry_run or not counts["undone"]:
            return counts, None
        backup = await keep_backup(self._trainer, "before-rollback")
        self._trainer.apply(erasure)
        await self._finish("rollback", backup)
        return counts, backup

    async def reset(self) -> Path:
        erasure = self._erasure()
        backup = await keep_backup(self._trainer, "before-reset")
        self._trainer.apply(erasure)
        await self._finish("reset", backup, Traffic())
        return backup

    async def restore(self, file: IO[bytes]) -> Path:
        trainer, pacer = self._trainer, Pacer()
        for _ in read_backup(file):
            await pacer.breathe()
        erasure = self._erasure()
        backup = await keep_backup(trainer, "before-restore")
        # From here to the commit nothing is awaited: a crash leaves all of the old or the new.
        trainer.commit()
        traffic = Traffic()
        with trainer.all_or_nothing():
            trainer.apply(erasure)
            for item in read_backup(file):
                if isinstance(item, Opening):
                    traffic.prior_db = item.prior_db
                else:
                    teaching = item.teaching(trainer.log.new_stamp())
                    trainer.apply_unlearned(teaching, pack(item.message))
        await self._finish("restore", backup, traffic)
        return backup

    def _erasure(self, since: int = 0, by: str | None = None) -> Erasure:
        lessons = self._trainer.log
        return Erasure(lessons.new_stamp(), hosts=frozenset(lessons.hosts), since=since, by=by)

    async def _finish(self, what: str, backup: Path, traffic: Traffic | None = None) -> None:
        self._trainer.commit()
        if traffic:
            self._trainer.traffic = traffic
        log(f"{what} done; what it replaced is in {backup}")
        await self._rebuilder.rebuild()
