"""Shows what a message's score is made of: the prior, the strongest evidence each way, and the
remainder. The counts are the spam and ham lessons that contain each. Teaches nothing.

examples:
  deciban explain message.eml
  deciban explain --top 25 --id 4XkT1b0Zq2z9sWl
"""

from argparse import ArgumentParser, Namespace

from deciban.cli.common import add_client_options, lesson_counts, plain, show
from deciban.client.control import Control, request_line
from deciban.client.mailboxes import one_message
from deciban.errors import UsageError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", metavar="PATH", help="default: standard input")
    parser.add_argument("--top", type=int, metavar="N", help="reasons each way (default: 10)")
    parser.add_argument("--id", help="a queue id or Message-ID (needs keep_recent_hours)")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    if arguments.id is None:
        raw = one_message(arguments.path)
        line = request_line("EXPLAIN", len(raw), top=arguments.top)
    elif arguments.path:
        raise UsageError("name the message by its file or by --id, not both")
    else:
        raw, line = b"", request_line("EXPLAIN", id=arguments.id, top=arguments.top)
    with Control(arguments.control) as control:
        reply = control.ask(line, raw)

    def row(db: float, text: str, spam: object = None, ham: object = None, source: str = "") -> str:
        spam, ham = ("", "") if spam is None else (spam, ham)
        text = text if source in ("", "text", "headers") else f"{source}: {text}"
        return f"{db:+z8.2f}{spam:>8}{ham:>8}  {plain(text)}"

    lines = [
        f"{'dB':>8}{'spam':>8}{'ham':>8}",
        row(reply["prior_db"], "(prior)"),
        *(row(**reason) for reason in reply["spam"] + reply["ham"]),
        row(reply["remainder_db"], "(all other evidence)"),
        row(
            reply["score_db"], f"= {reply['verdict']}, by {lesson_counts(reply['lessons'])} lessons"
        ),
    ]
    show(arguments, reply, "\n".join(lines))
    return 0
