"""Keeps a lesson on disk while the daemon cannot take it. `control/spool.py` is the other end.

    /var/spool/deciban          0750 deciban:deciban-train   only trainers get past it
    /var/spool/deciban/lessons  3777 deciban:deciban         sticky, and passes its group on

A file holds a request, just as it would have gone to the control socket. Its owner, which the
kernel sets, is the teacher. Only that account and the daemon can read or delete it.
"""

import os
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from deciban.errors import DecibanError, UnreachableError
from deciban.files import private_file

# Files and bytes. One account, such as vmail, stands for many users, and none may fill its share.
MOST_FOR_A_USER = (2_000, 128 << 20)
MOST_FOR_AN_ACCOUNT = (20_000, 1 << 30)
# The mail queue is usually on the same disk, and comes first.
_LEAST_FREE_BYTES = 256 << 20


def lessons_folder(spool_dir: str) -> Path:
    return Path(spool_dir, "lessons")


def place_of(name: str) -> int | None:
    """A file's place in the order of lessons. None for one that is still being written."""
    digits = name.partition(".")[0]
    return int(digits) if digits.isascii() and digits.isdigit() else None


def spool(spool_dir: str, user: str, request: bytes, cause: DecibanError) -> None:
    """Returns when the request is on disk. `cause` says why the daemon did not take it."""
    folder = lessons_folder(spool_dir)
    tag = sha256(os.fsencode(user.lower())).hexdigest()[:16]
    try:
        waiting = _own_files(folder)
        _check_room(folder, waiting, tag, len(request))
        # After this account's other lessons, even if the clock has been set back.
        place = max([time.time_ns(), *((place_of(name) or 0) + 1 for name in waiting)])
        with private_file(folder / f"{place}.{os.getpid()}.{tag}") as file:
            os.fchmod(file.fileno(), 0o640)
            file.write(request)
    except OSError as error:
        raise UnreachableError(
            f"{cause}. The lesson is lost, since {folder} cannot keep it: {error.strerror or error}"
        ) from None


def _own_files(folder: Path) -> dict[str, int]:
    """Their sizes, by name."""
    sizes = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                status = entry.stat(follow_symlinks=False)
                if status.st_uid == os.geteuid():
                    sizes[entry.name] = status.st_size
    return sizes


def _check_room(folder: Path, waiting: dict[str, int], tag: str, size: int) -> None:
    of_user = [size for name, size in waiting.items() if name.endswith(tag)]
    for whose, sizes, (most_files, most_bytes) in (
        ("user", of_user, MOST_FOR_A_USER),
        ("account", list(waiting.values()), MOST_FOR_AN_ACCOUNT),
    ):
        if len(sizes) >= most_files or sum(sizes) + size > most_bytes:
            raise OSError(f"one {whose} may keep {most_files:,} lessons or {most_bytes >> 20} MiB")
    disk = os.statvfs(folder)
    if disk.f_bavail * disk.f_frsize - size < _LEAST_FREE_BYTES:
        raise OSError(f"less than {_LEAST_FREE_BYTES >> 20} MiB of its disk is free")
