"""Where the daemon's sockets are, as the daemon and its clients both name them."""

import socket

from deciban.errors import ConfigError

DEFAULT_CONTROL = "/run/deciban/control.sock"
DEFAULT_MILTER = "inet:127.0.0.1:8894"

HEALTH_QUEUE_ID = "HEALTH"
"""The queue id of a health probe, which is scored but neither logged nor counted."""
PROBE_QUEUE_ID = "PROBE"
"""That of any other probe, which is counted but does not show that real mail arrives."""

Address = str | tuple[str, int]
"""The path of a Unix socket, or a host and port."""


def family_of(address: Address) -> socket.AddressFamily:
    if isinstance(address, str):
        return socket.AF_UNIX
    return socket.AF_INET6 if ":" in address[0] else socket.AF_INET


def host_and_port(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise ConfigError(f"{text!r} is not HOST:PORT, as in 127.0.0.1:8894")
    return host.strip("[]"), int(port)


def milter_address(text: str) -> Address:
    kind, _, rest = text.partition(":")
    if kind.lower() == "unix" and rest:
        return rest
    if kind.lower() == "inet":
        return host_and_port(rest)
    raise ConfigError(f"{text!r} is neither unix:PATH nor inet:HOST:PORT")
