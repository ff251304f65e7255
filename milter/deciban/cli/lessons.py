"""Lists who taught what and when, newest first, with the dB that the other lessons give each.
A lesson that they contradict by 10 dB or more is marked as doubtful.

examples:
  deciban lessons --since 12h --by sales@example.org
  deciban lessons --doubtful
"""

from argparse import ArgumentParser, Namespace
from datetime import datetime

from deciban.cli.common import add_client_options, plain, show, warn
from deciban.cli.selection import add_selection
from deciban.client.control import Control, request_line


def configure(parser: ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("--doubtful", action="store_true", help="only the doubtful ones")
    parser.add_argument("--limit", type=int, default=50, metavar="N", help="default: 50")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    words = ["doubtful"] * arguments.doubtful
    line = request_line(
        "LESSONS", *words, since=arguments.since, by=arguments.by, limit=arguments.limit + 1
    )
    with Control(arguments.control) as control:
        lessons = control.ask(line)["lessons"]
    for lesson in lessons[: arguments.limit]:
        taught = datetime.fromisoformat(lesson["time"]).astimezone()
        teacher = lesson["account"] + (f" for {lesson['user']}" if lesson["user"] else "")
        mark = "  DOUBTFUL" if lesson["doubtful"] else "" if lesson["in_force"] else "  overruled"
        first = (
            f"{taught:%Y-%m-%d %H:%M:%S}  {lesson['label']:4}  {lesson['others_db']:+z6.1f} dB  "
            f"{lesson['digest']}  {teacher}{mark}"
        )
        second = f"    {lesson['from'][:40]}  {lesson['subject'][:54]}"
        show(arguments, lesson, f"{plain(first)}\n{plain(second)}")
    if len(lessons) > arguments.limit:
        warn(f"there are more than these {arguments.limit}; raise --limit")
    elif not lessons and not arguments.json:
        print("no such lessons")
    return 0
