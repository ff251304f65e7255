"""Tells the user what a batch of mail left out."""

from collections import Counter

from deciban.cli.common import warn
from deciban.client.mailboxes.skipped import Marked, Skipped, Unreadable


class Skips:
    """Names each file at once, and counts the marked messages, of which there may be thousands."""

    def __init__(self) -> None:
        self.failed = False
        """True if mail could not be read."""
        self._marked: Counter[str] = Counter()

    def report(self, skipped: Skipped) -> None:
        if isinstance(skipped, Marked):
            self._marked[skipped.reason] += 1
        else:
            self.failed |= isinstance(skipped, Unreadable)
            warn(f"skipped {skipped}")

    def summarise(self) -> None:
        for mark, count in self._marked.items():
            warn(f"skipped {count:,} message{'s' * (count > 1)} marked as {mark}")
        self._marked.clear()
