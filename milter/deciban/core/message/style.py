# cython: boundscheck=False, wraparound=False
"""The little of CSS that decides whether text can be seen.

The effect of a style is one integer: the ways of hiding that it sets, then (shifted by 8 bits)
those that it undoes, then (by 16) those that it undoes with `!important`.
"""

import re
from functools import lru_cache

import cython
from cython.cimports.libc.string import memchr

# GONE hides an element with all that it holds. The others are inherited until they are undone.
GONE = 1
TINY = 2
INVISIBLE = 4
CLEAR_INK = 8
WHITE_INK = 16
WHITE_PAPER = 32
# Together in one style these leave no room for text, whatever its `display`.
_CLIPPED = 64
_FLAT = 128

# Those that `_ways` knows. Most declarations are of others, and are passed over unread.
_PROPERTIES = b"""
    background background-color background-image color display font font-size height left
    max-height max-width opacity overflow text-indent top visibility width
    """.split()
_READABLE_PIXELS = 3
_OFF_SCREEN_PIXELS = -999
_FAINTEST_OPACITY = 0.05
_DECLARATION_BYTES = cython.declare(cython.const[cython.int], 100)
_PIXELS_IN = {"": 1.0, "px": 1.0, "pt": 4 / 3, "%": 0.16}
_LENGTH = re.compile(r"(?:^|\s)([+-]?(?:\d+(?:\.\d*)?|\.\d+))([a-z%]*)", re.ASCII)
_WHITE = re.compile(r"white|#?(?:f[a-f]){3}|#fff|rgba?\( ?25\d, ?25\d, ?25\d(?:, ?1)?\)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)


def without_comments(css: str) -> str:
    return _COMMENT.sub("", css) if "*" in css else css


@cython.cfunc
@cython.exceptval(check=False)
def _bucket(name: cython.p_const_char, size: cython.Py_ssize_t) -> cython.uchar:
    """A hash of the property's name with which a declaration opens."""
    bucket: cython.uint = 0
    at: cython.Py_ssize_t = 0
    while at < size and (97 <= name[at] | 32 <= 122 or name[at] == 45):
        bucket = bucket * 31 + (name[at] | 32)
        at += 1
    return bucket % 251


_matters = cython.declare(cython.uchar[256])
for _name in _PROPERTIES:
    _matters[_bucket(_name, len(_name))] = True


def effect_of(style: str) -> int:
    source: bytes = without_comments(style).encode()
    text: cython.p_const_char = source
    size: cython.Py_ssize_t = len(source)
    start: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t
    effect: cython.int = 0
    later: cython.int
    ways: cython.int
    while start < size:
        found = cython.cast(cython.p_const_char, memchr(text + start, 59, size - start))
        end = found - text if found else size
        while start < end and text[start] in b" \t\r\n\f":
            start += 1
        if _matters[_bucket(text + start, end - start)]:
            later = _declared(text[start : min(end, start + _DECLARATION_BYTES)])
            ways = (later | later >> 8) & 0xFF & ~(effect >> 16)
            effect = effect & ~(ways * 0x101) | later & ways * 0x10101
        start = end + 1
    if effect & _CLIPPED and effect & _FLAT:
        effect |= GONE
    return effect & 0x3F3F3F  # type: ignore[no-any-return]


# Mail draws its declarations from a small common stock.
@lru_cache(maxsize=4096)
def _declared(declaration: bytes) -> int:
    name, _, value = declaration.decode("latin-1").lower().partition(":")
    value, important, _ = value.partition("!")
    hides, shows = _ways(name.strip(), value.strip())
    return hides | shows << 8 | (shows << 16 if important else 0)


def _ways(name: str, value: str) -> tuple[int, int]:
    """The ways of hiding that a declaration sets, and those that it undoes."""
    if value in ("", "inherit"):
        return 0, 0
    if name == "display":
        return _either(GONE, value == "none")
    if name == "visibility":
        return _either(INVISIBLE, value in ("hidden", "collapse"))
    if name in ("font-size", "font"):
        return _either(TINY, 0 <= _pixels(value) < _READABLE_PIXELS)
    if name == "color":
        ink = CLEAR_INK if value == "transparent" else WHITE_INK if _WHITE.fullmatch(value) else 0
        return ink, (CLEAR_INK | WHITE_INK) & ~ink
    if name in ("background", "background-color", "background-image"):
        blank = value in ("none", "transparent") or _WHITE.fullmatch(value)
        return 0, 0 if blank else WHITE_PAPER
    if name == "overflow":
        return _either(_CLIPPED, value == "hidden")
    if name in ("height", "max-height", "width", "max-width") and _pixels(value) == 0:
        return _FLAT, 0
    if name == "opacity" and _pixels(value) < _FAINTEST_OPACITY:
        return _CLIPPED | _FLAT, 0
    if name in ("left", "top", "text-indent") and _pixels(value) <= _OFF_SCREEN_PIXELS:
        return _CLIPPED | _FLAT, 0
    return 0, 0


def _either(way: int, hidden: bool) -> tuple[int, int]:
    return (way, 0) if hidden else (0, way)


def _pixels(value: str) -> float:
    """A unit that is not listed counts as a font's height, and what is no length as a page's."""
    match = _LENGTH.search(value)
    return float(match[1]) * _PIXELS_IN.get(match[2], 16.0) if match else 1000.0
