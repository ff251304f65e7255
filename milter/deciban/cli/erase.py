"""Erases all that is held on one user: lessons, history, rules, addresses and correspondents, on
all hosts that learn as one. Asks first, and keeps no backup.

examples:
  deciban erase ann@example.org --dry-run
  deciban erase ann@example.org --yes
"""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from deciban.cli.common import add_client_options, plain, show
from deciban.client.control import Control, request_line
from deciban.errors import DecibanError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("user", metavar="USER", help="as `deciban lessons` shows them")
    parser.add_argument("--dry-run", action="store_true", help="only say what is held")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    def ask(word: str) -> dict[str, Any]:
        with Control(arguments.control) as control:
            return control.ask(request_line("ERASE", word, user=arguments.user))

    if arguments.dry_run:
        reply = ask("dry-run")
        show(arguments, reply, f"would erase {_holdings(reply)}")
        return 0
    if not arguments.yes:
        print(f"Erase {_holdings(ask('dry-run'))}? Type yes: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("yes", "y"):
            raise DecibanError("nothing was changed; in a script, give --yes")
    reply = ask("yes")
    show(arguments, reply, f"erased {_holdings(reply)}\nearlier backups still hold the lessons")
    return 0


def _holdings(reply: dict[str, Any]) -> str:
    to = f" to {', '.join(reply['addresses'])}" if reply["addresses"] else ""
    return plain(
        f"{reply['lessons']:,} lessons, {reply['rules']:,} rules, "
        f"{reply['correspondents']:,} correspondents, "
        f"and the history of {reply['history']:,} messages{to}"
    )
