# cython: language_level=3
"""IP addresses, and whether they lie in given networks.

The C library reads and writes them: `ipaddress` would take a tenth of the time of a message.
"""

from collections.abc import Iterable
from ipaddress import ip_network

import cython
from cython.cimports.deciban.core.envelope.inet import AF_INET6, inet_ntop, inet_pton

# IPv4 is compared in its IPv6 form (RFC 4291, 2.5.5.2), in which a dual-stack MTA may report it.
_MAPPED = bytes(10) + b"\xff\xff"


@cython.cfunc
def _packed(address: str) -> bytes:
    """Its sixteen bytes, or none for what is no address."""
    text: bytes = (address if ":" in address else "::ffff:" + address).encode("ascii", "replace")
    packed = cython.declare(cython.char[16])
    found: cython.bint = b"\0" not in text and inet_pton(AF_INET6, text, packed) == 1
    return packed[:16] if found else b""


@cython.cfunc
def _written(packed: bytes) -> str:
    text = cython.declare(cython.char[46])
    inet_ntop(AF_INET6, cython.cast(cython.p_char, packed), text, 46)
    return text.decode("ascii")  # type: ignore[no-any-return]


def plain_ip(text: str) -> str:
    """One spelling for each IP address, or "" for what is none."""
    packed = _packed(text.lower().removeprefix("ipv6:"))
    if not packed:
        return ""
    return _written(packed).removeprefix("::ffff:" if packed.startswith(_MAPPED) else "")


def network_of(address: str) -> str:
    """The /24 or /48 of an address in `Envelope.client`: what one operator usually holds."""
    if ":" not in address:
        return address and address[: max(address.rfind("."), 0)] + ".0/24"
    return f"{_written(_packed(address)[:6].ljust(16, bytes(1)))}/48"


@cython.final
@cython.cclass
class Networks:
    _ranges: list[tuple[bytes, bytes]]

    def __init__(self, networks: Iterable[str]) -> None:
        self._ranges = []
        for network in map(ip_network, networks):
            front = _MAPPED if network.version == 4 else b""
            self._ranges.append((front + network[0].packed, front + network[-1].packed))

    def __contains__(self, address: str) -> bool:
        packed = _packed(address) if self._ranges else b""
        for first, last in self._ranges:  # noqa: SIM110
            if first <= packed <= last:
                return True
        return False
