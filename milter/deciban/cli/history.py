"""Finds mail that was scored lately, newest first. Give the ID to `explain --id` to see why it
scored as it did, and to `learn --id` to correct it.

examples:
  deciban history --from supplier.example --to sales@example.org --since yesterday
  deciban history --subject invoice --verdict spam
  deciban history --action quarantine --json
"""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from deciban.cli.common import add_client_options, warn
from deciban.cli.selection import add_since, moment
from deciban.cli.table import beginning, ending, local_time, table
from deciban.client.control import Control, request_line

_FILTERS = ("from", "to", "subject", "since", "until", "verdict", "action")
_HEADS = ("TIME", "ID", "SCORE", "VERDICT", "ACTION", "FROM", "TO", "SUBJECT")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--from", metavar="SENDER", help="an address or a domain")
    parser.add_argument("--to", metavar="RECIPIENT", help="an address or a domain")
    parser.add_argument("--subject", metavar="TEXT", help="any part of it")
    add_since(parser)
    parser.add_argument("--until", metavar="TIME", type=moment, help="written like --since")
    parser.add_argument("--verdict", type=str.lower, choices=("spam", "unsure", "ham"))
    parser.add_argument("--action", type=str.lower, choices=("accept", "quarantine", "reject"))
    parser.add_argument("--limit", type=int, default=50, metavar="N", help="default: 50")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    filters = {name: getattr(arguments, name) for name in _FILTERS}
    with Control(arguments.control) as control:
        found = control.ask(request_line("HISTORY", **filters, limit=arguments.limit + 1))
    messages = found["messages"][: arguments.limit]
    if arguments.json:
        print("".join(json.dumps(message) + "\n" for message in messages), end="")
    elif messages:
        print(table(_HEADS, map(_row, messages), numbers=["SCORE"]))
    else:
        print("no such mail in the history")
    if len(found["messages"]) > len(messages):
        warn(f"there are more than these {arguments.limit}; raise --limit")
    return 0


def _row(message: dict[str, Any]) -> list[str]:
    first, *others = message["to"] or [""]
    return [
        local_time(message["time"]),
        message["ref"],
        f"{message['score_db']:z.1f}",
        message["verdict"] + (f" ({message['rule']})" if message["rule"] else ""),
        message["action"],
        ending(message["from"], 36),
        beginning(first, 30) + (f" +{len(others)}" if others else ""),
        beginning(message["subject"], 50),
    ]
