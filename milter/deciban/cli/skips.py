"""Tells the user what a batch of mail left out."""

import os
from collections import Counter

from deciban.cli.common import warn
from deciban.client.mailboxes.skipped import Marked, NotMail, Skipped, Unreadable


class Skips:
    """Names each file, and counts the marked messages, of which there may be thousands."""

    def __init__(self) -> None:
        self.failed = False
        """True if mail could not be read."""
        self._marked: Counter[str] = Counter()
        self._not_mail: dict[str, list[str]] = {}
        """By folder, since every Maildir has several indexes."""

    def report(self, skipped: Skipped) -> None:
        if isinstance(skipped, Marked):
            self._marked[skipped.reason] += 1
        elif isinstance(skipped, NotMail):
            folder, name = os.path.split(skipped.name)
            self._not_mail.setdefault(folder or ".", []).append(name)
        else:
            self.failed |= isinstance(skipped, Unreadable)
            warn(f"skipped {skipped}")

    def summarise(self) -> None:
        for folder, names in self._not_mail.items():
            warn(f"skipped in {folder}, as not mail (no mail headers): {', '.join(names)}")
        self._not_mail.clear()
        for mark, count in self._marked.items():
            warn(f"skipped {count:,} message{'s' * (count > 1)} marked as {mark}")
        self._marked.clear()
