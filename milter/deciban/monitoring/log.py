# cython: language_level=3
"""One line an event on standard error, where the journal or the container runtime takes it."""

import os
import traceback


def log(line: str) -> None:
    """Never fails: a full disk under the log must not stop mail."""
    if not line.isprintable():
        line = line.encode("unicode_escape").decode()
    try:  # noqa: SIM105  (suppress() costs as much as the write, once for every message)
        os.write(2, line.encode() + b"\n")
    except OSError:
        pass


def describe(error: BaseException) -> str:
    """The kind of an exception and where it arose. Its text is left out, as it may quote mail."""
    frames = traceback.extract_tb(error.__traceback__)
    where = f" at {os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + where
