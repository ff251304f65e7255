"""How a judgement looks up the entries: rules, and what else the site knows beside its lessons."""

from typing import NamedTuple, Protocol

from deciban.core.events import Entry


class Fact(NamedTuple):
    """An entry that is yet to be made."""

    kind: str
    name: str
    value: str
    user: str


class Entries(Protocol):
    def has(self, kind: str) -> bool:
        """False only if there is no entry of this kind. Much cheaper than a look-up."""

    def get(self, kind: str, name: str, user: str = "") -> str:
        """The value, or nothing if there is no such entry."""

    def of_anyone(self, kind: str, name: str, most: int = 1) -> list[Entry]:
        """Some users' entries of this kind and name, the same ones on every host."""


class NoEntries:
    def has(self, kind: str) -> bool:
        return False

    def get(self, kind: str, name: str, user: str = "") -> str:
        return ""

    def of_anyone(self, kind: str, name: str, most: int = 1) -> list[Entry]:
        return []
