# cython: boundscheck=False, wraparound=False
"""The tags of HTML source, before it is parsed: a sample, and limits on the parser's work."""

import re

import cython

MAX_TAGS = 16_000
SAMPLE_CHARACTERS = 1000
SAMPLED_TAG_CHARACTERS = 120

# The parser copies each unclosed formatting element into every later paragraph. In long HTML
# they are renamed, which makes them ordinary inline elements.
_MAX_TAGS_WITH_FORMATTING = 600
_FORMATTING = {
    int.from_bytes(name) for name in b"b big code em font i nobr s small strike strong tt u".split()
}
_TAG = re.compile(r"<[^<>]*>?")


def count_tags(source: str) -> int:
    count: cython.Py_ssize_t = 0
    char: cython.Py_UCS4
    for char in source:
        count += char == "<"
    return count  # type: ignore[no-any-return]


def bounded(source: str, tags: int, sources: int) -> str:
    """Makes one of a message's `sources`, which hold `tags` in all, quick to parse."""
    if tags > MAX_TAGS:
        source = _without_middle_tags(source, MAX_TAGS // sources // 2)
    return _with_formatting_renamed(source) if tags > _MAX_TAGS_WITH_FORMATTING else source


def _without_middle_tags(source: str, kept: int) -> str:
    start: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t = len(source)
    for _ in range(kept):
        start = source.find("<", start + 1)
        end = source.rfind("<", 0, end)
        if not 0 <= start < end:
            return source
    return "".join([source[:start], _TAG.sub(" ", source[start:end]), source[end:]])


def _with_formatting_renamed(source: str) -> str:
    pieces: list[str] = []
    size: cython.Py_ssize_t = len(source)
    copied: cython.Py_ssize_t = 0
    start: cython.Py_ssize_t
    at: cython.Py_ssize_t = source.find("<") + 1
    name: cython.ulonglong
    while 0 < at < size:
        start = at = at + (source[at] == "/")
        name = 0
        while at < size and at - start < 7 and 97 <= ord(source[at]) | 32 <= 122:
            name = name << 8 | ord(source[at]) | 32
            at += 1
        if name in _FORMATTING:
            pieces.append(source[copied:start])
            copied = start
        at = source.find("<", at) + 1
    pieces.append(source[copied:])
    return "x-".join(pieces)


def sample(source: str) -> str:
    """The first opening tags as they were written, each cut short."""
    tags: list[str] = []
    room: cython.Py_ssize_t = SAMPLE_CHARACTERS
    longest: cython.Py_ssize_t = SAMPLED_TAG_CHARACTERS
    at: cython.Py_ssize_t = source.find("<")
    end: cython.Py_ssize_t
    while 0 <= at < len(source) - 1 and room > 0:
        if 97 <= ord(source[at + 1]) | 32 <= 122:
            end = source.find(">", at, at + longest)
            end = end if end > 0 else at + longest
            tags.append(source[at:end])
            room -= end - at + 1
        at = source.find("<", at + 1)
    return " ".join(tags)
