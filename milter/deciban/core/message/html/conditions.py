"""On which devices an @media or @supports condition holds (Media Queries Level 4).

Text counts as shown if any of the devices shows it. A set of devices is a mask of bits.
"""

import operator
import re
from functools import lru_cache

from deciban.core.message.html.blocks import block_of
from deciban.core.message.html.syntax import split_at_commas

# A desktop, a reading pane, a phone, and a phone in dark mode.
_WIDTHS = (1280, 700, 375, 375)
_HEIGHTS = (800, 800, 667, 667)
_PHONES, _DARK = 0b1100, 0b1000
DEVICES = len(_WIDTHS)
ALL = (1 << DEVICES) - 1

Truth = tuple[int, int]
"""The devices on which a condition surely holds, and those on which it may."""
ALWAYS, NEVER, UNKNOWN = (ALL, ALL), (0, 0), (0, ALL)

MAX_CHARACTERS = 300
_MEASURES: dict[str, tuple[float, ...]] = {
    **dict.fromkeys(("width", "device-width"), _WIDTHS),
    **dict.fromkeys(("height", "device-height"), _HEIGHTS),
    **dict.fromkeys(("resolution", "device-pixel-ratio"), (1, 1, 2, 2)),
    "color": (8,) * DEVICES,
    "monochrome": (0,) * DEVICES,
}
_STATES = {
    "prefers-color-scheme": {"dark": _DARK, "light": ALL & ~_DARK},
    "orientation": {"landscape": 0b0001, "portrait": 0b1110},
    "hover": {"none": _PHONES, "hover": ALL & ~_PHONES},
    "pointer": {"coarse": _PHONES, "fine": ALL & ~_PHONES},
}
_UNITS = {"": 1, "px": 1, "em": 16, "rem": 16, "pt": 4 / 3, "dppx": 1, "x": 1, "dpi": 1 / 96}
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
}
_TOKEN = re.compile(r"\([^()]*\)|[()]|[^\s()]+")
_COMPARISON = re.compile(r"\s*([<>]=?|=)\s*")
_QUANTITY = re.compile(r"(\d+(?:\.\d+)?|\.\d+)([a-z]*)", re.ASCII)


@lru_cache(maxsize=1024)
def holds(condition: str, supports: bool = False) -> Truth:
    """Callers cut the condition to MAX_CHARACTERS, which keeps the cache small."""
    if len(condition) >= MAX_CHARACTERS:
        return UNKNOWN
    if not condition.strip():
        return ALWAYS
    sure = possible = 0
    for query in split_at_commas(condition.lower()):
        tokens = _TOKEN.findall(query.removeprefix("only "))[::-1]
        truth = _condition(tokens, supports)
        truth = UNKNOWN if tokens else truth
        sure, possible = sure | truth[0], possible | truth[1]
    return sure, possible


def _condition(tokens: list[str], supports: bool) -> Truth:
    """Takes its tokens from the end of the list."""
    if tokens[-1:] == ["not"]:
        tokens.pop()
        sure, possible = _condition(tokens, supports)
        return ALL & ~possible, ALL & ~sure
    truth = _operand(tokens, supports)
    while tokens[-1:] in (["and"], ["or"]):
        joint, other = tokens.pop(), _operand(tokens, supports)
        join = operator.and_ if joint == "and" else operator.or_
        truth = join(truth[0], other[0]), join(truth[1], other[1])
    return truth


def _operand(tokens: list[str], supports: bool) -> Truth:
    token = tokens.pop() if tokens else ""
    if token == "(":
        truth = _condition(tokens, supports)
        return truth if tokens and tokens.pop() == ")" else UNKNOWN
    if not token.startswith("("):
        return UNKNOWN if supports else ALWAYS if token in ("all", "screen") else NEVER
    if supports:
        return ALWAYS if block_of([token[1:-1]])[0] else UNKNOWN
    return _feature(token[1:-1].strip().removeprefix("-webkit-"))


def _feature(test: str) -> Truth:
    name, colon, value = (piece.strip() for piece in test.partition(":"))
    if value in _STATES.get(name, ()):
        return _STATES[name][value], _STATES[name][value]
    if colon:
        comparison = {"min-": ">=", "max-": "<="}.get(name[:4], "=")
        test = f"{name if comparison == '=' else name[4:]}{comparison}{value}"
    pieces = _COMPARISON.split(test + ">0" if test in _MEASURES else test)
    operands = [_measure(piece) for piece in pieces[::2]]
    if len(operands) < 2 or () in operands or _MEASURES.keys().isdisjoint(pieces):
        return UNKNOWN
    devices = ALL
    for at, comparison in enumerate(pieces[1::2]):
        for device in range(DEVICES):
            if not _COMPARISONS[comparison](operands[at][device], operands[at + 1][device]):
                devices &= ~(1 << device)
    return devices, devices


def _measure(text: str) -> tuple[float, ...]:
    """On each device; empty if it is not known."""
    match = _QUANTITY.fullmatch(text)
    if match and match[2] in _UNITS and (match[2] or float(match[1]) < 10):
        return (float(match[1]) * _UNITS[match[2]],) * DEVICES
    return _MEASURES.get(text, ())
