"""Says that a user reads the mail to an address, so that the user's lessons, rules and thresholds
apply to it. deciban also learns this by itself; `deciban rules --aliases` lists what it knows.

examples:
  deciban alias sales@example.org ann@example.org
  deciban alias sales@example.org ann@example.org --remove
"""

from argparse import ArgumentParser, Namespace

from deciban.cli.common import add_client_options, plain, show
from deciban.client.control import Control, request_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("address", metavar="ADDRESS")
    parser.add_argument("user", metavar="USER")
    parser.add_argument("--remove", action="store_true", help="the user no longer reads it")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    address, user, words = arguments.address, arguments.user, ["remove"] * arguments.remove
    with Control(arguments.control) as control:
        reply = control.ask(request_line("ALIAS", *words, address=address, user=user))
    show(arguments, reply, plain(f"{reply['result']}: {address} is read by {user}"))
    return int(reply["result"] == "unknown")
