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
from deciban.client.control import Control, request_line
from deciban.errors import DecibanError, NotReadyError, StorageError, UnreachableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deciban.client.control import Reply

# Sieve kills a program after ten seconds. A lesson that arrives twice counts once.
_SECONDS_BEFORE_SPOOLING = 3


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("label", type=str.lower, choices=("spam", "ham"))
    add_paths(parser)
    parser.add_argument("--user", metavar="NAME", help="the mail user for whom this is taught")
    parser.add_argument(
        "--attached", action="store_true", help="teach the messages attached to each, not itself"
    )
    parser.add_argument(
        "--source",
        type=str.lower,
        choices=("import", "correction", "kept"),
        help="why it is taught: as part of a folder, to correct a verdict, or because it was read "
        "and kept (default: correction with --user or for mail in the history, else import)",
    )
    parser.add_argument(
        "--spool",
        metavar="DIR",
        help="while the daemon is down, keep the lesson in its spool_dir, and do not fail",
    )
    add_id(parser)
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    batch, words = Batch(arguments), ("LEARN", arguments.label)
    options = {"user": arguments.user, "source": arguments.source}
    if arguments.id is not None:
        return batch.tally(batch.send_by_name(*words, id=arguments.id, **options))
    messages = batch.messages(arguments.label)
    if arguments.attached:
        messages = _attachments(messages, batch)
    if arguments.spool:
        return batch.tally(_send_or_spool(messages, arguments, options))
    return batch.tally(batch.send(messages, *words, **options))


def _send_or_spool(
    messages: Iterable[tuple[str, bytes]], arguments: Namespace, options: dict[str, str | None]
) -> "Iterator[tuple[str, Reply]]":
    import signal

    def give_up(*_: object) -> None:
        raise UnreachableError(f"the daemon did not answer in {_SECONDS_BEFORE_SPOOLING} s")

    signal.signal(signal.SIGALRM, give_up)
    for name, raw in messages:
        line = request_line("LEARN", arguments.label, len(raw), **options)
        try:
            signal.alarm(_SECONDS_BEFORE_SPOOLING)
            try:
                with Control(arguments.control) as control:
                    reply = control.ask(line, raw)
            finally:
                signal.alarm(0)
        except (UnreachableError, StorageError, NotReadyError) as error:
            from deciban.client.spool import spool

            spool(arguments.spool, arguments.user or "", line + raw, error)
            reply = {"ok": True, "result": "spooled"}
        yield name, reply


def _attachments(reports: Iterable[tuple[str, bytes]], batch: Batch) -> Iterator[tuple[str, bytes]]:
    from deciban.core.message.attached import attached_messages

    for name, raw in reports:
        attached = attached_messages(raw)
        if not attached:
            batch.report(DecibanError(f"{name}: no message is attached; forward it as attachment"))
        yield from ((name, message) for message in attached)
