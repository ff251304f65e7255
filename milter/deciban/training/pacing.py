"""Long work in the trainer's event loop, done in slices so that clients get their turn."""

import asyncio
import time

_SLICE_SECONDS = 0.002


class Pacer:
    def __init__(self) -> None:
        self._resumed = time.monotonic()

    async def give_way(self) -> None:
        if time.monotonic() - self._resumed > _SLICE_SECONDS:
            await asyncio.sleep(0)
            self._resumed = time.monotonic()
