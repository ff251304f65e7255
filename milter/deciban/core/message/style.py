# cython: language_level=3
"""The little of CSS that decides whether text can be seen."""

import re

import cython

GONE = 1
"""Hides an element with all that it holds."""
TINY = 2
INVISIBLE = 4
CLEAR = 8
"""These three are inherited, and a descendant can undo each."""

Effect = tuple[int, int]
"""The ways of hiding that a style sets, and those that it undoes."""

_DECLARATION = re.compile(
    r";\s*(display|visibility|opacity|font-size|font|color|overflow|(?:max-)?(?:height|width)"
    r"|left|top|text-indent)\s*:\s*([^;!]*)"
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_LENGTH = re.compile(r"(?:^|\s)([+-]?(?:\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}))([a-z%]*)")
_SIMPLE_SELECTOR = re.compile(r"[.#][\w-]+")
_RELATIVE_UNITS = {"em": 16.0, "ex": 8.0, "%": 0.16}
_PIXELS = {"": 1.0, "px": 1.0, "pt": 4 / 3, "rem": 16.0, **_RELATIVE_UNITS}
_READABLE_PIXELS = 3
_OFF_SCREEN_PIXELS = -999
_FAINTEST_OPACITY = 0.05


def effect_of(style: str) -> Effect:
    if "/*" in style:
        style = _COMMENT.sub("", style)
    values: dict[str, str] = dict(_DECLARATION.findall(";" + style.lower()))
    hides: cython.int = 0
    shows: cython.int = 0
    for name, value in values.items():
        value = value.rstrip()
        way: cython.int = GONE
        if name == "display":
            hidden = value == "none"
        elif name == "visibility":
            way, hidden = INVISIBLE, value in ("hidden", "collapse")
        elif name == "color":
            way, hidden = CLEAR, value == "transparent"
        elif name in ("font-size", "font"):
            way, hidden = TINY, _pixels(value) < _READABLE_PIXELS
        elif name == "opacity":
            hidden = _pixels(value) < _FAINTEST_OPACITY
        elif name == "overflow" and value == "hidden":
            sizes = ("height", "max-height", "width", "max-width")
            hidden = any([_pixels(values.get(size, "")) == 0 for size in sizes])  # noqa: C419
        elif name in ("left", "top", "text-indent"):
            hidden = _pixels(value) <= _OFF_SCREEN_PIXELS
        else:
            continue
        if hidden:
            hides |= way
        elif way != GONE or name == "display":
            shows |= way
    return hides, shows & ~hides


def _pixels(value: str) -> float:
    """What is not a length counts as a large one."""
    match = _LENGTH.search(value)
    return float(match[1]) * _PIXELS.get(match[2], 16.0) if match else 1000.0


def effects_by_selector(sheet: str) -> dict[str, Effect]:
    """The rules for a lone `.class` or `#id`. Any rule that may show one prevails over hiding."""
    effects: dict[str, Effect] = {}
    depth: cython.int = 0
    for rule in _COMMENT.sub("", sheet).split("}"):
        *conditions, selectors, style = ("{" + rule).split("{")
        if not conditions:
            depth = max(depth - 1, 0)
            continue
        depth += len(conditions) - 1
        if "." not in selectors and "#" not in selectors:
            continue
        hides, shows = effect_of(style)
        for selector in selectors.split(",") if hides or shows else ():
            certain = not depth and _SIMPLE_SELECTOR.fullmatch(selector.strip())
            for name in _SIMPLE_SELECTOR.findall(selector):
                old_hides, old_shows = effects.get(name, (0, 0))
                now_shows = old_shows | shows
                effects[name] = ((old_hides | (hides if certain else 0)) & ~now_shows, now_shows)
    return effects
