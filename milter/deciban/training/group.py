"""What the trainer needs to know of the other hosts."""

from typing import Protocol


class Group(Protocol):
    async def lag(self, exact: bool = False) -> str | None:
        """Why this host may lack events of the others, after a short wait for it to catch up.

        Unless `exact`, a host that is catching up with this one does not count.
        """
