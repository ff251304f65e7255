"""A thread for each client, up to a bound that idle clients cannot use to lock others out."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress


class ClientThreads:
    """At the bound, the oldest client is cut off, once it has had `grace_seconds`."""

    def __init__(
        self, serve: Callable[[socket.socket], None], most: int, grace_seconds: float
    ) -> None:
        self._serve = serve
        self._most, self._grace_seconds = most, grace_seconds
        self._arrivals: dict[socket.socket, float] = {}
        self._changed = threading.Condition(threading.Lock())

    def __len__(self) -> int:
        return len(self._arrivals)

    def admit(self, client: socket.socket) -> None:
        """Waits for room. Closes the client when `serve` has returned."""
        with self._changed:
            while len(self._arrivals) >= self._most:
                self._make_room()
            self._arrivals[client] = time.monotonic()
        try:
            threading.Thread(target=self._run, args=(client,), daemon=True).start()
        except RuntimeError:
            self._release(client)
            raise

    def _make_room(self) -> None:
        oldest, arrived = next(iter(self._arrivals.items()))
        grace_left = arrived + self._grace_seconds - time.monotonic()
        if grace_left > 0:
            self._changed.wait(grace_left)
            return
        # Its thread is not waited for, since that may be waiting for something else.
        del self._arrivals[oldest]
        with suppress(OSError):
            oldest.shutdown(socket.SHUT_RDWR)

    def _run(self, client: socket.socket) -> None:
        try:
            self._serve(client)
        finally:
            self._release(client)

    def _release(self, client: socket.socket) -> None:
        with self._changed, client:
            self._arrivals.pop(client, None)
            self._changed.notify()
