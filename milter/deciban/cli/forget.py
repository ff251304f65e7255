"""Takes lessons back at once, and deletes the stored copies. A rebuild follows by itself.

examples:
  deciban forget message.eml
  deciban forget --digest 0f3c5e7a9b1d2f4e6a8c0e2d4f6b8a1c
"""

from argparse import ArgumentParser, Namespace

from deciban.cli.batch import Batch, add_id, add_paths
from deciban.cli.common import add_client_options


def configure(parser: ArgumentParser) -> None:
    add_paths(parser)
    parser.add_argument("--user", metavar="NAME", help="the mail user for whom it was taught")
    name = parser.add_mutually_exclusive_group()
    add_id(name)
    name.add_argument("--digest", metavar="HEX", help="as `deciban lessons` shows it")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    batch, user = Batch(arguments), arguments.user
    if arguments.id is None and arguments.digest is None:
        return batch.tally(batch.send(batch.messages(), "FORGET", user=user))
    return batch.tally(
        batch.send_by_name("FORGET", id=arguments.id, digest=arguments.digest, user=user)
    )
