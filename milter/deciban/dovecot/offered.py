"""Remembers which kept messages were taught, so that one that was taken back stays so."""

from pathlib import Path

import msgspec

from deciban.dovecot.folders import Place
from deciban.errors import DecibanError
from deciban.files import private_file


class Offered:
    """Holds only messages that still match the search, so it stays small."""

    def __init__(self, state: Path) -> None:
        self._file = state / "kept-mail.json"
        self._uids: dict[str, set[str]] = {}
        """By the GUID of a folder."""
        try:
            self._uids = msgspec.json.decode(self._file.read_bytes(), type=dict[str, set[str]])
        except (FileNotFoundError, msgspec.DecodeError):
            return  # At worst, some lessons are offered again.
        except OSError as error:
            raise DecibanError(f"cannot read {self._file}: {error.strerror}") from None

    def new_among(self, matching: list[Place]) -> list[Place]:
        for guid in {guid for guid, _ in matching} & self._uids.keys():
            self._uids[guid] &= {uid for of, uid in matching if of == guid}
        return [(guid, uid) for guid, uid in matching if uid not in self._uids.get(guid, ())]

    def add(self, places: list[Place]) -> None:
        for guid, uid in places:
            self._uids.setdefault(guid, set()).add(uid)

    def save(self) -> None:
        try:
            with private_file(self._file) as file:
                file.write(msgspec.json.encode({k: v for k, v in self._uids.items() if v}))
        except OSError as error:
            raise DecibanError(f"cannot write {self._file}: {error.strerror}") from None
