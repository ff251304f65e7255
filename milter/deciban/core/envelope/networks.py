"""IP addresses, and whether they lie in given networks."""

import re
from collections.abc import Iterable
from ipaddress import IPv6Address, ip_network

# IPv4 is compared in its IPv6 form (RFC 4291, 2.5.5.2), in which a dual-stack MTA may report it.
_MAPPED = 0xFFFF << 32
_IPV4 = re.compile(r"(?:::ffff:)?(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})", re.ASCII)


def _number(address: str) -> int | None:
    try:
        # `ipaddress` would take a twentieth of the time that a message gets.
        if four := _IPV4.fullmatch(address):
            return _MAPPED | int.from_bytes(bytes(map(int, four.groups())))
        return int(IPv6Address(address))
    except ValueError:
        return None


def plain_ip(text: str) -> str:
    """One spelling for each IP address, or "" for what is none."""
    number = _number(text.lower().removeprefix("ipv6:"))
    if number is None:
        return ""
    if number >> 32 == 0xFFFF:
        return "{}.{}.{}.{}".format(*(number - _MAPPED).to_bytes(4))
    return str(IPv6Address(number))


def network_of(address: str) -> str:
    """The /24 or /48 of an address in `Envelope.client`: what one operator usually holds."""
    if ":" not in address:
        return address and address.rpartition(".")[0] + ".0/24"
    return f"{IPv6Address((_number(address) or 0) >> 80 << 80)}/48"


class Networks:
    def __init__(self, networks: Iterable[str]) -> None:
        self._ranges = []
        for network in map(ip_network, networks):
            first = int(network.network_address) | (_MAPPED if network.version == 4 else 0)
            self._ranges.append(range(first, first + network.num_addresses))

    def __contains__(self, address: str) -> bool:
        number = _number(address) if self._ranges else None
        if number is not None:
            for addresses in self._ranges:
                if number in addresses:
                    return True
        return False
