"""How a judgement looks up the entries: rules, and what else the site knows beside its lessons."""

from typing import Protocol

from deciban.core.events import Entry


class Entries(Protocol):
    def get(self, kind: str, name: str, user: str = "") -> str:
        """The value, or nothing if there is no such entry."""

    def of_anyone(self, kind: str, name: str, most: int = 1) -> list[Entry]:
        """Some users' entries of this kind and name, the same ones on every host."""


class NoEntries:
    def get(self, kind: str, name: str, user: str = "") -> str:
        return ""

    def of_anyone(self, kind: str, name: str, most: int = 1) -> list[Entry]:
        return []
