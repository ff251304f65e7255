"""Mail that was scored lately, kept so that it can be taught by queue id or Message-ID.

A file is named for the message's digest and for a hash of each id, so no text from mail reaches
a path.
"""

import hashlib
import os
import time
from pathlib import Path

from deciban.core.message.types import Message
from deciban.errors import DecibanError
from deciban.store.copies import pack, unpack


def _mark(identifier: str) -> str:
    text = identifier.strip().strip("<>").encode(errors="replace")
    return hashlib.blake2b(text, digest_size=10).hexdigest()


class RecentMail:
    def __init__(self, state: Path) -> None:
        self._folder = state / "recent"

    def keep(self, digest: bytes, queue_id: str, message: Message) -> None:
        """One thread at a time."""
        self._folder.mkdir(0o700, exist_ok=True)
        name = f"{digest.hex()}.{_mark(queue_id)}.{_mark(message.header('message-id'))}"
        (self._folder / name).write_bytes(pack(message))

    def find(self, identifier: str, hours: float) -> tuple[bytes, Message]:
        if not hours:
            raise DecibanError(
                "recent mail is not kept, so it cannot be found by id; set keep_recent_hours "
                "for mail to come, and teach this one from its file"
            )
        mark = "." + _mark(identifier)
        found = {file.name.partition(".")[0]: file for file in self._files() if mark in file.name}
        if len(found) > 1:
            raise DecibanError(
                f"{len(found)} different messages have the id {identifier!r}; use the queue id"
            )
        for digest, file in found.items():
            return bytes.fromhex(digest), unpack(Path(file).read_bytes())
        raise DecibanError(
            f"no message scored in the last {hours:g} hours has the id {identifier!r}"
        )

    def drop(self, digest: bytes) -> None:
        prefix = digest.hex()
        for file in self._files():
            if file.name.startswith(prefix):
                Path(file).unlink(missing_ok=True)

    def sweep(self, hours: float, most_bytes: int) -> None:
        oldest = time.time() - hours * 3600
        files = []
        for file in self._files():
            try:
                files.append((file.stat().st_mtime, file.stat().st_blocks * 512, file.path))
            except FileNotFoundError:
                continue
        for modified, size, path in sorted(files, reverse=True):
            most_bytes -= size
            if modified < oldest or most_bytes < 0:
                Path(path).unlink(missing_ok=True)

    def _files(self) -> list[os.DirEntry[str]]:
        return list(os.scandir(self._folder)) if self._folder.exists() else []
