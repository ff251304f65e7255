# cython: language_level=3
"""The real target inside a link that a redirector or a security gateway has wrapped."""

import binascii
import re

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
_ESCAPE = re.compile(r"%([2-7][0-9a-f])", re.I)
_LINK_IN_TEXT = re.compile(r"https?://[^\s<>\"]+")
_FROM_URL_SAFE = str.maketrans("-_", "+/")


def with_targets(links: list[str]) -> list[str]:
    """Each target, followed by its wrappers: anybody can make a link that only looks wrapped."""
    found: list[str] = []
    link: str
    for link in links:
        if link.find("http", 8) < 0 and "aHR0c" not in link and "HTTP" not in link:
            found.append(link[:LINK_CHARACTERS])
        else:
            found += _unwrapped(link)
    return found


def text_with_targets(text: str) -> str:
    """The same for the links that are written out in a text."""
    if "%2" not in text and "-3A__" not in text and "aHR0c" not in text:
        return text
    return _LINK_IN_TEXT.sub(_spelled_out, text, _MAX_WRAPPED_IN_TEXT)


def _spelled_out(link: re.Match[str]) -> str:
    return " ".join(_unwrapped(link[0]))


def _unwrapped(link: str) -> list[str]:
    wrappers: list[str] = []
    while len(wrappers) < _MAX_WRAPPERS and (found := _TARGET.search(link, 8)):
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
    return [link[:LINK_CHARACTERS], *reversed(wrappers)]


def _unescaped(text: str) -> str:
    """Only ASCII: an address needs no more, and `urllib` takes ten times as long."""
    return _ESCAPE.sub(_character, text)


def _character(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16))
