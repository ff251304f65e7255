"""Saves every lesson while the daemon runs. The backup holds the text of mail, and has mode 0600.

examples:
  deciban backup lessons.backup
  deciban backup                  (into the state folder, which keeps the last keep_backups)
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from deciban.cli.common import add_client_options, lesson_counts, show, warn
from deciban.client.control import Control
from deciban.errors import DecibanError, UsageError
from deciban.files import private_file


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="replaced if it exists")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    with Control(arguments.control) as control:
        if arguments.file is None:
            reply = control.ask(b"BACKUP\n")
        else:
            reply = _fetch(control, arguments.file) | {"backup": str(arguments.file)}
    show(arguments, reply, f"saved {lesson_counts(reply['lessons'])} in {reply['backup']}")
    for digest in reply["damaged"]:
        warn(f"lesson {digest} is damaged, so the backup may lack it; see `deciban status`")
    return 0


def _fetch(control: Control, path: Path) -> dict[str, Any]:
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a plain file; name the file to write")
    progress = tqdm(
        unit="B", unit_scale=True, delay=1, leave=False, disable=not sys.stderr.isatty()
    )
    try:
        with progress, private_file(path.resolve()) as file:
            reply = control.ask(b"BACKUP send\n")
            while "bytes" in reply:
                progress.update(file.write(control.receive_bytes(reply["bytes"])))
                reply = control.answer()
    except OSError as error:
        raise DecibanError(f"cannot write {path}: {error.strerror}") from None
    return reply
