"""Sends a message through the milter socket as an MTA would, from an outside client, and prints
the headers that come back. Fails if there is no score. Nothing is delivered or taught.

examples:
  deciban probe message.eml
  deciban probe --health --milter inet:127.0.0.1:8894
"""

from argparse import ArgumentParser, Namespace

from deciban.addresses import HEALTH_QUEUE_ID, milter_address
from deciban.cli.common import add_client_options, plain, show
from deciban.client.control import Control
from deciban.client.mailboxes import one_message
from deciban.client.mta import present_message
from deciban.errors import DecibanError

_HEALTH_MESSAGE = b"Subject: Health check\n\nIs mail being scored?\n"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", metavar="PATH", help="default: standard input")
    parser.add_argument(
        "--milter",
        metavar="ADDRESS",
        help="unix:PATH or inet:HOST:PORT (default: as the daemon says on the control socket)",
    )
    parser.add_argument(
        "--health", action="store_true", help="send a built-in message that is not counted"
    )
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    address = milter_address(arguments.milter or _daemons_milter(arguments.control))
    if arguments.health:
        answer = present_message(address, _HEALTH_MESSAGE, HEALTH_QUEUE_ID)
    else:
        answer = present_message(address, one_message(arguments.path))
    if answer.action == "tempfail":
        raise DecibanError(f"the milter defers mail: {plain(answer.reply)}")
    if not answer.added:
        raise DecibanError("the milter gave no score; its log says why")
    lines = [plain(f"{name}: {value}") for name, value in answer.added]
    if answer.action != "accept":
        lines.append(plain(f"({answer.action}) {answer.reply}"))
    removed = [name for name, _ in answer.removed]
    reply = {"ok": True, "action": answer.action, "headers": dict(answer.added), "removed": removed}
    show(arguments, reply, "\n".join(lines))
    return 0


def _daemons_milter(control_path: str) -> str:
    with Control(control_path) as control:
        return str(control.ask(b"STATUS\n")["milter"])
