"""Bars a user from teaching the site. The user's lessons, old and new, then count for that user
alone. Returns when the model is rebuilt.

examples:
  deciban bar sales@example.org
  deciban bar sales@example.org --remove
"""

from argparse import ArgumentParser, Namespace

from deciban.cli.common import add_client_options, plain, show
from deciban.client.control import Control, request_line

_WORDS = {
    "added": "is barred from teaching the site",
    "already": "was barred already",
    "removed": "teaches the site again",
    "unknown": "was not barred",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("user", metavar="USER", help="as `deciban lessons` shows them")
    parser.add_argument("--remove", action="store_true", help="lift the bar")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    words = ["remove"] * arguments.remove
    with Control(arguments.control) as control:
        reply = control.ask(request_line("BAR", *words, user=arguments.user))
    show(arguments, reply, plain(f"{arguments.user} {_WORDS[reply['result']]}"))
    return int(reply["result"] == "unknown")
