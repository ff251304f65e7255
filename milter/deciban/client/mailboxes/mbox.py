"""Splits an mbox (RFC 4155). Holds one message at a time, however large the file."""

import re
from collections.abc import Iterable, Iterator

# Stricter than the standard library, which would split a lone message at each line of its text
# that begins with "From ".
_SEPARATOR = rb"\nFrom (?:.{0,400} \d\d?:\d\d.{0,80}|[ -]{0,4}\r?)\n(?=[!-9;-~]{1,200}:)"
_LONGEST_SEPARATOR = 1000


def split_mbox(blocks: Iterable[bytes], largest: int) -> Iterator[tuple[bytes | None, bool]]:
    """Each message, or None for one of more than `largest` bytes, and whether it is the last."""
    separator, unsplit, dropped = re.compile(_SEPARATOR), bytearray(), 0
    for block in blocks:
        searched = max(0, len(unsplit) - _LONGEST_SEPARATOR)
        if dropped + searched > largest:
            del unsplit[:searched]
            dropped, searched = dropped + searched, 0
        unsplit += block
        while found := separator.search(unsplit, searched):
            end = found.start() + 1
            yield bytes(unsplit[:end]) if dropped + end <= largest else None, False
            del unsplit[:end]
            searched = dropped = 0
    yield bytes(unsplit) if dropped + len(unsplit) <= largest else None, True
