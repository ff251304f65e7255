"""Forgets every lesson and rule, on all hosts that learn as one, and clears this host's history.
Asks first, and keeps a backup of all but the history.

examples:
  deciban reset
  deciban reset --yes
"""

import sys
from argparse import ArgumentParser, Namespace

from deciban.cli.common import add_client_options, lesson_counts, show
from deciban.client.control import Control
from deciban.errors import DecibanError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="do not ask")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    with Control(arguments.control) as control:
        status = control.ask(b"STATUS\n")
    if not arguments.yes:
        where = " on every host of the group" if status["replication"] else ""
        question = f"Forget {lesson_counts(status['lessons'])}{where}? Type yes: "
        print(question, end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("yes", "y"):
            raise DecibanError("nothing was changed; in a script, give --yes")
    with Control(arguments.control) as control:
        reply = control.ask(b"RESET yes\n")
    show(arguments, reply, f"forgot everything\nbackup: {reply['backup']}")
    return 0
