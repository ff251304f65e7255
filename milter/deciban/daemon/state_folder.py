"""Claims the state folder, unless another daemon has it."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deciban.errors import ConfigError

# The children of a daemon that was just killed take a moment to go.
_LOCK_WAIT_SECONDS = 2


@contextmanager
def state_folder(state: Path) -> Iterator[None]:
    """The children inherit the lock, so it lasts until the last process has gone."""
    try:
        make_folder(state, 0o711)
        lock = os.open(state / "daemon.lock", os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise ConfigError(
            f"state_dir: cannot use {state}: {error.strerror}; "
            "give --state-dir a folder that this user can write"
        ) from None
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    try:
        while not _locked(lock):
            if time.monotonic() > deadline:
                raise ConfigError(
                    f"state_dir: another deciban is using {state}; stop it, or choose another"
                )
            time.sleep(0.02)
        yield
    finally:
        os.close(lock)


def _locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def make_folder(folder: Path, mode: int) -> None:
    """Others must be able to pass through to the sockets, whatever the umask."""
    if not folder.exists():
        make_folder(folder.parent, 0o755)
        folder.mkdir()
        folder.chmod(mode)
