# cython: boundscheck=False
"""What a selector needs of a page, and how it ranks. turbohtml does the matching."""

import re
from functools import lru_cache
from typing import Any

import cython
from turbohtml.convert import SelectorSyntaxError, css_specificity

from deciban.core.message.html.syntax import TooComplexError, split_at_commas

MAX_SELECTOR_CHARACTERS = 500

_PSEUDO_ELEMENT = re.compile(r"::?(before|after|first-line|first-letter)$|::[\w-]+.*", re.I | re.S)
_UNVISITED_LINK = re.compile(r":(?:any-)?link\b", re.I)
_SEARCHES = re.compile(r"~(?!=)|:has|:nth|-of-type", re.I)


def nested(parent: str, prelude: str) -> str:
    """CSS Nesting: "&" stands for the rule around, and is implied in front."""
    selectors = [each if "&" in each else f"& {each}" for each in split_at_commas(prelude)]
    return ",".join(selectors).replace("&", f":is({parent})")


def subject_of(selector: str, needed: list[str]) -> str:
    """An "#id", ".class" or "tag" that every match has, in lower case; else the empty string.

    Adds to `needed` each class, id and "[attribute" without which nothing matches.
    """
    if "\\" in selector:
        return ""
    selector = selector.lower()
    subject = ""
    size: cython.Py_ssize_t = len(selector)
    at: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t
    depth: cython.int = 0
    char: cython.Py_UCS4
    while at < size:
        char = selector[at]
        end = at + 1
        if char in "\"'":
            end = selector.find(char, end) + 1 or size
        elif not depth and (char in ".#:[" or _is_in_name(char)):
            while end < size and _is_in_name(selector[end]):
                end += 1
            if char != ":":
                name = selector[at:end]
                if char in ".#[":
                    needed.append(name)
                subject = subject if char == "[" else name
        elif not depth and char in " \t\r\n\f>+~|":
            subject = ""
        depth += (char in "([") - (char in ")]")
        at = end
    return subject


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_in_name(char: cython.Py_UCS4) -> cython.bint:
    return "a" <= char <= "z" or "0" <= char <= "9" or char in "-_" or ord(char) > 127


def selectors_of(prelude: str) -> tuple[tuple[Any, ...], bool]:
    """The selectors of a rule, and whether it is in doubt that a browser obeys the rule.

    Each is (text, specificity, pseudo-element, how far matching may search). One with no text
    matches all that it is filed under: it is not understood.
    """
    return (_read if len(prelude) > MAX_SELECTOR_CHARACTERS else _known)(prelude)


def _read(prelude: str) -> tuple[tuple[Any, ...], bool]:
    selectors = []
    doubtful = False
    for selector in split_at_commas(prelude):
        pseudo: str | None = ""
        if found := _PSEUDO_ELEMENT.search(selector):
            selector = selector[: found.start()]
            selector += "*" if selector[-1:] in " >+~" else ""
            pseudo = found[1] and found[1].lower()
            if pseudo not in ("before", "after"):
                doubtful, pseudo = True, pseudo and ""
        selector = _UNVISITED_LINK.sub("[href]", selector)
        try:
            if len(selector) > MAX_SELECTOR_CHARACTERS or ":scope" in selector.lower():
                raise TooComplexError
            specificity = int.from_bytes([min(n, 255) for n in css_specificity(selector)[0]])
        except (SelectorSyntaxError, RecursionError):
            # If it names nothing, it is far likelier a typing error than a rule for everything.
            pseudo = pseudo if subject_of(selector, []) else None
            selector, specificity, doubtful = "", 0, True
        reach = 3 if _SEARCHES.search(selector) else min(selector.count("(") + (" " in selector), 2)
        selectors.append((selector, specificity, pseudo, reach))
    return tuple(selectors), doubtful


_known = lru_cache(maxsize=2048)(_read)
