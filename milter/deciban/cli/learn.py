"""Teaches messages as spam or ham. Teaching one again changes nothing; the other label moves it.

examples:
  deciban learn spam < message.eml
  deciban learn ham ~/Maildir archive.mbox
  deciban learn spam --id 4XkT1b0Zq2z9sWl
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator

from deciban.cli.batch import Batch, add_id, add_paths
from deciban.cli.common import add_client_options
from deciban.errors import DecibanError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("label", type=str.lower, choices=("spam", "ham"))
    add_paths(parser)
    parser.add_argument("--user", metavar="NAME", help="the mail user for whom this is taught")
    parser.add_argument(
        "--attached", action="store_true", help="teach the messages attached to each, not itself"
    )
    add_id(parser)
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    batch, words = Batch(arguments), ("LEARN", arguments.label)
    if arguments.id is not None:
        return batch.tally(batch.send_by_name(*words, id=arguments.id, user=arguments.user))
    messages = batch.messages(arguments.label)
    if arguments.attached:
        messages = _attachments(messages, batch)
    return batch.tally(batch.send(messages, *words, user=arguments.user))


def _attachments(reports: Iterable[tuple[str, bytes]], batch: Batch) -> Iterator[tuple[str, bytes]]:
    from deciban.core.message.attached import attached_messages

    for name, raw in reports:
        attached = attached_messages(raw)
        if not attached:
            batch.report(DecibanError(f"{name}: no message is attached; forward it as attachment"))
        yield from ((name, message) for message in attached)
