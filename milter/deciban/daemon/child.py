"""What the workers and the trainer do alike, as children of the supervisor."""

import ctypes
import os
import signal
from multiprocessing.connection import Connection

BEAT_SECONDS = 0.5

_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def become_child(name: str, supervisor: int) -> None:
    """Dies with the supervisor, even if that is killed and this is stuck."""
    # A terminal or pkill signals every process, and the supervisor alone decides what follows.
    # Its handlers do nothing but write to this descriptor.
    signal.set_wakeup_fd(-1)
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    libc.prctl(_PR_SET_NAME, name.encode())
    # Else each thread gets a heap of its own, and each heap keeps the largest table that it held.
    libc.mallopt(_M_ARENA_MAX, 1)
    libc.mallopt(_M_MMAP_THRESHOLD, 1 << 20)
    libc.mallopt(_M_TRIM_THRESHOLD, 2 << 20)
    if os.getppid() != supervisor:
        os._exit(1)


Orders = Connection
"""From the supervisor come new Settings, or None for "finish and exit"."""
