"""Replaces every lesson of the running daemon with those of a backup, and returns when the model
is rebuilt. Keeps a backup of what it replaces. A damaged file changes nothing.

examples:
  deciban restore lessons.backup
  deciban restore --add before-expiry-20270131T140000.000000Z.backup
"""

import os
from argparse import ArgumentParser, Namespace

from deciban.cli.common import add_client_options, lesson_counts, show
from deciban.client.control import Control, request_line
from deciban.errors import DecibanError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="made by `deciban backup`")
    parser.add_argument("--add", action="store_true", help="only add what is missing here")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    try:
        with open(arguments.file, "rb") as file, Control(arguments.control) as control:
            reply = control.ask(
                request_line("RESTORE", *["add"] * arguments.add, file.seek(0, os.SEEK_END)), file
            )
    except OSError as error:
        raise DecibanError(f"cannot read {arguments.file}: {error.strerror or error}") from None
    text = f"restored {lesson_counts(reply['lessons'])}\nwhat they replaced: {reply['backup']}"
    show(arguments, reply, text)
    return 0
