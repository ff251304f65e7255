"""Makes libmilter accept from a listener that all workers share.

libmilter listens only on a socket that it has bound itself. So it binds a private one, of the same
family, and the shared listener then takes over that descriptor.
"""

import os
import socket
from contextlib import suppress

import milter


def hand_over(listener: socket.socket) -> socket.socket:
    """Call it after `milter.register`, and before any thread starts. Closes `listener`.

    Returns the listener under its new descriptor.
    """
    # A new descriptor is always the lowest that is free.
    descriptor = os.dup(listener.fileno())
    os.close(descriptor)
    if listener.family == socket.AF_UNIX:
        _open_beside(listener.getsockname())
    else:
        milter.setconn("inet:0@[127.0.0.1]" if listener.family == socket.AF_INET else "inet6:0")
        milter.opensocket(False)
    with listener, socket.socket(fileno=descriptor) as private:
        if not private.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
            raise OSError("libmilter did not open its socket where it was expected")
        os.dup2(listener.fileno(), private.detach(), inheritable=False)
    return socket.socket(fileno=descriptor)


def _open_beside(path: str) -> None:
    """By a relative name, since the path may already be as long as a socket's can be."""
    name = f".worker-{os.getpid()}"
    os.chdir(os.path.dirname(path))
    try:
        milter.setconn(f"unix:{name}")
        milter.opensocket(True)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(name)
        os.chdir("/")
