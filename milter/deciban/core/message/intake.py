# cython: language_level=3
"""Collects one message in bounded memory, from the milter's callbacks or from a file."""

from collections import deque
from hashlib import sha256
from typing import Any

import cython

from deciban.core.message.decoding import decode_value, unfold
from deciban.core.message.lines import (
    HEADER_BYTES,
    LOOKAHEAD,
    capped,
    normalise,
    read_headers,
    start_of_message,
    without_white_space,
)
from deciban.core.message.mime import parse_body
from deciban.core.message.parts import parts_of
from deciban.core.message.types import Message

HEAD_BYTES = 384 * 1024
TAIL_BYTES = 128 * 1024

# The limits hold for the normalised body, which CRLF line ends make up to twice as long.
_RAW_HEAD_BYTES = 2 * HEAD_BYTES
_RAW_TAIL_BYTES = 2 * TAIL_BYTES
_LONGEST_LINE = 1000

VALUES_PER_RESERVED_NAME = 4
OTHER_HEADER_BYTES = 32 * 1024

RESERVED_HEADERS = frozenset(
    """
    from sender reply-to to cc subject date message-id in-reply-to references organization
    mime-version content-type content-transfer-encoding content-disposition content-language
    user-agent x-mailer x-mimeole x-priority x-msmail-priority importance precedence
    auto-submitted errors-to disposition-notification-to thread-topic
    list-id list-post list-unsubscribe list-unsubscribe-post x-auto-response-suppress
    """.split()  # noqa: SIM905
)
"""Each has room of its own, which no flood of other headers can take."""

TRACE_HEADERS = {
    "received": 12,
    "authentication-results": 8,
    "return-path": 4,
    "delivered-to": 4,
    "x-original-to": 4,
}
"""What mail servers add, and how many of each, from the top, have room of their own."""

_ROOM = cython.declare(
    dict, dict.fromkeys(RESERVED_HEADERS, VALUES_PER_RESERVED_NAME) | TRACE_HEADERS
)

# Part of the stored format. MTAs add From, Date and Message-ID where they are missing.
_IDENTITY_HEADERS = ("subject", "to", "cc", "reply-to", "in-reply-to")
_MIME_HEADERS = ("content-type", "content-transfer-encoding", "content-disposition")

_HEADER_OVERHEAD = 64


@cython.final
@cython.cclass
class _Body:
    """The head and the tail of a body: a huge attachment or comment hides nothing behind it."""

    _head: list[bytes | memoryview]
    _room: cython.Py_ssize_t
    _tail: Any
    _tail_size: cython.Py_ssize_t
    _kept: bytes | None
    gap: cython.Py_ssize_t
    """The offset in what is kept at which the middle was left out, or -1."""

    def __init__(self) -> None:
        self._head = []
        self._room = _RAW_HEAD_BYTES
        self._tail = None
        self._tail_size = 0
        self._kept = None
        self.gap = -1

    @cython.cfunc
    def add(self, chunk: bytes | memoryview) -> None:
        if self._tail is None:
            if len(chunk) <= self._room:
                self._head.append(chunk)
                self._room -= len(chunk)
                return
            self._head.append(chunk[: self._room])
            chunk = chunk[self._room :]
            self._tail = deque()
        self._tail.append(chunk)
        self._tail_size += len(chunk)
        while self._tail_size - len(self._tail[0]) > _RAW_TAIL_BYTES:
            self._tail_size -= len(self._tail.popleft())

    @cython.cfunc
    def kept(self) -> bytes:
        """Ends the body: what is added later is ignored."""
        if self._kept is None:
            self._kept = self._cut()
            self._head, self._tail = [], None
        return self._kept

    def _cut(self) -> bytes:
        if self._tail_size <= _RAW_TAIL_BYTES:
            head = tail = normalise(*self._head, *(self._tail or ()))
            if len(head) <= HEAD_BYTES + TAIL_BYTES:
                return head
        else:
            head = normalise(*self._head)[:HEAD_BYTES]
            tail = b"".join([chunk[-_RAW_TAIL_BYTES:] for chunk in self._tail or ()])
            tail = normalise(tail[-_RAW_TAIL_BYTES:])
        head, tail = head[:HEAD_BYTES], tail[-TAIL_BYTES:]
        # Whole lines keep base64 in step across the gap.
        head = head[: head.rfind(b"\n", -_LONGEST_LINE)]
        self.gap = len(head)
        return b"\n".join([head, tail[tail.find(b"\n", 0, _LONGEST_LINE) + 1 :]])


