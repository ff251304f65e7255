# cython: boundscheck=False, wraparound=False
"""Cuts CSS into rules and declarations, recovering from errors as CSS Syntax Level 3 says."""

import re
from typing import Any

import cython
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ

Items = list[Any]
"""Each is a statement as a string, or a rule as (prelude, items)."""

_MAX_BRACKETS = cython.declare(cython.const[cython.int], 64)
_COMMENT_OR_STRING = re.compile(r"""/\*.*?(?:\*/|\Z)|("[^"\n]*+"|'[^'\n]*+')""", re.S)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|(.))", re.S)

_is_syntax = cython.declare(cython.uchar[128])
for _char in ";{},\\\"'/()[]":
    _is_syntax[ord(_char)] = True


class TooComplexError(Exception):
    """A page is past a limit on its styles. It is read without them, so that nothing is lost."""


def parse(css: str) -> Items:
    """Takes a style sheet or the value of a `style` attribute."""
    items: Items = []
    top = items
    around: list[Items] = []
    size: cython.Py_ssize_t = len(css)
    start: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    stop: cython.Py_UCS4
    while start < size:
        while start < size and css[start] in " \t\r\n\f":
            start += 1
        at = _next_stop(css, start, False)
        while at < size and css[at] == "}" and not around:
            at = _next_stop(css, at + 1, False)
        stop = css[at] if at < size else "}"
        if stop == "{":
            around.append(items)
            inner: Items = []
            items.append((css[start:at], inner))
            items = inner
        else:
            if at > start or stop == ";":
                items.append(css[start:at])
            if stop == "}" and around:
                items = around.pop()
        start = at + 1
    return top


def split_at_commas(text: str) -> list[str]:
    pieces = []
    start: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    while start <= len(text):
        at = _next_stop(text, start, True)
        pieces.append(text[start:at].strip())
        start = at + 1
    return pieces


def without_comments(css: str, filler: str = " ") -> str:
    if "/*" not in css:
        return css
    # Nearly every comment stands in front of a rule or a declaration.
    if css.startswith("/*") and css.find("/*", 2) < 0:
        return css[css.find("*/", 2) + 2 :] if "*/" in css[2:] else ""
    return _COMMENT_OR_STRING.sub(lambda match: match[1] or filler, css)


def unescaped(css: str) -> str:
    return _ESCAPE.sub(_escaped_character, css) if "\\" in css else css


def _escaped_character(escape: re.Match[str]) -> str:
    return escape[2] or chr(min(int(escape[1], 16), 0x10FFFF))


@cython.cfunc
def _next_stop(css: str, at: cython.Py_ssize_t, comma: cython.bint) -> cython.Py_ssize_t:
    """The next of ";{}", or the next comma, that is in no string, comment or brackets."""
    size: cython.Py_ssize_t = len(css)
    closers = cython.declare(cython.uint[64])
    depth: cython.int = 0
    kind: cython.int = PyUnicode_KIND(css)
    data: cython.p_void = PyUnicode_DATA(css)
    char: cython.Py_UCS4
    while at < size:
        char = PyUnicode_READ(kind, data, at)
        if ord(char) > 127 or not _is_syntax[ord(char)]:
            at += 1
            continue
        if not depth and (char == "," if comma else char in ";{}"):
            return at
        if char == "\\":
            at += 1
        elif char in "\"'":
            at = _end_of(css, at + 1, char)
        elif char == "/":
            if at + 1 < size and css[at + 1] == "*":
                at = css.find("*/", at + 2) + 1 or size
        elif char == "(" and _opens_bare_url(css, at):
            at = _end_of(css, at + 1, ")")
        elif char in "([{":
            if depth == _MAX_BRACKETS:
                raise TooComplexError
            closers[depth] = ord(")") if char == "(" else ord(char) + 2
            depth += 1
        elif depth and ord(char) == closers[depth - 1]:
            depth -= 1
        at += 1
    return size


@cython.cfunc
def _end_of(css: str, at: cython.Py_ssize_t, closer: cython.Py_UCS4) -> cython.Py_ssize_t:
    """A line end also ends a string, but not an address."""
    while at < len(css) and css[at] != closer and (closer == ")" or css[at] not in "\n\r\f"):
        at += 2 if css[at] == "\\" else 1
    return at


@cython.cfunc
def _opens_bare_url(css: str, at: cython.Py_ssize_t) -> cython.bint:
    if at < 3 or css[at - 1] not in "lL" or css[at - 3 : at].lower() != "url":
        return False
    at += 1
    while at < len(css) and css[at] in " \t\r\n\f":
        at += 1
    return at < len(css) and css[at] not in "\"'"
