# cython: language_level=3
"""The real target inside a link that a redirector or a security gateway has wrapped."""

import binascii
import re
from typing import Any

import cython
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ

_MAX_WRAPPERS = 4
_MAX_WRAPPED_IN_TEXT = 200
LINK_CHARACTERS = 500

# A wrapper holds its target plain, percent-encoded once or more, with "-" for "%", or in base64.
_TARGET = re.compile(
    r"(?P<plain>https?:/{1,2}[^&\s]+)"
    r"|(?P<percent>https?(?::|%(?:25)*3a)(?://|%(?:25)*2f)[^&\s]+)"
    r"|(?P<dashed>https?-3a__[^&\s]+)"
    r"|(?P<base64>(?-i:aHR0c[DH])[\w+-]{10,})",
    re.I | re.ASCII,
)
_ESCAPES = {format(code, case): chr(code) for code in range(32, 127) for case in "xX"}
_LINK_IN_TEXT = re.compile(r"https?://[^\s<>\"]+")
_FROM_URL_SAFE = str.maketrans("-_", "+/")


def with_targets(links: list[str]) -> list[str]:
    """Each target, followed by its wrappers: anybody can make a link that only looks wrapped."""
    found: list[str] = []
    link: str
    for link in links:
        found += _unwrapped(link)
    return found


def text_with_targets(text: str) -> str:
    """The same for the links that are written out in a text."""
    if "/" not in text or not ("%2" in text or "-3A__" in text or "aHR0c" in text):
        return text
    return _LINK_IN_TEXT.sub(_spelled_out, text, _MAX_WRAPPED_IN_TEXT)


def _spelled_out(link: re.Match[str]) -> str:
    return " ".join(_unwrapped(link[0]))


@cython.cfunc
def _unwrapped(link: str) -> list[str]:
    wrappers: list[str] = []
    while len(wrappers) < _MAX_WRAPPERS and (found := _find_target(link)):
        target = found[0]
        if found.lastgroup == "base64":
            digits = target[: len(target) - (len(target) % 4 == 1)].translate(_FROM_URL_SAFE)
            target = binascii.a2b_base64(digits + "==").decode("ascii", "ignore")
            if not target.isprintable() or "://" not in target:
                break
        elif found.lastgroup == "dashed":
            target = _unescaped(target.replace("-", "%").replace("_", "/"))
        elif found.lastgroup == "percent":
            target = _unescaped(target)
            for _ in range(_MAX_WRAPPERS):
                target = _unescaped(target) if "%" in target[:8] else target
        else:
            target = target.partition("__;")[0]
        wrappers.append(link[: min(found.start(), LINK_CHARACTERS)])
        link = target
    wrappers.append(link[:LINK_CHARACTERS])
    wrappers.reverse()
    return wrappers


@cython.cfunc
def _find_target(link: str) -> Any:
    """Links are long and many, so the pattern is tried only where "http" or "aHR0" stands."""
    kind: cython.int = PyUnicode_KIND(link)
    data: cython.p_void = PyUnicode_DATA(link)
    last: cython.uint = 0
    at: cython.Py_ssize_t
    for at in range(8, len(link)):
        last = last << 8 | ord(PyUnicode_READ(kind, data, at)) & 0xFF | 32
        if last in (0x68747470, 0x61687230) and (found := _TARGET.match(link, at - 3)):
            return found
    return None


def _unescaped(text: str) -> str:
    """Only ASCII: an address needs no more, and `urllib` takes ten times as long."""
    pieces: list[str] = text.split("%")
    return pieces[0] + "".join(
        [_ESCAPES.get(piece[:2], "%" + piece[:2]) + piece[2:] for piece in pieces[1:]]
    )
