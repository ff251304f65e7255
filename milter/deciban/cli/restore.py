"""Restores a backup into the running daemon, and returns when the model is rebuilt. On a lone host
it replaces every lesson. In a group, or from a backup of only what an erasure took, it adds what
is missing. Makes a backup first. A damaged file changes nothing.

examples:
  deciban restore lessons.backup
  deciban restore --replace lessons.backup
"""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from deciban.cli.common import add_client_options, lesson_counts, show
from deciban.client.control import Control, request_line
from deciban.errors import DecibanError

_MODES = {
    "add": "erase nothing, and add what is missing, even if it was erased",
    "replace": "erase all other lessons, on every host of the group",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="made by `deciban backup`")
    modes = parser.add_mutually_exclusive_group()
    for mode, text in _MODES.items():
        modes.add_argument(f"--{mode}", action="store_true", help=text)
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    words = [mode for mode in _MODES if getattr(arguments, mode)]
    try:
        with open(arguments.file, "rb") as file, Control(arguments.control) as control:
            reply = control.ask(request_line("RESTORE", *words, file.seek(0, os.SEEK_END)), file)
    except OSError as error:
        raise DecibanError(f"cannot read {arguments.file}: {error.strerror or error}") from None
    show(arguments, reply, "\n".join(_lines(reply)))
    return 0


def _lines(reply: dict[str, Any]) -> Iterator[str]:
    counts = lesson_counts(reply["lessons"])
    if reply["replaced"]:
        yield f"restored {counts}"
        yield f"what they replaced: {reply['backup']}"
        return
    yield f"added {reply['added']:,} lessons and rules, and erased none; there are now {counts}"
    if reply["left_out"]:
        yield f"left out {reply['left_out']:,} that the group has erased; --add brings them back"
    yield f"the lessons as they were: {reply['backup']}"
