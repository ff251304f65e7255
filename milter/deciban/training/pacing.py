"""Long work in the trainer's event loop, done in slices so that clients get their turn."""

import asyncio
import time
from collections.abc import AsyncIterator

from deciban.core.events import Teaching
from deciban.store.log import BUCKETS
from deciban.training.trainer import Trainer

_SLICE_SECONDS = 0.002


class Pacer:
    def __init__(self) -> None:
        self._resumed = time.monotonic()

    async def breathe(self) -> None:
        if time.monotonic() - self._resumed > _SLICE_SECONDS:
            await asyncio.sleep(0)
            self._resumed = time.monotonic()


async def all_histories(trainer: Trainer) -> AsyncIterator[list[Teaching]]:
    """Each message's teachings. Some may be gone by the time the caller asks for their copy."""
    pacer = Pacer()
    for bucket in range(BUCKETS):
        with trainer.reading() as txn:
            histories = list(trainer.log.histories(txn, bytes([bucket])))
        for history in histories:
            yield history
            await pacer.breathe()
