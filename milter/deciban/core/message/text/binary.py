# cython: boundscheck=False, wraparound=False
"""Tells text from the bytes of a file that was only labelled as text."""

import cython

from deciban.core.message.text.repertoire import is_assigned

_SCRAP = 12
_FEWEST_CONTROLS = cython.declare(cython.const[cython.int], 8)
_WINDOW = cython.declare(cython.const[cython.int], 128)


def without_binary(text: str) -> str:
    """Leaves out the stretches that are the bytes of some file, decoded as if they were text.

    Only stretches go: a few odd bytes must not be a way to have a whole part passed over.
    """
    size: cython.Py_ssize_t = len(text)
    controls: cython.Py_ssize_t = 0
    char: cython.Py_UCS4
    for char in text:
        controls += _is_control(char)
    if controls < _FEWEST_CONTROLS:
        return text
    pieces = []
    kept_from: cython.Py_ssize_t = 0
    in_binary: cython.bint = False
    start: cython.Py_ssize_t
    end: cython.Py_ssize_t
    for start in range(0, size, _WINDOW):
        end = min(start + _WINDOW, size)
        if not _is_binary(text, max(min(start, size - _WINDOW), 0), end):
            # One window that looks like text by chance does not end a file.
            in_binary = in_binary and end < size and _is_binary(text, end, min(end + _WINDOW, size))
            in_binary = in_binary and _has_control(text, start, end)
            continue
        while start < end and not _is_control(text[start]):
            start += 1
        while end > start and not _is_control(text[end - 1]):
            end -= 1
        if not in_binary:
            pieces.append(text[kept_from:start])
        kept_from, in_binary = end, True
    if not pieces:
        return text
    # A file has a few bytes in front of its first control character, and behind its last.
    return "\n".join([piece for piece in [*pieces, text[kept_from:]] if len(piece) > _SCRAP])


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_control(char: cython.Py_UCS4) -> cython.bint:
    code: cython.uint = ord(char)
    return (code < 32) & ((code < 9) | (code > 13))


@cython.cfunc
def _has_control(text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.bint:
    while start < end and not _is_control(text[start]):
        start += 1
    return start < end


@cython.cfunc
def _is_binary(text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.bint:
    """It has control characters, and the rest leaps between ASCII and not, and is full of signs."""
    controls: cython.int = 0
    shown: cython.int = 0
    signs: cython.int = 0
    leaps: cython.int = 0
    was_ascii: cython.bint = True
    at: cython.Py_ssize_t
    char: cython.Py_UCS4
    for at in range(start, end):
        char = text[at]
        if _is_control(char):
            controls += 1
        elif not char.isspace():
            shown += 1
            signs += not char.isalnum() or (ord(char) > 0x7FF and not is_assigned(ord(char)))
            leaps += was_ascii != (ord(char) < 128)
            was_ascii = ord(char) < 128
    return controls >= 3 and 5 * signs >= shown and 4 * leaps >= shown
