"""Prints the score in dB, the verdict and the name of each message. Teaches nothing.

examples:
  deciban score < message.eml
  deciban score ~/Maildir | sort -n | tail
  deciban score --to sales@example.org --json message.eml
"""

from argparse import ArgumentParser, Namespace

from deciban.cli.batch import Batch, add_paths
from deciban.cli.common import add_client_options, plain, show


def configure(parser: ArgumentParser) -> None:
    add_paths(parser)
    parser.add_argument(
        "--to", metavar="ADDRESS", help="score for this recipient, with their lessons and rules"
    )
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    batch = Batch(arguments)
    for name, reply in batch.send(batch.messages(), "SCORE", to=arguments.to):
        line = f"{reply['score_db']:z.1f} {reply['verdict']} {plain(name)}"
        show(arguments, reply | {"path": name}, line)
    return batch.exit_code
