"""Shows what a message's score is made of: each term, the content term by the part of the message,
and the strongest evidence each way. SPAM and HAM count the lessons that contain it. With --id, it
first shows the terms as they were at delivery. Teaches nothing.

examples:
  deciban explain message.eml
  deciban explain --to sales@example.org message.eml
  deciban explain --top 25 --id 4XkT1b0Zq2z9sWl
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from deciban.cli.common import add_client_options, lesson_counts, plain, show
from deciban.cli.table import local_time, table
from deciban.client.control import Control, request_line
from deciban.client.mailboxes import one_message
from deciban.errors import UsageError

_HEADS = ("dB", "SPAM", "HAM", "EVIDENCE")
_SOURCES = ("subject", "text", "links", "html", "attachments", "headers", "baseline")
# Less than this would be shown as 0.00.
_LEAST_DB = 0.005

Row = tuple[str, str, str, str]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", metavar="PATH", help="default: standard input")
    parser.add_argument("--id", help="an ID from `deciban history`, or a Message-ID")
    parser.add_argument("--to", metavar="ADDRESS", help="judge it for this recipient")
    parser.add_argument("--top", type=int, metavar="N", help="reasons each way (default: 10)")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    options = {"to": arguments.to, "top": arguments.top}
    if arguments.id is None:
        raw = one_message(arguments.path)
        line = request_line("EXPLAIN", len(raw), **options)
    elif arguments.path:
        raise UsageError("name the message by its file or by --id, not both")
    else:
        raw, line = b"", request_line("EXPLAIN", id=arguments.id, **options)
    with Control(arguments.control) as control:
        reply = control.ask(line, raw)
    show(arguments, reply, "\n".join(_paragraphs(reply)))
    return 0


def _paragraphs(reply: dict[str, Any]) -> Iterator[str]:
    if reply["delivered"]:
        yield (
            f"At delivery, {local_time(reply['delivered'])}: {reply['verdict']}, "
            f"{reply['score_db']:z.1f} dB with {reply['required_db']:z.1f} required for spam; "
            f"action {reply['action']}."
        )
        terms = ", ".join(f"{name} {db:+z.1f}" for name, db in reply["terms"].items())
        yield f"Its terms were {terms}{plain(_named(reply['rule']))}.\n"
        yield (
            "Now:" if reply["now"] else "Its tokens are no longer kept; explain its file for more."
        )
    if reply["now"]:
        yield table(_HEADS, _rows(reply), numbers=_HEADS[:3])


def _rows(reply: dict[str, Any]) -> Iterator[Row]:
    now, listed = reply["now"], reply["spam"] + reply["ham"]
    terms = now["terms"]
    yield _row(0, terms["prior"], "prior")
    yield _row(0, terms["content"], "content")
    for source in filter(now["sources"].__contains__, _SOURCES):
        yield _row(1, now["sources"][source], source)
        own = [reason for reason in listed if reason["source"] == source]
        yield from _reason_rows(2, own)
        weaker_db = now["sources"][source] - sum(reason["db"] for reason in own)
        if own and abs(weaker_db) >= _LEAST_DB:
            yield _row(2, weaker_db, "(weaker evidence; --top shows more)")
    yield _row(0, terms["sender"], "sender")
    yield from _reason_rows(1, now["sender"])
    yield _row(0, terms["personal"], "personal")
    yield _row(0, terms["rule"], "rule" + _named(now["rule"]))
    lessons = lesson_counts(reply["lessons"])
    yield _row(0, now["score_db"], f"= {now['verdict']}, by {lessons} lessons")


def _reason_rows(depth: int, reasons: list[dict[str, Any]]) -> Iterator[Row]:
    for reason in sorted(reasons, key=lambda reason: -reason["db"]):
        yield _row(depth, reason["db"], reason["text"], reason["spam"], reason["ham"])


def _row(depth: int, db: float, text: str, spam: int | None = None, ham: int | None = None) -> Row:
    counts = ("", "") if spam is None else (str(spam), str(ham))
    return f"{db:+z.2f}", *counts, "  " * depth + text


def _named(rule: str) -> str:
    return f" ({rule})" if rule else ""
