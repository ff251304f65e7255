"""One line an event on standard error, where the journal or the container runtime takes it.

Logging never fails and never waits: neither a full disk nor a reader that has stalled may stop
mail. A line that cannot be written at once is dropped and counted.
"""

import os
import stat
import time
import traceback
from contextlib import suppress
from select import select

from deciban.monitoring import counters

# A pipe with any room has room for several lines of this size, and writes each of them whole.
_LONGEST_LINE = 2000
_STANDARD_ERROR = (2,)

_row: "counters.Row | None" = None
_dropped = 0


def count_dropped_lines_in(row: counters.Row) -> None:
    global _row, _dropped
    _row, _dropped = row, 0


def stop_blocking() -> None:
    """A terminal or a pipe may promise room and then lack it, so it is opened again, not to wait.

    The descriptor that came from the parent is shared with it, and must keep its mode.
    """
    with suppress(OSError):
        if os.isatty(2) or stat.S_ISFIFO(os.fstat(2).st_mode):
            own = os.open("/proc/self/fd/2", os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
            os.dup2(own, 2)
            os.close(own)


def log(line: str) -> None:
    global _dropped
    if not line.isprintable():
        line = line.encode("unicode_escape").decode()
    text = line.encode()[:_LONGEST_LINE] + b"\n"
    if _dropped:
        text = b"error: %d lines of this log could not be written\n%b" % (_dropped, text)
    try:
        if select((), _STANDARD_ERROR, (), 0)[1]:
            os.write(2, text)
            _dropped = 0
            return
    except OSError:
        pass
    _dropped += 1
    if _row is not None:
        _row[counters.ERRORS["log"]] += 1


class RateLimitedLog:
    """For lines that others can cause at will: at most `lines` of them in each `seconds`."""

    def __init__(self, lines: int = 10, seconds: float = 60) -> None:
        self._lines, self._seconds = lines, seconds
        self._period_ends = 0.0
        self._written = self._left_out = 0

    def __call__(self, line: str) -> None:
        now = time.monotonic()
        if now >= self._period_ends:
            self._period_ends, self._written = now + self._seconds, 0
        if self._written >= self._lines:
            self._left_out += 1
            return
        if self._left_out:
            line += f" ({self._left_out} such lines were left out before this one)"
        self._written += 1
        self._left_out = 0
        log(line)


def describe(error: BaseException) -> str:
    """The kind of an exception and where it arose. Its text is left out, as it may quote mail."""
    frames = traceback.extract_tb(error.__traceback__)
    where = f" at {os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + where
