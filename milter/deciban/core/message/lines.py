# cython: boundscheck=False, wraparound=False
"""Passes over the lines of raw mail."""

import re
from collections.abc import Callable

import cython
from cython.cimports.libc.string import memchr, memcmp, memmove

VALUE_BYTES = 4096
LOOKAHEAD = 4096
"""How much of a file `start_of_message` needs to see."""
HEADER_BYTES = 60_000
"""No more of one header is looked at. Postfix cuts headers here too."""

_NAME_BYTES = cython.declare(cython.const[cython.int], 1000)
_FRONT = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*\n)?(?:>?From (?! *:).*\n(?=[!-9;-~]+[ \t]*:))?")


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _line_end(
    text: cython.p_const_uchar, start: cython.Py_ssize_t, size: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    found = cython.cast(cython.p_const_uchar, memchr(text + start, 10, size - start))
    return found - text if found else size


def start_of_message(raw: bytes) -> int:
    """The offset past what a file may have in front: a BOM, blank lines, an mbox "From " line."""
    front = _FRONT.match(raw, 0, LOOKAHEAD)
    return front.end() if front else 0


@cython.cfunc
@cython.exceptval(check=False)
def _colon(
    text: cython.p_const_uchar, start: cython.Py_ssize_t, size: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """The offset of the colon if a header begins at `start`, else 0."""
    size = min(size, start + _NAME_BYTES)
    at: cython.Py_ssize_t = start
    while at < size and 32 < text[at] < 127 and text[at] != 58:
        at += 1
    if at == start:
        return 0
    while at < size and text[at] in b" \t":
        at += 1
    return at if at < size and text[at] == 58 else 0


def read_headers(
    raw: bytes, start: cython.Py_ssize_t, accept: Callable[[str, bytes], object], more: bool = False
) -> tuple[int, bool]:
    """Calls `accept(name, value)` for each header. Returns an offset, and if the body is there.

    As in Postfix, the first line that is neither a header nor a continuation ends the headers.
    With `more` to come, reading stops in front of a header that may be incomplete.
    """
    text: cython.p_const_uchar = raw
    size: cython.Py_ssize_t = len(raw)
    colon: cython.Py_ssize_t
    end: cython.Py_ssize_t
    while colon := _colon(text, start, size):
        end = _line_end(text, colon, size)
        while end + 1 < size and text[end + 1] in b" \t":
            end = _line_end(text, end + 1, size)
        if more and end + 1 >= size:
            return start, False
        accept(text[start:colon].decode("ascii").rstrip(), text[colon + 1 : end])
        start = min(end + 1, size)
    if more and size - start < _NAME_BYTES:
        return start, False
    if raw.startswith((b"\n", b"\r\n"), start):
        start = _line_end(text, start, size) + 1
    return start, True


def capped(value: bytes) -> bytes:
    """A header's value cut to VALUE_BYTES, which white space cannot use up."""
    if len(value) > VALUE_BYTES:
        return b" ".join(value[:HEADER_BYTES].split(None, VALUE_BYTES))[:VALUE_BYTES].rstrip()
    return value


def normalise(*chunks: bytes | memoryview) -> bytes:
    """Joins the chunks of a body, and undoes what transport and mailboxes do to one.

    Lines end in a bare LF and no white space, and mbox's ">From " loses its quoting.
    """
    raw: bytearray = bytearray().join([*chunks, b"\n"])
    text: cython.p_uchar = raw
    size: cython.Py_ssize_t = len(raw)
    used: cython.Py_ssize_t = 0
    start: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t
    last: cython.Py_ssize_t
    first: cython.Py_ssize_t
    while start < size:
        last = end = _line_end(text, start, size)
        while last > start and text[last - 1] in b" \t\r":
            last -= 1
        first = start
        while first < last and text[first] == 62:
            first += 1
        if last - first < 5 or first == start or memcmp(text + first, b"From ", 5):
            first = start
        memmove(text + used, text + first, last - first)
        used += last - first + 1
        text[used - 1] = 10
        start = end + 1
    start = 0
    while used and text[used - 1] == 10:
        used -= 1
    while start < used and text[start] == 10:
        start += 1
    return text[start:used]  # type: ignore[no-any-return]


def without_white_space(raw: bytes) -> bytes:
    text: cython.p_const_uchar = raw
    result = bytearray(len(raw) + 1)
    out: cython.p_uchar = result
    used: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    for at in range(len(raw)):
        out[used] = text[at]
        used += text[at] > 32
    return out[:used]  # type: ignore[no-any-return]
