"""Makes the model anew from the surviving lessons, and returns when it is in force. Scoring and
learning go on meanwhile.

example:
  deciban rebuild
"""

from argparse import Namespace

from deciban.cli.common import add_client_options, lesson_counts, show
from deciban.client.control import Control

configure = add_client_options


def run(arguments: Namespace) -> int:
    with Control(arguments.control) as control:
        reply = control.ask(b"REBUILD\n")
    show(arguments, reply, f"rebuilt from {lesson_counts(reply['lessons'])}")
    return 0
