"""Listens on a TCP address, and reports one that the host does not have yet."""

import errno
import socket
from collections.abc import Callable

from deciban.addresses import family_of

_IP_FREEBIND = 15


def listen_on(address: tuple[str, int], warn: Callable[[str], None]) -> socket.socket:
    """At boot the address may still be coming up. It is then served as soon as it is there."""
    listener = socket.socket(family_of(address))
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if listener.family == socket.AF_INET6:
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        # Else a verdict waits 40 ms for the MTA to acknowledge the headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            listener.bind(address)
        except OSError as error:
            if error.errno != errno.EADDRNOTAVAIL:
                raise
            listener.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
            listener.bind(address)
            warn(f"this host has no address {address[0]} yet; waiting for it")
        listener.listen(socket.SOMAXCONN)
    except OSError:
        listener.close()
        raise
    return listener
