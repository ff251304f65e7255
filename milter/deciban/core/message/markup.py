# cython: boundscheck=False, wraparound=False
"""The tags of HTML source, before it is parsed: a sample, and limits on the parser's work."""

import re

import cython

MAX_TAGS = 16_000
SAMPLED_TAGS = 40
SAMPLED_TAG_CHARACTERS = 120

# The parser copies each unclosed formatting element into every later paragraph. In long HTML
# they are renamed, which makes them ordinary inline elements.
_MAX_TAGS_WITH_FORMATTING = 600
_FORMATTING = r"(?=(?i:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/>])"
_OPENING = re.compile("<" + _FORMATTING)
_CLOSING = re.compile("</" + _FORMATTING)


def count_tags(source: str) -> int:
    count: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = source.find("<")
    while at >= 0:
        count += 1
        at = source.find("<", at + 1)
    return count  # type: ignore[no-any-return]


def bounded(source: str, tags: int, sources: int) -> str:
    """Makes one of a message's `sources`, which hold `tags` in all, quick to parse."""
    if tags > MAX_TAGS:
        half = MAX_TAGS // sources // 2
        *head, rest = source.split("<", half)
        source = "<".join(head + rest.rsplit("<", half)[-half:])
    if tags > _MAX_TAGS_WITH_FORMATTING:
        source = _CLOSING.sub("</x-", _OPENING.sub("<x-", source))
    return source


def sample(source: str) -> str:
    """The first opening tags as they were written, each cut short."""
    tags: list[str] = []
    at: cython.Py_ssize_t = source.find("<")
    end: cython.Py_ssize_t
    while 0 <= at < len(source) - 1 and len(tags) < SAMPLED_TAGS:
        if source[at + 1].isalpha():
            end = source.find(">", at, at + SAMPLED_TAG_CHARACTERS)
            tags.append(source[at : end if end > 0 else at + SAMPLED_TAG_CHARACTERS])
        at = source.find("<", at + 1)
    return " ".join(tags)
