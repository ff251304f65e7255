"""Rewrites the database file without its free pages, and so without forgotten text."""

import lmdb

from deciban.errors import StorageError
from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.training.rebuild import Rebuilder
from deciban.training.trainer import Trainer


async def compact(trainer: Trainer, rebuilder: Rebuilder) -> None:
    if trainer.staleness.is_stale:
        await rebuilder.rebuild()
    trainer.batch.commit()
    before = trainer.database.size()
    try:
        with trainer.database.compacted():
            trainer.count(counters.FILE_NUMBER)
    except (lmdb.Error, OSError) as error:
        trainer.count(counters.ERRORS["storage"])
        raise StorageError(
            f"cannot compact the database: {error}; it needs room for a second copy"
        ) from None
    trainer.progress.erased_at = None
    trainer.save()
    log(f"compacted the database from {before} to {trainer.database.size()} bytes")
