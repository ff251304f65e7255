"""The trainer process: the control socket, upkeep, replication and metrics in one event loop."""

import asyncio
import os
import socket
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import lmdb

from deciban.control.commands import Commands
from deciban.control.server import ControlServer
from deciban.daemon.child import BEAT_SECONDS, Orders
from deciban.errors import ConfigError, DecibanError, StorageError
from deciban.monitoring import counters
from deciban.monitoring.metrics import serve_metrics
from deciban.settings import Settings
from deciban.training.backups import remove_unfinished_backups
from deciban.training.rebuild import Rebuilder
from deciban.training.status import status_of
from deciban.training.trainer import Trainer
from deciban.training.upkeep import Upkeep

if TYPE_CHECKING:
    from deciban.replication.replicator import Replicator

# A restore or compaction of a large database on a slow disk may hold the loop for minutes.
_STUCK_SECONDS = 600
# After this long the MTA would give up on us, so mail is scored by the model as it stands.
_FIRST_REBUILD_SECONDS = 20
# Mail comes first when the processors are short.
_NICENESS = 5


def run_trainer(
    orders: Orders, settings: Settings, shared: counters.Counters, listener: socket.socket
) -> None:
    """Sends None when it is ready, or the error that stops it."""
    os.nice(_NICENESS)
    try:
        asyncio.run(_run(orders, settings, shared, listener))
    except DecibanError as error:
        orders.send(error)
    except lmdb.Error as error:
        orders.send(StorageError(f"the database in {settings.state} is damaged: {error}"))


async def _run(
    orders: Orders, settings: Settings, shared: counters.Counters, listener: socket.socket
) -> None:
    loop = asyncio.get_running_loop()
    threading.Thread(target=_beat, args=(loop, shared.trainer), daemon=True).start()
    remove_unfinished_backups(settings.state)
    trainer = Trainer(settings, shared)
    rebuilder = Rebuilder(trainer)
    upkeep = Upkeep(trainer, rebuilder)
    replicator = _replicator(trainer)

    def status() -> dict[str, Any]:
        return status_of(trainer, rebuilder, replicator.status() if replicator else None)

    if settings.metrics != "off":
        serve_metrics(settings.metrics, shared, status)
    if trainer.lacks_model and trainer.notes.stale:
        first_rebuild = asyncio.create_task(rebuilder.rebuild())
        await asyncio.wait([first_rebuild], timeout=_FIRST_REBUILD_SECONDS)
    commands = Commands(trainer, rebuilder, status, replicator.sharing if replicator else dict)
    tasks = [asyncio.create_task(upkeep.run())]
    if replicator:
        tasks.append(asyncio.create_task(replicator.run()))
    for task in tasks:
        task.add_done_callback(_die)
    orders.send(None)
    server = None
    # The first order says that the workers are up, so a client that gets a reply can send mail.
    while order := await asyncio.to_thread(orders.recv):
        trainer.settings = order
        trainer.publish_prior()
        trainer.count(counters.ORDERS_DONE)
        server = server or await ControlServer(trainer, commands).listen(listener)
    with suppress(StorageError):
        trainer.commit()
        await upkeep.save_prior()
    # Lets the replies to the last commit go out.
    await asyncio.sleep(0.02)
    os._exit(0)


def _replicator(trainer: Trainer) -> "Replicator | None":
    if not trainer.settings.redis:
        return None
    try:
        from deciban.replication.replicator import Replicator
    except ModuleNotFoundError:
        raise ConfigError('redis: redis-py is missing; run pip install ".[redis]"') from None
    return Replicator(trainer)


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
