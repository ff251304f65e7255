# cython: language_level=3
"""Numbers and lengths in CSS (CSS Values and Units Level 4). A length is (number, unit)."""

import re
from typing import Any

from deciban.core.message.html.look import UNSURE

_NUMBER = r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d{1,2})?"
DIMENSION = re.compile(rf"({_NUMBER})([a-z%]*)", re.ASCII)
ARGUMENT = re.compile(r"[^\s,/]+")
_TERM = re.compile(r" ([+-]) ")
_SIZE_KEYWORDS = re.compile(r"auto|none|normal|stretch|math|.*-(?:content|available)")

_PIXELS_IN = {"px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "q": 0.945}
# The window is not known; these are for a desktop.
_PIXELS_IN |= {"vw": 12.8, "vh": 8, "vmin": 8, "vmax": 12.8}
_EMS_IN = {"em": 1, "ex": 0.5, "ch": 0.5}


class InvalidError(Exception):
    """A browser would drop the declaration."""


def number_of(value: str, quirks: bool = False) -> Any:
    match = DIMENSION.fullmatch(value)
    if match and match[2] in ("", "%"):
        return float(match[1]) / (100 if match[2] else 1)
    if "(" in value or value in ("normal", "none"):
        return UNSURE
    raise InvalidError


def length(value: str, quirks: bool = False) -> Any:
    if value.startswith("calc(") and value.endswith(")"):
        return _sum(value[5:-1].strip())
    match = DIMENSION.fullmatch(value)
    if match is None:
        if "(" in value or _SIZE_KEYWORDS.fullmatch(value):
            return UNSURE
        raise InvalidError
    number, unit = float(match[1]), match[2]
    if not unit and number and not quirks:
        raise InvalidError
    if not unit or not number or unit in _PIXELS_IN:
        return number * _PIXELS_IN.get(unit, 1), "px"
    if unit in _EMS_IN:
        return number * _EMS_IN[unit], "em"
    return (number, unit) if unit in ("rem", "%") else UNSURE


def _sum(expression: str) -> Any:
    """Of `calc()`, only sums in one unit."""
    pieces = ["+", *_TERM.split(expression)]
    terms: list[Any] = [
        length(term) if DIMENSION.fullmatch(term) else UNSURE for term in pieces[1::2]
    ]
    if UNSURE in terms or len({unit for _, unit in terms}) > 1:
        return UNSURE
    signs = [-1 if sign == "-" else 1 for sign in pieces[::2]]
    return sum([sign * term[0] for sign, term in zip(signs, terms, strict=True)]), terms[0][1]


def box_size(value: str, quirks: bool) -> Any:
    if value.startswith("-") and DIMENSION.fullmatch(value) and length(value, quirks)[0] != 0:
        raise InvalidError
    return length(value, quirks)
