"""The trainer process: the control socket, upkeep, replication and metrics in one event loop."""

import asyncio
import os
import socket
import threading
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import lmdb
import msgspec

from deciban.control.commands import Services
from deciban.control.server import ControlServer
from deciban.control.spool import Spool
from deciban.daemon.child import BEAT_SECONDS, Orders
from deciban.errors import ConfigError, DecibanError, StorageError
from deciban.history.history import History
from deciban.history.queue import Queue
from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.monitoring.metrics import serve_metrics
from deciban.settings import Settings
from deciban.store.backup_files import remove_unfinished_backups
from deciban.store.database import FORMAT
from deciban.store.migration import migrate
from deciban.store.soundness import damaged, make_sound
from deciban.training.damage import wait_for_damage
from deciban.training.trainer import Trainer
from deciban.training.upkeep import Upkeep
from deciban.users.entries import keep_entries_bounded

if TYPE_CHECKING:
    from deciban.replication.replicator import Replicator

# A restore or compaction of a large database on a slow disk may hold the loop for minutes.
_STUCK_SECONDS = 600
# After this long the MTA would give up on us, so the workers start, and defer mail until an
# upgrade or a first rebuild has ended.
_START_SECONDS = 20
# Mail comes first when the processors are short.
_NICENESS = 5

_tasks: list["asyncio.Task[None]"] = []


def run_trainer(
    orders: Orders,
    settings: Settings,
    shared: counters.Counters,
    queue: Queue,
    listener: socket.socket,
) -> None:
    """Sends None when it is ready, or the error that stops it."""
    os.nice(_NICENESS)
    try:
        asyncio.run(_run(orders, settings, shared, queue, listener))
    except DecibanError as error:
        orders.send(error)


async def _run(
    orders: Orders,
    settings: Settings,
    shared: counters.Counters,
    queue: Queue,
    listener: socket.socket,
) -> None:
    loop = asyncio.get_running_loop()
    threading.Thread(target=_beat, args=(loop, shared.trainer), daemon=True).start()
    deadline = time.monotonic() + _START_SECONDS
    starting = asyncio.create_task(_start(settings, shared, queue))
    await asyncio.wait([starting], timeout=_START_SECONDS)
    if starting.done():
        services, _ = starting.result()
        while not (services.trainer.can_judge or services.rebuilder.failure):
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(0.002)
    orders.send(None)
    try:
        services, upkeep = await starting
    except DecibanError as error:
        log(f"error: {error}")
        raise
    trainer, spool, server = services.trainer, Spool(services), None
    _keep_running(spool.watch())
    # The first order says that the workers are up, so a client that gets a reply can send mail.
    while order := await asyncio.to_thread(orders.recv):
        trainer.settings = services.history.settings = order
        trainer.publish_prior()
        services.history.sweep()
        trainer.count(counters.ORDERS_DONE)
        server = server or await ControlServer(services, spool).listen(listener)
    with suppress(StorageError):
        services.history.catch_up()
        trainer.batch.commit()
        await upkeep.save_progress()
    # Lets the replies to the last commit go out.
    await asyncio.sleep(0.02)
    os._exit(0)


async def _start(
    settings: Settings, shared: counters.Counters, queue: Queue
) -> tuple[Services, Upkeep]:
    remove_unfinished_backups(settings.state)

    def warn_workers() -> None:
        shared.trainer[counters.FILE_NUMBER] += 1

    if problem := await asyncio.to_thread(make_sound, settings.state, warn_workers):
        shared.trainer[counters.ERRORS["storage"]] += 1
        log(f"error: the database was damaged ({problem}); its lessons are now in a new file")
    try:
        if backup := await asyncio.to_thread(migrate, settings.state):
            log(f"upgraded the database to format {FORMAT}; its backup is {backup}")
        trainer = Trainer(settings, shared)
    except (lmdb.Error, ValueError) as error:
        raise damaged(settings.state, error) from None
    history, replicator = History(settings, queue, shared.trainer), _replicator(trainer)
    services = Services(trainer, history, replicator.status if replicator else lambda: None)
    upkeep = Upkeep(trainer, services.rebuilder, history)
    if settings.metrics != "off":
        serve_metrics(settings.metrics, shared, lambda: msgspec.to_builtins(services.status()))
    _keep_running(upkeep.run())
    _keep_running(_leave_at_damage(trainer))
    _keep_running(keep_entries_bounded(trainer))
    if replicator:
        _keep_running(replicator.run())
    return services, upkeep


async def _leave_at_damage(trainer: Trainer) -> None:
    cause = await wait_for_damage(trainer)
    trainer.count(counters.ERRORS["storage"])
    log(
        f"error: the database is damaged ({cause}), so recent scores may be wrong; "
        "a new trainer will repair it if it can"
    )
    os._exit(1)


def _replicator(trainer: Trainer) -> "Replicator | None":
    if not trainer.settings.redis:
        return None
    try:
        from deciban.replication.replicator import Replicator
    except ModuleNotFoundError:
        raise ConfigError('redis: redis-py is missing; run pip install ".[redis]"') from None
    return Replicator(trainer)


def _keep_running(work: Coroutine[Any, Any, None]) -> None:
    _tasks.append(asyncio.create_task(work))
    _tasks[-1].add_done_callback(_die)


def _die(task: "asyncio.Task[None]") -> None:
    """These tasks never end. If one does, a new trainer is better than half of this one."""
    task.print_stack()
    os._exit(1)


def _beat(loop: asyncio.AbstractEventLoop, own: counters.Row) -> None:
    turned = time.monotonic()

    def turn() -> None:
        nonlocal turned
        turned = time.monotonic()

    while time.monotonic() - turned < _STUCK_SECONDS and not loop.is_closed():
        own[counters.HEARTBEAT] = time.monotonic()
        loop.call_soon_threadsafe(turn)
        time.sleep(BEAT_SECONDS)
