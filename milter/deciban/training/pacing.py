"""When the trainer's event loop works: long work in slices, and chores on a common beat."""

import asyncio
import time

_SLICE_SECONDS = 0.002


async def next_beat(seconds: float) -> None:
    """Sleeps until the clock shows a multiple of `seconds`, so that all chores share a wake-up."""
    await asyncio.sleep(seconds - time.monotonic() % seconds)


class Pacer:
    """Lets clients have their turn during long work."""

    def __init__(self) -> None:
        self._resumed = time.monotonic()

    async def give_way(self) -> None:
        if time.monotonic() - self._resumed > _SLICE_SECONDS:
            await asyncio.sleep(0)
            self._resumed = time.monotonic()
