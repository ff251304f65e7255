"""Runs one command over many messages, going on past those that fail."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from deciban.cli.common import warn
from deciban.cli.skips import Skips
from deciban.client.control import Control, error_of, request_line
from deciban.client.mailboxes import mail_files, messages_in
from deciban.errors import DecibanError, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import _MutuallyExclusiveGroup

    from deciban.client.control import Reply


def add_paths(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a message, mbox, Maildir or folder, compressed or not (default: standard input)",
    )


def add_id(parser: "ArgumentParser | _MutuallyExclusiveGroup") -> None:
    parser.add_argument(
        "--id", help="a message in `deciban history`: its queue id, or its Message-ID in <brackets>"
    )


class Batch:
    def __init__(self, arguments: Namespace) -> None:
        self._arguments = arguments
        self.expected: int | None = None
        """How many messages the progress bar expects."""
        self.exit_code = 0

    def report(self, error: DecibanError) -> None:
        warn(str(error))
        self.exit_code = 1

    def messages(self, label: str = "") -> Iterator[tuple[str, bytes]]:
        """`label` is what they will be taught as, if anything."""
        paths, skips, any_found = self._arguments.paths, Skips(), False
        if not paths and sys.stdin.isatty():
            raise UsageError("name a file or folder, or pipe a message in")
        files = mail_files(paths, skips.report, label)
        self.expected = len(files) if len(files) > 1 else None
        for message in messages_in(files, skips.report, label):
            any_found = True
            yield message
        skips.summarise()
        if not any_found:
            raise DecibanError(f"there are no messages in {', '.join(paths) or 'standard input'}")
        if skips.failed:
            self.exit_code = 1

    def send(
        self, messages: Iterable[tuple[str, bytes]], *words: str, **options: str | None
    ) -> "Iterator[tuple[str, Reply]]":
        """The name and the reply of each message that the daemon took."""
        requests = (
            (name, request_line(*words, len(raw), **options), raw) for name, raw in messages
        )
        first = list(islice(requests, 2))
        with Control(self._arguments.control) as control:
            if len(first) < 2:
                yield from ((name, control.ask(line, raw)) for name, line, raw in first)
                return
            for name, reply in self._with_progress(control.ask_all(chain(first, requests))):
                if reply["ok"]:
                    yield name, reply
                elif reply["code"] == UsageError.code or reply["code"] == DecibanError.code:
                    self.report(DecibanError(f"{name}: {reply['error']}"))
                else:
                    # A full disk, a cap or a missing right would stop all the others too.
                    raise error_of(reply | {"error": f"stopped at {name}: {reply['error']}"})

    def send_by_name(self, *words: str, **options: str | None) -> "list[tuple[str, Reply]]":
        """For a message that the daemon has already."""
        if self._arguments.paths:
            raise UsageError("name the message by its files or by an option, not both")
        with Control(self._arguments.control) as control:
            return [("-", control.ask(request_line(*words, **options)))]

    def tally(
        self, replies: "Iterable[tuple[str, Reply]]", before: str = "", after: str = ""
    ) -> int:
        """Prints how many had each result, between two texts, and returns the exit code."""
        results: Counter[str] = Counter()
        queued = False
        try:
            for name, reply in replies:
                results[reply["result"]] += 1
                queued = reply.get("queued", False)
                if self._arguments.json:
                    print(json.dumps(reply | {"path": name}))
        finally:
            if results and not self._arguments.json:
                summary = ", ".join(f"{count:,} {result}" for result, count in results.items())
                after += " (queued for the other hosts)" if queued else ""
                print(before + summary + after, flush=True)
        return self.exit_code

    def _with_progress(
        self, replies: "Iterator[tuple[str, Reply]]"
    ) -> "Iterable[tuple[str, Reply]]":
        if not sys.stderr.isatty():
            return replies
        from tqdm import tqdm

        return tqdm(replies, total=self.expected, unit=" messages", delay=1, leave=False)
