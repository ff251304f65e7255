# cython: boundscheck=False, wraparound=False
"""A sample of a page's markup, which tells of the program that wrote it."""

import cython

from deciban.core.message.text import clean

_SAMPLE_CHARACTERS = cython.declare(cython.const[cython.int], 1000)
_SAMPLED_TAG_CHARACTERS = cython.declare(cython.const[cython.int], 120)


def markup_of(source: str) -> str:
    """The first opening tags as they were written, each cut short."""
    tags: list[str] = []
    room: cython.Py_ssize_t = _SAMPLE_CHARACTERS
    at: cython.Py_ssize_t = source.find("<")
    end: cython.Py_ssize_t
    while 0 <= at < len(source) - 1 and room > 0:
        if 97 <= ord(source[at + 1]) | 32 <= 122:
            end = source.find(">", at, at + _SAMPLED_TAG_CHARACTERS)
            end = end if end > 0 else at + _SAMPLED_TAG_CHARACTERS
            tags.append(source[at:end])
            room -= end - at + 1
        at = source.find("<", at + 1)
    return clean(" ".join(tags))
