# cython: language_level=3
"""Whether a client's address is in a trusted network."""

import socket
from collections.abc import Iterable
from ipaddress import ip_network

# IPv4 is compared in its IPv6 form, in which a dual-stack listener reports it too.
_MAPPED = b"\0" * 10 + b"\xff\xff"


def _number(packed: bytes) -> int:
    return int.from_bytes(_MAPPED + packed if len(packed) == 4 else packed)


class Networks:
    """Faster than `ipaddress`, which would cost a twentieth of the time that a message gets."""

    def __init__(self, networks: Iterable[str]) -> None:
        self._ranges = [
            (_number(network.network_address.packed), _number(network.broadcast_address.packed))
            for network in map(ip_network, networks)
        ]

    def __contains__(self, address: str) -> bool:
        number = _number(
            socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)
        )
        return any(first <= number <= last for first, last in self._ranges)
