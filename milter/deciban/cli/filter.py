"""Copies a message from standard input to standard output, with deciban's headers on top. If it
cannot be scored, the message comes through unchanged, the reason goes to standard error, and the
exit code is still 0.

examples:
  deciban filter < message.eml
  deciban filter --to alice@example.org < message.eml
"""

import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from deciban.cli.common import add_control_option, warn
from deciban.client.control import Control, request_line
from deciban.core.stamping import stamped, start_of_body
from deciban.errors import UnreachableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deciban.client.control import Reply


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--to", metavar="ADDRESS", help="the recipient (default: as in Delivered-To, if any)"
    )
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=float, default=30, help="for the daemon (default: 30)"
    )
    add_control_option(parser)


def run(arguments: Namespace) -> int:
    raw = sys.stdin.buffer.read()
    end = start_of_body(raw) or len(raw)
    head, failure = raw[:end], None
    try:
        reply = _ask(arguments, raw)
        head = stamped(head, reply["headers"].items(), reply["own_headers"])
    except Exception as error:
        failure = error
    sys.stdout.buffer.writelines([head, memoryview(raw)[end:]])
    if failure and sys.stderr:
        with suppress(OSError):
            warn(f"passed on unscored: {failure}")
    return 0


def _ask(arguments: Namespace, raw: bytes) -> "Reply":
    def give_up(*_: object) -> None:
        raise UnreachableError(f"the daemon did not answer in {arguments.timeout:g} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, arguments.timeout)
    try:
        with Control(arguments.control) as control:
            return control.ask(request_line("FILTER", len(raw), to=arguments.to), raw)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
