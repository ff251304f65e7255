"""A request, as the file spamd/PROTOCOL in SpamAssassin's source defines it."""

import re
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from typing import NamedTuple

from deciban.control.syntax import LARGEST_MESSAGE
from deciban.errors import UsageError

VERBS = (
    *("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS"),
    *("TELL", "PING", "SKIP"),
)
LONGEST_LINE = 4096
MOST_HEADERS = 64
PIECE_BYTES = 64 << 10

_FIRST_LINE = re.compile(r"([A-Z_]+) +SPAMC/(\d{1,3})\.(\d{1,3})", re.ASCII)
_LONGEST_USER = 256


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]
    """Names and values in lower case."""

    @property
    def user(self) -> str:
        """Exim and spamc say `nobody` for no user in particular."""
        user = self.headers.get("user", "")
        return "" if user == "nobody" else user


def read_request(stream: BufferedIOBase) -> Request:
    """Reads up to the message."""
    first = _FIRST_LINE.fullmatch(_line(stream).upper())
    if not first or first[1] not in VERBS:
        raise UsageError("the first line must be a command, like CHECK SPAMC/1.5")
    request = Request(first[1], (int(first[2]), int(first[3])), {})
    if request.verb in ("PING", "SKIP") and request.version < (1, 5):
        return request
    for _ in range(MOST_HEADERS + 1):
        if not (line := _line(stream)):
            _check(request)
            return request
        name, colon, value = line.lower().partition(":")
        if not colon:
            raise UsageError("a header must be Name: value, and an empty line must end them")
        request.headers[name.strip()] = value.strip()
    raise UsageError(f"a request has {MOST_HEADERS} headers at most")


def _line(stream: BufferedIOBase) -> str:
    line = stream.readline(LONGEST_LINE)
    if not line.endswith(b"\n"):
        raise UsageError(f"a line must end, within {LONGEST_LINE} bytes")
    return line.decode(errors="replace").strip()


def _check(request: Request) -> None:
    length = request.headers.get("content-length", "0")
    if not length.isascii() or not length.isdecimal():
        raise UsageError("Content-length must be a number of bytes")
    if int(length) > LARGEST_MESSAGE:
        raise _too_large()
    if request.headers.get("compress", "zlib") != "zlib":
        raise UsageError("the only compression is zlib")
    if len(request.user) > _LONGEST_USER or not request.user.isprintable():
        raise UsageError(f"User must be printable, and {_LONGEST_USER} characters at most")


def read_message(stream: BufferedIOBase, request: Request) -> Iterator[bytes]:
    """The message, in pieces of PIECE_BYTES at most."""
    length = request.headers.get("content-length")
    pieces = _bounded(_sent(stream, None if length is None else int(length)))
    return _bounded(_inflated(pieces)) if "compress" in request.headers else pieces


def _sent(stream: BufferedIOBase, length: int | None) -> Iterator[bytes]:
    """Without a length, the message lasts until the client has finished sending."""
    if length is None:
        yield from iter(lambda: stream.read(PIECE_BYTES), b"")
    while length:
        if not (piece := stream.read(min(length, PIECE_BYTES))):
            raise UsageError(f"{length} of the bytes in Content-length never came")
        length -= len(piece)
        yield piece


def _inflated(pieces: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    try:
        for piece in pieces:
            while not inflater.eof and (text := inflater.decompress(piece, PIECE_BYTES)):
                piece = inflater.unconsumed_tail
                yield text
    except zlib.error:
        raise UsageError("the message is not compressed with zlib") from None
    if not inflater.eof:
        raise UsageError("the compressed message is cut short")


def _bounded(pieces: Iterator[bytes]) -> Iterator[bytes]:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > LARGEST_MESSAGE:
            raise _too_large()
        yield piece


def _too_large() -> UsageError:
    return UsageError(f"the message is over the limit of {LARGEST_MESSAGE} bytes")
