"""A worker process: scores mail until it is told to stop, then finishes what it has begun."""

import ctypes
import gc
import os
import socket
import threading
import time
from contextlib import suppress

from deciban.daemon.child import BEAT_SECONDS, Orders
from deciban.filtering.callbacks import Callbacks
from deciban.filtering.prepared import PreparedSettings
from deciban.filtering.scorer import Scorer
from deciban.monitoring import counters
from deciban.spamd.server import SpamdServer

DRAIN_SECONDS = 30
# An SMTP session that has been silent for this long between messages is not waited for.
_IDLE_SECONDS = 2
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_M_ARENA_MAX = -8


def run_worker(
    orders: Orders,
    scorer: Scorer,
    own: counters.Row,
    listener: socket.socket,
    spamd_listener: socket.socket | None,
) -> None:
    # Reading a page makes thousands of objects, which reference counting frees.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Threads take turns under the interpreter's lock, and glibc would give each a heap of its own.
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    callbacks = Callbacks(scorer, listener)
    listener = callbacks.listener
    # libmilter stops dead at any signal that it gets. The kernel prefers the main thread, so
    # with libmilter in another it gets none.
    serving = [threading.Thread(target=callbacks.serve, daemon=True)]
    spamd = SpamdServer(scorer, own, spamd_listener) if spamd_listener else None
    if spamd:
        serving.append(threading.Thread(target=spamd.serve, daemon=True))
    for thread in serving:
        thread.start()
    while all(thread.is_alive() for thread in serving):
        # A message that never finishes holds the lock, and so stops the heartbeat.
        with scorer.lock:
            own[counters.HEARTBEAT] = time.monotonic()
            scorer.lane.shrink()
        if orders.poll(BEAT_SECONDS):
            order = orders.recv()
            if order is None:
                _drain(callbacks, spamd)
                os._exit(0)
            scorer.settings = PreparedSettings(order)
            own[counters.ORDERS_DONE] += 1
        _nudge(listener)
    os._exit(1)


def _nudge(listener: socket.socket) -> None:
    """libmilter can queue a connection behind one that stalls mid-packet, until another comes."""
    with suppress(OSError), socket.socket(listener.family) as caller:
        caller.setblocking(False)
        address = listener.getsockname()
        if listener.family != socket.AF_UNIX:
            # Fails while the address is not up, when the call would leave this host.
            caller.bind((address[0], 0, *address[2:]))
        caller.connect_ex(address)


def _drain(callbacks: Callbacks, spamd: SpamdServer | None) -> None:
    if spamd:
        spamd.stop_accepting()
    with socket.socket(socket.AF_UNIX) as unused:
        unused.bind("")
        unused.listen()
        unused.setblocking(False)
        # libmilter cannot stop accepting and go on serving, but it can listen where nobody calls.
        os.dup2(unused.fileno(), callbacks.listener.fileno())
    deadline = time.monotonic() + DRAIN_SECONDS
    while time.monotonic() < deadline:
        # Also gives a connection that was just accepted the time to become a session.
        time.sleep(0.05)
        if spamd and spamd.clients:
            continue
        sessions = list(callbacks.sessions)
        idle = time.monotonic() - callbacks.last_activity > _IDLE_SECONDS
        if not sessions or (idle and not any(session.in_message for session in sessions)):
            return
