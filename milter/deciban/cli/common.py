"""The options and the output that the client commands share."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace

from deciban.addresses import DEFAULT_CONTROL


def add_control_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--control",
        metavar="PATH",
        default=os.environ.get("DECIBAN_CONTROL") or DEFAULT_CONTROL,
        help=f"the daemon's control socket (default: $DECIBAN_CONTROL, else {DEFAULT_CONTROL})",
    )


def add_client_options(parser: ArgumentParser) -> None:
    add_control_option(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, one object a line")


def plain(text: str) -> str:
    """Text from mail or a file's name, without what a terminal would act on."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def show(arguments: Namespace, reply: object, text: str) -> None:
    print(json.dumps(reply) if arguments.json else text)


def warn(text: str) -> None:
    print(f"deciban: {plain(text)}", file=sys.stderr)


def lesson_counts(counts: dict[str, int]) -> str:
    return f"{counts['spam']:,} spam and {counts['ham']:,} ham"
