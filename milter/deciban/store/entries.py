"""Looks up entries in LMDB, for the trainer and the workers alike."""

from collections.abc import Container, Iterable

import msgspec

from deciban.core.events import Entry, entry_digest, entry_prefix
from deciban.store.database import Database, Transaction

_DECODER = msgspec.msgpack.Decoder(Entry)
_KINDS_KEY = b"entry kinds"


def write_kinds(txn: Transaction, kinds: Iterable[str]) -> None:
    """So that workers look up no kind of which there is no entry."""
    if (value := " ".join(sorted(kinds)).encode()) != txn.get(_KINDS_KEY):
        txn.put(_KINDS_KEY, value)


def read_kinds(txn: Transaction) -> frozenset[str]:
    return frozenset(bytes(txn.get(_KINDS_KEY, b"")).decode(errors="replace").split())


class StoredEntries:
    """Good for as long as the transaction is open."""

    def __init__(self, database: Database, txn: Transaction, kinds: Container[str]) -> None:
        self._section, self._txn, self._kinds = database.entries, txn, kinds

    def has(self, kind: str) -> bool:
        return kind in self._kinds

    def get(self, kind: str, name: str, user: str = "") -> str:
        value = self._txn.get(entry_digest(kind, name, user), db=self._section)
        if value is None:
            return ""
        entry = _DECODER.decode(value)
        # The halves of a digest are short enough for a sender to find a second name.
        return entry.value if (entry.name, entry.teacher.user) == (name, user) else ""

    def of_anyone(self, kind: str, name: str, most: int = 1) -> list[Entry]:
        prefix, cursor = entry_prefix(kind, name), self._txn.cursor(self._section)
        found: list[Entry] = []
        if cursor.set_range(prefix):
            for key, value in cursor:
                if key[: len(prefix)] != prefix or len(found) == most:
                    break
                entry = _DECODER.decode(value)
                if entry.value and entry.name == name:
                    found.append(entry)
        return found
