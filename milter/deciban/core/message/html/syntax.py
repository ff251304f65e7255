# cython: boundscheck=False, wraparound=False
"""Cuts CSS into rules and declarations, recovering from errors as CSS Syntax Level 3 says."""

import re
from collections.abc import Iterable
from typing import Any

import cython
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ

Items = list[Any]
"""Each is a statement as a string, or a rule as (prelude, body)."""

_MAX_BRACKETS = cython.declare(cython.const[cython.int], 64)
_COMMENT_OR_STRING = re.compile(r"""/\*.*?(?:\*/|\Z)|("[^"\n]*+"|'[^'\n]*+')""", re.S)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|(.))", re.S)

_is_syntax = cython.declare(cython.uchar[128])
for _char in ";{},\\\"'/()[]":
    _is_syntax[ord(_char)] = True


class TooComplexError(Exception):
    """A page is past a limit on its styles. It is read without them, so that nothing is lost."""


def parse(css: str) -> Items:
    """The top level of a style sheet, or of the body of a rule."""
    items: Items = []
    size: cython.Py_ssize_t = len(css)
    start: cython.Py_ssize_t = _after_space(css, 0)
    at: cython.Py_ssize_t
    end: cython.Py_ssize_t
    while start < size:
        end = at = _end_of_statement(css, start)
        if at < size and css[at] == "{":
            end = _end_of_body(css, at + 1)
            items.append((css[start:at], css[at + 1 : end]))
        else:
            items.append(css[start:at])
        start = _after_space(css, end + 1)
    return items


@cython.final
@cython.cclass
class PropertyFilter:
    """Picks the declarations of some properties, and of custom ones. A few others slip through."""

    _wanted = cython.declare(cython.uchar[4096])
    """By a hash of the name."""

    def __init__(self, names: Iterable[str]) -> None:
        for name in names:
            if (hashed := _hash_of_name(name + ":", 0)) >= 0:
                self._wanted[hashed] = True

    def declarations(self, css: str) -> list[str]:
        """Takes the body of a rule, or the value of a `style` attribute."""
        picked: list[str] = []
        size: cython.Py_ssize_t = len(css)
        start: cython.Py_ssize_t = _after_space(css, 0)
        end: cython.Py_ssize_t
        name: cython.int
        while start < size:
            end = _end_of_statement(css, start)
            if end < size and css[end] == "{":
                end = _end_of_body(css, end + 1)
            elif end > start:
                name = _hash_of_name(css, start)
                if name < 0 or self._wanted[name]:
                    picked.append(css[start:end])
            start = _after_space(css, end + 1)
        return picked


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
@cython.inline
def _after_space(css: str, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    while at < len(css) and _char_at(css, at) in " \t\r\n\f":
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _char_at(css: str, at: cython.Py_ssize_t) -> cython.Py_UCS4:
    return PyUnicode_READ(PyUnicode_KIND(css), PyUnicode_DATA(css), at)


@cython.cfunc
def _hash_of_name(css: str, start: cython.Py_ssize_t) -> cython.int:
    """Twelve bits; or -1 for a custom property, and for a name that is not written plainly."""
    hashed: cython.uint = 0
    at: cython.Py_ssize_t
    code: cython.uint
    for at in range(start, len(css)):
        code = ord(_char_at(css, at))
        if code == ord(":"):
            return hashed >> 20
        if (code | 32) - ord("a") >= cython.cast(cython.uint, 26) and (
            code != ord("-") or at == start + 1
        ):
            break
        hashed = (hashed + (code | 32)) * cython.cast(cython.uint, 0x9E3779B1)
    return -1


@cython.cfunc
def _end_of_statement(css: str, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """The next ";" or "{". A "}" that closes nothing is part of the statement."""
    at = _next_stop(css, at, False)
    while at < len(css) and css[at] == "}":
        at = _next_stop(css, at + 1, False)
    return at


@cython.cfunc
def _end_of_body(css: str, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """The "}" that closes the rule, or else the end of the text."""
    depth: cython.Py_ssize_t = 1
    while (at := _next_stop(css, at, False)) < len(css):
        depth += (_char_at(css, at) == "{") - (_char_at(css, at) == "}")
        if not depth:
            break
        at += 1
    return at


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
