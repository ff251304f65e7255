"""Serves the metrics over HTTP, from threads, with a bound on what clients can hold."""

import socket
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler

from deciban.addresses import host_and_port
from deciban.errors import ConfigError
from deciban.monitoring.log import RateLimitedLog, describe, log
from deciban.network.clients import ClientThreads
from deciban.network.tcp import listen_on

MOST_CLIENTS = 32
_CLIENT_SECONDS = 10
_RETRY_SECONDS = 1
# Whatever the client asks for. OpenMetrics allows a histogram with negative buckets no sum.
_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


class MetricsPage:
    def __init__(self, address: str, render: Callable[[], bytes]) -> None:
        self._address = address
        self.render = render
        self._clients = ClientThreads(self._serve, MOST_CLIENTS, grace_seconds=0)
        self._log = RateLimitedLog(lines=1)

    def start(self) -> None:
        try:
            listener = self._listen()
        except OSError as error:
            raise ConfigError(
                f"metrics: cannot listen on {self._address}: {error.strerror}; "
                'choose another, or "off"'
            ) from None
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def _listen(self) -> socket.socket | None:
        """None while the host's name does not resolve, as at boot. Mail does not wait for that."""
        try:
            return listen_on(
                host_and_port(self._address), lambda text: log(f"warning: metrics: {text}")
            )
        except socket.gaierror as error:
            self._log(f"error: metrics: cannot resolve {self._address} yet: {error.strerror}")
            return None

    def _accept(self, listener: socket.socket | None) -> None:
        while True:
            try:
                if listener := listener or self._listen():
                    self._clients.admit(listener.accept()[0])
                    continue
            except (OSError, RuntimeError) as error:
                self._log(f"error: metrics: {error}")
            time.sleep(_RETRY_SECONDS)

    def _serve(self, client: socket.socket) -> None:
        try:
            _Request(client, ("", 0), self)  # type: ignore[arg-type]
        except OSError:
            pass
        except Exception as error:
            self._log(f"error: metrics: {describe(error)}")


class _Request(BaseHTTPRequestHandler):
    server: MetricsPage  # type: ignore[assignment]
    timeout = _CLIENT_SECONDS

    def do_GET(self) -> None:
        page = self.server.render()
        self.send_response(200)
        self.send_header("Content-Type", _FORMAT)
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, *_: object) -> None:
        """Anyone may connect, so nothing that a client does is logged."""
