"""What `allow` and `block` share."""

from argparse import ArgumentParser, Namespace

from deciban.cli.common import add_client_options, plain, show, warn
from deciban.client.control import Control, request_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sender", metavar="SENDER", help="an address, or a domain and those below")
    parser.add_argument(
        "--for",
        dest="scope",
        metavar="USER|DOMAIN",
        help="the recipients for whom the rule holds (default: the whole site)",
    )
    parser.add_argument("--remove", action="store_true", help="take the rule away")
    add_client_options(parser)


def send(verb: str, arguments: Namespace) -> int:
    options = {"sender": arguments.sender, "for": arguments.scope}
    with Control(arguments.control) as control:
        reply = control.ask(request_line(verb, *["remove"] * arguments.remove, **options))
    if reply["result"] == "unknown" and not arguments.json:
        warn(f"there is no rule to {reply['rule']}; `deciban rules` lists them")
        return 1
    show(arguments, reply, plain(f"{reply['result']}: {reply['rule']}"))
    if reply["warning"]:
        warn(reply["warning"])
    return int(reply["result"] == "unknown")
