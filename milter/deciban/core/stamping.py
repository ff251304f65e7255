"""Writes deciban's headers into a raw message, as the MTA does for the milter."""

import re
from collections.abc import Iterable

# A byte order mark, and the line that begins a message in an mbox (RFC 4155), stay in front.
_FRONT = re.compile(rb"(?:\xef\xbb\xbf)?(?:>?From (?! *:).*\n)?")
_EMPTY_LINE = re.compile(rb"(?:\A|\n)\r?\n")
_HEADER_OR_NOTHING = re.compile(rb"[!-9;-~]+[ \t]*:|\r?\n|\Z")


def start_of_body(raw: bytes) -> int | None:
    """The offset past the first empty line (RFC 5322, 2.1), if there is one."""
    empty = _EMPTY_LINE.search(raw)
    return empty.end() if empty else None


def stamped(head: bytes, headers: Iterable[tuple[str, str]], own_names: Iterable[str]) -> bytes:
    """`head`, which ends where the body starts, with `headers` on top and no other of those names.

    Every other byte stays as it is.
    """
    front = _FRONT.match(head)
    start = front.end() if front else 0
    rest = head[start:]
    newline = "\r\n" if rest[: rest.find(b"\n") + 1].endswith(b"\r\n") else "\n"
    added = "".join(f"{name}: {value}{newline}" for name, value in headers).encode()
    if not _HEADER_OR_NOTHING.match(rest):
        # All of it is body, which must not run on into the last header.
        return head[:start] + added + newline.encode() + rest
    names = "|".join(map(re.escape, own_names)).encode()
    forged = rb"(?im)^(?:%b)[ \t]*:.*+(?:\n[ \t].*+)*+\n?" % names
    return head[:start] + added + re.sub(forged, b"", rest)
