"""What the workers and the trainer do alike, as children of the supervisor."""

import ctypes
import os
import signal
from multiprocessing.connection import Connection

BEAT_SECONDS = 0.5

_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15


def become_child(name: str, supervisor: int) -> None:
    """Dies with the supervisor, even if that is killed and this is stuck."""
    # A terminal or pkill signals every process, and the supervisor alone decides what follows.
    # Its handlers do nothing but write to this descriptor.
    signal.set_wakeup_fd(-1)
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    libc.prctl(_PR_SET_NAME, name.encode())
    if os.getppid() != supervisor:
        os._exit(1)


Orders = Connection
"""From the supervisor come new Settings, or None for "finish and exit"."""
