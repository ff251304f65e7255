"""Lists who taught what and when, newest first. WITHOUT IT is the evidence, in dB, that the other
lessons give for the message. A lesson that they contradict by 10 dB or more is marked as doubtful.

examples:
  deciban lessons --since 12h --by sales@example.org
  deciban lessons --from supplier.example --subject invoice
  deciban lessons --doubtful
  deciban lessons --teachers
"""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from deciban.cli.common import add_client_options, warn
from deciban.cli.selection import add_selection
from deciban.cli.table import beginning, ending, local_time, table
from deciban.client.control import Control, request_line

_FILTERS = ("since", "by", "source", "from", "subject")
_LESSON_HEADS = (
    *("TIME", "LABEL", "STATE", "WITHOUT IT", "TEACHER", "SOURCE", "DIGEST", "FROM", "SUBJECT"),
)
_TEACHER_HEADS = ("SPAM", "HAM", "OVERRULED", "TEACHER")


def configure(parser: ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("--from", metavar="SENDER", help="an address or a domain")
    parser.add_argument("--subject", metavar="TEXT", help="any part of it")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--doubtful", action="store_true", help="only the doubtful ones")
    view.add_argument("--teachers", action="store_true", help="totals by teacher, busiest first")
    parser.add_argument("--limit", type=int, default=50, metavar="N", help="default: 50")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    words = [word for word in ("doubtful", "teachers") if getattr(arguments, word)]
    filters = {name: getattr(arguments, name) for name in _FILTERS}
    with Control(arguments.control) as control:
        reply = control.ask(request_line("LESSONS", *words, **filters, limit=arguments.limit + 1))
    found = reply["teachers" if arguments.teachers else "lessons"]
    rows = found[: arguments.limit]
    if arguments.json:
        print("".join(json.dumps(row) + "\n" for row in rows), end="")
    elif not rows:
        print("no such lessons")
    elif arguments.teachers:
        print(table(_TEACHER_HEADS, map(_teacher_row, rows), numbers=_TEACHER_HEADS[:3]))
    else:
        print(table(_LESSON_HEADS, map(_lesson_row, rows), numbers=["WITHOUT IT"]))
    if len(found) > len(rows):
        warn(f"there are more than these {arguments.limit}; raise --limit")
    return 0


def _teacher(row: dict[str, Any]) -> str:
    return f"{row['account']} for {row['user']}" if row["user"] else str(row["account"])


def _teacher_row(total: dict[str, Any]) -> list[str]:
    return [*(f"{total[name]:,}" for name in ("spam", "ham", "overruled")), _teacher(total)]


def _lesson_row(lesson: dict[str, Any]) -> list[str]:
    marks = (name.upper() for name in ("damaged", "personal", "doubtful") if lesson[name])
    return [
        local_time(lesson["time"]),
        lesson["label"],
        next(marks, "in force" if lesson["in_force"] else "overruled"),
        f"{lesson['others_db']:+z.1f}",
        _teacher(lesson),
        lesson["source"],
        lesson["digest"],
        ending(lesson["address"] or lesson["from"], 36),
        beginning(lesson["subject"], 50),
    ]
