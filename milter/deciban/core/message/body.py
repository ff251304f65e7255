# cython: language_level=3
"""The head and the tail of a body of any size."""

from collections import deque
from typing import Any

import cython

from deciban.core.message.lines import normalise

HEAD_BYTES = 384 * 1024
TAIL_BYTES = 128 * 1024

# The limits hold for the normalised body, which CRLF line ends make up to twice as long.
_RAW_HEAD_BYTES = 2 * HEAD_BYTES
_RAW_TAIL_BYTES = 2 * TAIL_BYTES
_LONGEST_LINE = 1000


@cython.final
@cython.cclass
class Body:
    """The tail is kept so that a huge attachment or comment hides nothing that follows it."""

    _head: list[bytes | memoryview]
    _room: cython.Py_ssize_t
    _tail: Any
    _tail_size: cython.Py_ssize_t
    _kept: bytes | None
    gap = cython.declare(cython.Py_ssize_t, visibility="readonly")
    """The offset in what is kept at which the middle was left out, or -1."""

    def __init__(self) -> None:
        self._head = []
        self._room = _RAW_HEAD_BYTES
        self._tail = None
        self._tail_size = 0
        self._kept = None
        self.gap = -1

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
