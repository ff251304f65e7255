"""Binds the sockets, starts the trainer and the workers, and replaces those that fail."""

import gc
import os
import resource
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from multiprocessing.connection import wait

import msgspec

from deciban.addresses import milter_address
from deciban.core.envelope.domains import suffix_list
from deciban.daemon.child import BEAT_SECONDS, Child, Orders
from deciban.daemon.listeners import listening
from deciban.daemon.state_folder import state_folder
from deciban.daemon.systemd import notify
from deciban.daemon.trainer_process import run_trainer
from deciban.daemon.worker import DRAIN_SECONDS, run_worker
from deciban.errors import ConfigError, DecibanError
from deciban.filtering.scorer import Scorer
from deciban.history.queue import Lane, Queue
from deciban.monitoring import counters
from deciban.monitoring.log import count_dropped_lines_in, log, stop_blocking
from deciban.settings import NEED_RESTART, Settings
from deciban.store.database import prepare

_MOST_DESCRIPTORS = 65536
# A child that takes longer to adopt new settings is busy, and will get to them.
_RELOAD_SECONDS = 3


class Supervisor:
    def __init__(self, load_settings: Callable[[], Settings]) -> None:
        self._load_settings = load_settings
        self._settings = load_settings()
        self._counters = counters.Counters(self._settings.workers)
        self._queue = Queue(self._settings.workers)
        self._trainer = Child("trainer", self._counters.trainer, self._train)
        self._workers = [
            Child("worker", row, partial(self._work, row, lane))
            for row, lane in zip(self._counters.workers, self._queue.lanes, strict=False)
        ]
        self._children = [self._trainer, *self._workers]

    def run(self) -> None:
        settings = self._settings
        stop_blocking()
        count_dropped_lines_in(self._counters.supervisor)
        os.umask(0o077)
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, _MOST_DESCRIPTORS), most))
        signals = _signal_pipe()
        with state_folder(settings.state), ExitStack() as sockets:
            prepare(settings.state)
            # Anyone may connect; the peer's credentials decide what it may do.
            self._control = sockets.enter_context(
                listening("control", settings.control_path, 0o666)
            )
            self._milter = sockets.enter_context(
                listening("milter", milter_address(settings.milter), 0o660, settings.milter_group)
            )
            self._spamd = None
            if settings.spamd != "off":
                self._spamd = sockets.enter_context(
                    listening("spamd", milter_address(settings.spamd), 0o666)
                )
            suffix_list()
            # The children then share the pages of the modules, instead of copying them.
            gc.freeze()
            self._start()
            try:
                self._supervise(signals)
            finally:
                notify("STOPPING=1")
                sockets.close()
                self._stop()

    def _train(self, orders: Orders) -> None:
        self._milter.close()
        if self._spamd:
            self._spamd.close()
        run_trainer(orders, self._settings, self._counters, self._queue, self._control)

    def _work(self, row: counters.Row, lane: Lane, orders: Orders) -> None:
        self._control.close()
        scorer = Scorer(self._settings, row, self._counters.trainer, lane)
        run_worker(orders, scorer, row, self._milter, self._spamd)

    def _start(self) -> None:
        settings = self._settings
        self._trainer.start()
        try:
            error = self._trainer.orders.recv()
        except EOFError:
            error = DecibanError("the trainer died while it started; the lines above may say why")
        if error:
            self._trainer.process.join()
            raise error
        for worker in self._workers:
            worker.start()
            worker.send(settings)
        for worker in self._workers:
            self._await_serving(worker)
        self._trainer.send(settings)
        notify("READY=1")
        log(
            f"ready: milter={settings.milter} control={settings.control_path} "
            f"metrics={settings.metrics} workers={settings.workers} model={settings.model} "
            f"spamd={settings.spamd}"
        )

    def _await_serving(self, worker: Child) -> None:
        """A worker takes its first order when it has begun to serve."""
        while not worker.has_obeyed():
            if worker.is_stuck():
                worker.process.kill()
            if not worker.process.is_alive():
                for child in self._children:
                    child.process.kill()
                raise DecibanError(f"a worker could not start ({worker.exit_reason()})")
            time.sleep(0.002)

    def _supervise(self, signals: socket.socket) -> None:
        children = self._children
        while True:
            notify("WATCHDOG=1")
            alive = [child.process.sentinel for child in children if child.process.is_alive()]
            pause = BEAT_SECONDS / 2 if len(alive) == len(children) else 0.05
            if signals in wait([signals, *alive], pause):
                if set(signals.recv(256)) != {signal.SIGHUP}:
                    return
                self._reload()
            for child in children:
                self._tend(child)

    def _tend(self, child: Child) -> None:
        if child.process.is_alive():
            if child.is_stuck():
                log(f"error: {child.role} {child.process.pid} is stuck; killing it")
                child.process.kill()
                child.mark_down()
            return
        child.mark_down()
        if child.may_restart():
            reason = child.exit_reason()
            log(f"error: {child.role} {child.process.pid} ended ({reason}); replacing it")
            self._counters.supervisor[counters.RESTARTS[child.role]] += 1
            child.start()
            child.send(self._settings)

    def _reload(self) -> None:
        notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            new = self._load_settings()
        except ConfigError as error:
            self._counters.supervisor[counters.ERRORS["reload"]] += 1
            log(f"error: reload refused, and the old settings stay: {error}")
        else:
            fixed = {name: getattr(self._settings, name) for name in NEED_RESTART}
            self._settings = msgspec.structs.replace(new, **fixed)
            self._hand_out_settings()
            waiting = ", ".join(name for name in fixed if getattr(new, name) != fixed[name])
            log("reloaded the settings" + (f"; these need a restart: {waiting}" if waiting else ""))
        notify("READY=1")

    def _hand_out_settings(self) -> None:
        for child in self._children:
            child.send(self._settings)
        deadline = time.monotonic() + _RELOAD_SECONDS
        while (
            not all(child.has_obeyed() for child in self._children) and time.monotonic() < deadline
        ):
            time.sleep(0.002)

    def _stop(self) -> None:
        for child in self._children:
            child.send(None)
        deadline = time.monotonic() + DRAIN_SECONDS + 1
        for child in self._children:
            child.process.join(max(0, deadline - time.monotonic()))
            child.process.kill()
            child.process.join()
        log("stopped")


def _signal_pipe() -> socket.socket:
    """A socket from which each signal can be read as a byte."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    return reader
