"""A child process that the supervisor restarts when it exits: the trainer, or a worker."""

import ctypes
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from deciban.errors import DamagedError
from deciban.monitoring import counters
from deciban.monitoring.log import count_dropped_lines_in
from deciban.settings import Settings

BEAT_SECONDS = 0.5

Orders = Connection
"""From the supervisor come new Settings, or None for "finish and exit"."""

_FORK = multiprocessing.get_context("fork")
_STUCK_SECONDS = 10
# A process that dies as it starts is not restarted any faster than this.
_RESTART_SECONDS = 0.5
_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15


class Child:
    def __init__(self, role: str, row: counters.Row, work: Callable[[Orders], None]) -> None:
        self.role = role
        self._row = row
        self._work = work

    def start(self) -> None:
        self._started = self._row[counters.HEARTBEAT] = time.monotonic()
        self._sent = self._row[counters.ORDERS_DONE]
        self.orders, theirs = _FORK.Pipe()
        self.process = _FORK.Process(target=self._run, args=(theirs, os.getpid()))
        self.process.start()
        theirs.close()

    def send(self, order: Settings | None) -> None:
        self._sent += 1
        with suppress(OSError):
            self.orders.send(order)

    def has_obeyed(self) -> bool:
        return self._row[counters.ORDERS_DONE] >= self._sent

    def is_stuck(self) -> bool:
        return 0 < self._row[counters.HEARTBEAT] < time.monotonic() - _STUCK_SECONDS

    def mark_down(self) -> None:
        self._row[counters.HEARTBEAT] = 0

    def may_restart(self) -> bool:
        return time.monotonic() - self._started > _RESTART_SECONDS

    def exit_reason(self) -> str:
        """Raises the child's error instead, if it is one that no restart mends."""
        with suppress(EOFError, OSError):
            while self.orders.poll():
                if error := self.orders.recv():
                    if isinstance(error, DamagedError):
                        raise error
                    return str(error)
        code = self.process.exitcode or 0
        return f"signal {-code}" if code < 0 else f"status {code}"

    def _run(self, orders: Orders, supervisor: int) -> None:
        # A terminal or pkill signals every process, and the supervisor alone decides what follows.
        # Its handlers do nothing but write to this descriptor.
        signal.set_wakeup_fd(-1)
        libc = ctypes.CDLL(None)
        # It dies with the supervisor, even if that is killed and this process is stuck.
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        libc.prctl(_PR_SET_NAME, f"deciban-{self.role}".encode())
        if os.getppid() != supervisor:
            os._exit(1)
        count_dropped_lines_in(self._row)
        self._work(orders)
