"""Changes to files that can be taken back: at once after a failure, or later by `undo`."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from deciban.errors import DecibanError
from deciban.files import private_file


class Saved(msgspec.Struct):
    content: bytes
    mode: int


class Record(msgspec.Struct):
    """How things were before the first setup. It is stored beside the Sieve scripts."""

    files: dict[str, Saved | None] = {}
    """None for a file that was not there."""
    mailbox_transport: str | None = None
    """Postfix's setting, if setup changed it."""


def read_record(path: Path) -> Record | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Record)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise DecibanError(f"{path} is damaged ({error}); delete it and run setup again") from None


class Changes:
    """As a context, it puts every file back if the block fails."""

    def __init__(self) -> None:
        self.before: dict[str, Saved | None] = {}

    def __enter__(self) -> "Changes":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            for name, saved in self.before.items():
                _put(Path(name), saved)

    def write(self, path: Path, content: bytes, mode: int = 0o644) -> None:
        self.put(path, Saved(content, mode))

    def put(self, path: Path, saved: Saved | None) -> None:
        """None deletes the file."""
        if str(path) not in self.before:
            found = Saved(path.read_bytes(), path.stat().st_mode) if path.exists() else None
            self.before[str(path)] = found
        _put(path, saved)

    def edit(self, path: Path, content: bytes) -> None:
        """For a file of the site's own, which keeps its owner and its mode."""
        self.put(path, Saved(content, path.stat().st_mode))


def _put(path: Path, saved: Saved | None) -> None:
    if saved is None:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in path.parents[:2]:
                if "deciban" in (folder.name, folder.parent.name):
                    folder.rmdir()
        return
    target = path.resolve()
    owner = target.stat() if target.exists() else None
    target.parent.mkdir(parents=True, exist_ok=True)
    with private_file(target) as file:
        if owner:
            os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
        os.fchmod(file.fileno(), saved.mode & 0o7777)
        file.write(saved.content)
