"""Whether two addresses are one socket."""

import os
import socket

from deciban.addresses import Address, family_of


def leads_to(named: Address | None, listener: Address) -> bool:
    if named is None:
        return False
    if isinstance(named, str) and isinstance(listener, str):
        return os.path.realpath(named) == os.path.realpath(listener)
    if isinstance(named, str) or isinstance(listener, str) or named[1] != listener[1]:
        return False
    if listener[0] in ("0.0.0.0", "::"):
        return any(map(_is_this_host, _addresses(named[0])))
    return bool(_addresses(named[0]) & _addresses(listener[0]))


def _addresses(host: str) -> set[str]:
    try:
        return {str(found[4][0]) for found in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return set()


def _is_this_host(address: str) -> bool:
    try:
        with socket.socket(family_of((address, 0))) as trial:
            trial.bind((address, 0))
    except OSError:
        return False
    return True


def as_client_names(listener: Address) -> Address:
    """Loopback, for a listener on every address."""
    if isinstance(listener, str):
        return listener
    host, port = listener
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port
