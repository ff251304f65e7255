"""A post that the supervisor keeps filled with a live process."""

import multiprocessing
import os
import time
from collections.abc import Callable
from contextlib import suppress

from deciban.daemon.child import Orders, become_child
from deciban.monitoring import board
from deciban.settings import Settings

_FORK = multiprocessing.get_context("fork")
_STUCK_SECONDS = 10
# A process that dies as it starts is not restarted any faster than this.
_RESTART_SECONDS = 0.5


class Post:
    def __init__(self, role: str, row: board.Row, work: Callable[[Orders], None]) -> None:
        self.role = role
        self._row = row
        self._work = work

    def fill(self) -> None:
        self._started = self._row[board.HEARTBEAT] = time.monotonic()
        self._sent = self._row[board.ORDERS_DONE]
        self.orders, theirs = _FORK.Pipe()
        self.process = _FORK.Process(target=self._run, args=(theirs, os.getpid()))
        self.process.start()
        theirs.close()

    def send(self, order: Settings | None) -> None:
        self._sent += 1
        with suppress(OSError):
            self.orders.send(order)

    def has_obeyed(self) -> bool:
        return self._row[board.ORDERS_DONE] >= self._sent

    def is_stuck(self) -> bool:
        return 0 < self._row[board.HEARTBEAT] < time.monotonic() - _STUCK_SECONDS

    def vacate(self) -> None:
        self._row[board.HEARTBEAT] = 0

    def may_refill(self) -> bool:
        return time.monotonic() - self._started > _RESTART_SECONDS

    def last_words(self) -> str:
        with suppress(EOFError, OSError):
            while self.orders.poll():
                if error := self.orders.recv():
                    return str(error)
        code = self.process.exitcode or 0
        return f"signal {-code}" if code < 0 else f"status {code}"

    def _run(self, orders: Orders, supervisor: int) -> None:
        become_child(f"deciban-{self.role}", supervisor)
        self._work(orders)