@cython.final
@cython.cclass
class Intake:
    """Takes either `header` and `body` calls, or `feed` calls."""

    _headers: dict[str, list[bytes]]
    _other_room: cython.Py_ssize_t
    _body: _Body
    _unread: bytes
    _begun: cython.bint
    _in_body: cython.bint

    def __init__(self) -> None:
        self._headers = {}
        self._other_room = OTHER_HEADER_BYTES
        self._body = _Body()
        self._unread = b""
        self._begun = self._in_body = False

    def header(self, name: str, value: bytes) -> None:
        name = name.lower()
        value = capped(value)
        values = self._headers.get(name)
        room = _ROOM.get(name)
        if room is not None:
            if values is not None and len(values) >= room:
                return
        else:
            size: cython.Py_ssize_t = len(name) + len(value) + _HEADER_OVERHEAD
            if size > self._other_room or name.startswith("x-spam"):
                return
            self._other_room -= size
        if values is None:
            self._headers[name] = [value]
        else:
            values.append(value)

    def body(self, chunk: bytes | memoryview) -> None:
        self._body.add(chunk)

    def feed(self, chunk: bytes) -> None:
        """Takes the next bytes of a file that holds one message."""
        if self._in_body:
            self._body.add(chunk)
            return
        self._unread += chunk
        if len(self._unread) >= LOOKAHEAD:
            self._read(more=True)

    def _read(self, more: bool) -> None:
        raw = self._unread
        start = 0 if self._begun else start_of_message(raw)
        start, self._in_body = read_headers(raw, start, self.header, more)
        self._begun = True
        if self._in_body:
            self._unread = b""
            self._body.add(memoryview(raw)[start:])
        elif len(raw) - start > 2 * HEADER_BYTES:
            # The last byte tells whether the endless header's line has ended.
            self._unread = raw[start : start + HEADER_BYTES + LOOKAHEAD].rstrip(b"\n") + raw[-1:]
        else:
            self._unread = raw[start:]

    def values(self, name: str) -> list[bytes]:
        """The values of one header as they came, folded and undecoded, the topmost first."""
        if self._unread:
            self._read(more=False)
        return self._headers.get(name) or []

    def message(self, only: frozenset[str] | None = None) -> Message:
        """With `only`, leaves out the other headers: scoring need not decode what it ignores."""
        if self._unread:
            self._read(more=False)
        headers = {
            name: [decode_value(v, name) if name in RESERVED_HEADERS else unfold(v) for v in values]
            for name, values in self._headers.items()
            if only is None or name in only
        }
        mime = {name: self._headers[name][0] for name in _MIME_HEADERS if name in self._headers}
        body = self._body.kept()
        return Message(headers, parts_of(parse_body(mime, body, self._body.gap)), from_tree=True)

    def identity(self) -> bytes:
        """The same for a message in flight and for its copy in a mailbox."""
        if self._unread:
            self._read(more=False)
        digest = sha256()
        values = [self._headers.get(name) for name in _IDENTITY_HEADERS]
        lines = [without_white_space(b"".join(each)) if each else b"" for each in values]
        digest.update(b"\n".join(lines) + b"\n")
        digest.update(without_white_space(self._body.kept()))
        return digest.digest()[:16]


def take(raw: bytes) -> Intake:
    intake = Intake()
    intake.feed(raw)
    return intake
