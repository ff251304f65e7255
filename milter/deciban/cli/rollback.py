"""Undoes the lessons of a period, a teacher or a source, or of several at once. Labels that they
overwrote come back. Keeps a backup of what it replaces, and returns when the model is rebuilt.

examples:
  deciban rollback --by sales@example.org --since 2d --dry-run
  deciban rollback --since '2027-01-31 14:00'
  deciban rollback --source reply
"""

from argparse import ArgumentParser, Namespace

from deciban.cli.common import add_client_options, show
from deciban.cli.selection import add_selection
from deciban.client.control import Control, request_line


def configure(parser: ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("--dry-run", action="store_true", help="only say what it would do")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    words = ["dry-run"] * arguments.dry_run
    with Control(arguments.control) as control:
        reply = control.ask(
            request_line(
                "ROLLBACK", *words, since=arguments.since, by=arguments.by, source=arguments.source
            )
        )
    text = (
        f"{'would undo' if arguments.dry_run else 'undid'} {reply['undone']:,} lessons: "
        f"{reply['removed']:,} messages forgotten, {reply['restored']:,} earlier labels restored"
    )
    show(arguments, reply, text + (f"\nbackup: {reply['backup']}" if reply["backup"] else ""))
    return 0
