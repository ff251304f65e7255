"""What an MTA's settings say about its milters, whichever MTA it is."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from deciban.addresses import Address
from deciban.checkup.finding import Finding


class Milter(NamedTuple):
    name: str
    """As the MTA's settings write it."""
    address: Address | None
    """A path is as seen from outside any chroot. None if the name cannot be understood."""


class Wiring(Protocol):
    mta: str
    user: str
    hostname: str
    milters: list[Milter]
    """Those that mail from outside passes through, in order."""

    def how_to_place(self, after: list[Milter]) -> str:
        """How to make deciban run after these milters, and before all others."""

    def findings(self, own: Milter, trusts_loopback: bool) -> Iterator[Finding]:
        """What else there is to say, once deciban is among the milters."""
