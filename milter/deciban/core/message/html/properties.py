# cython: language_level=3
"""The CSS properties that decide whether text can be seen, and in what order.

A declaration sets fields of `look.Style`. One that a browser would drop sets nothing, so that an
earlier one still holds.
"""

import colorsys
import re
from collections.abc import Callable
from typing import Any

import webcolors

from deciban.core.message.html.look import UNSURE, setting
from deciban.core.message.html.syntax import Items, unescaped, without_comments

Block = tuple[bytes, dict[str, str] | None, Items | None]
"""What a rule or a `style` attribute declares: its packed settings, the custom properties that it
defines, and its declarations as written if one of them uses `var()`."""

_CACHED_CHARACTERS = 200
_CACHED_DECLARATIONS = 10_000
_NUMBER = r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d{1,2})?"
_DIMENSION = re.compile(rf"({_NUMBER})([a-z%]*)", re.ASCII)
_WORD = re.compile(r"""(?:[^\s(,/"']++|"[^"]*+"|'[^']*+'|\((?:[^()]++|\([^()]*+\))*+\))++|[/(]""")
_IMPORTANT = re.compile(r"!\s*important\s*$", re.I)
_STRING = re.compile(r""""((?:[^"\\]|\\.)*+)"?|'((?:[^'\\]|\\.)*+)'?""", re.S)
_HEX = re.compile(r"[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8}")
_ARGUMENT = re.compile(r"[^\s,/]+")
_TERM = re.compile(r" ([+-]) ")

_PIXELS_IN = {"px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "q": 0.945}
# The window is not known; these are for a desktop.
_PIXELS_IN |= {"vw": 12.8, "vh": 8, "vmin": 8, "vmax": 12.8}
_EMS_IN = {"em": 1, "ex": 0.5, "ch": 0.5}
_FONT_SIZES = {"smaller": (0.83, "em"), "larger": (1.2, "em")} | {
    name: (float(pixels), "px")
    for name, pixels in zip(
        ("xx-small", "x-small", "small", "medium", "large", "x-large", "xx-large", "xxx-large"),
        (9, 10, 13, 16, 18, 24, 32, 48),
        strict=True,
    )
}
_SIZE_KEYWORDS = re.compile(r"auto|none|normal|stretch|math|.*-(?:content|available)")
_SYSTEM_COLOUR = re.compile(
    r"-.*|.*text|(?:button|threed|window|canvas|field|highlight|menu|mark|active|inactive|info"
    r"|accent|selected|scroll|appworkspace|background).*"
)
_NAMED_COLOURS = {
    name: (*map(float, webcolors.name_to_rgb(name)), 1.0) for name in webcolors.names()
} | {"transparent": (0.0, 0.0, 0.0, 0.0), "rebeccapurple": (102.0, 51.0, 153.0, 1.0)}
_DISPLAYS = {
    **{name: name for name in ("none", "inline", "inline-block", "contents", "flex")},
    **dict.fromkeys(("block", "flow", "flow-root", "list-item", "table-caption"), "block"),
    **dict.fromkeys(("inline-flex", "grid", "inline-grid", "-webkit-flex", "-webkit-box"), "flex"),
    **dict.fromkeys(("table", "inline-table"), "table"),
    **dict.fromkeys(("table-row", "table-row-group"), "row"),
    **dict.fromkeys(("table-header-group", "table-footer-group"), "row"),
    **dict.fromkeys(("table-column", "table-column-group"), "none"),
    **dict.fromkeys(("ruby", "ruby-text", "math", "-webkit-inline-flex"), "inline"),
    **dict.fromkeys(("-webkit-inline-box", "-moz-box"), "inline"),
    "table-cell": "cell",
}


class _InvalidError(Exception):
    """A browser would drop the declaration."""


def block_of(items: Items, quirks: bool = False, unsure: bool = False) -> Block:
    """`unsure` is for a rule that may or may not apply."""
    settings: list[bytes] = []
    variables = unresolved = None
    known: dict[str, Any] = _known_in_quirks if quirks else _known
    declared: tuple[Any, ...]
    for item in items:
        if type(item) is not str:
            continue
        declared = known.get(item)  # type: ignore[assignment]
        if declared is None:
            declared = _declared(item, quirks)
            if len(item) <= _CACHED_CHARACTERS:
                if len(known) >= _CACHED_DECLARATIONS:
                    known.clear()
                known[item] = declared
        if not declared:
            continue
        if type(declared[0]) is str:
            variables = variables or {}
            variables[declared[0]] = "var()" if unsure else declared[1]
        elif unsure:
            settings.append(declared[1])
        else:
            settings.append(declared[0])
            unresolved = items if declared[2] else unresolved
    return b"".join(settings), variables, unresolved


def generated_text(items: Items) -> str:
    """What the `content` property puts in front of an element or behind it."""
    text = ""
    for item in items:
        if type(item) is str and item[:7].lower() == "content" and item[7:8] != "-":
            text = "".join([one or other for one, other in _STRING.findall(item)])
    return unescaped(text)


# Mail draws its declarations from a small common stock.
_known: dict[str, Any] = {}
_known_in_quirks: dict[str, Any] = {}


def _declared(declaration: str, quirks: bool) -> tuple[Any, ...]:
    """Nothing; (name, value) of a variable; or (settings, the same unsure, uses a variable)."""
    name, _, value = without_comments(declaration).partition(":")
    name = unescaped(name.strip(" \t\r\n\f"))
    if not name.startswith("--") and name.lower() not in _PROPERTIES:
        return ()
    important = False
    if "!" in value:
        value, marks = _IMPORTANT.subn("", value)
        important = marks > 0
    value = value.strip(" \t\r\n\f")
    if name.startswith("--"):
        return name, value
    name = name.lower()
    fields, read = _PROPERTIES[name]
    value = unescaped(value).lower()
    uses_variable = "var(" in value
    values: Any
    if value in ("inherit", "unset"):
        values = [UNSURE if name == "display" else None] * len(fields)
    elif uses_variable or value in ("initial", "revert", "revert-layer"):
        values = [UNSURE] * len(fields)
    else:
        try:
            values = read(value, quirks)
        except _InvalidError:
            return ()
    if type(values) is not list:
        values = [values] * len(fields)
    settings = [setting(fields[at], values[at], important) for at in range(len(fields))]
    unsure = [setting(field, UNSURE, important) for field in fields]
    return b"".join(settings), b"".join(unsure), uses_variable


def length(value: str, quirks: bool = False) -> Any:
    if value.startswith("calc(") and value.endswith(")"):
        return _sum(value[5:-1].strip())
    match = _DIMENSION.fullmatch(value)
    if match is None:
        if "(" in value or _SIZE_KEYWORDS.fullmatch(value):
            return UNSURE
        raise _InvalidError
    number, unit = float(match[1]), match[2]
    if not unit and number and not quirks:
        raise _InvalidError
    if not unit or not number or unit in _PIXELS_IN:
        return number * _PIXELS_IN.get(unit, 1), "px"
    if unit in _EMS_IN:
        return number * _EMS_IN[unit], "em"
    return (number, unit) if unit in ("rem", "%") else UNSURE


def _sum(expression: str) -> Any:
    """Of `calc()`, only sums in one unit."""
    pieces = ["+", *_TERM.split(expression)]
    terms: list[Any] = [
        length(term) if _DIMENSION.fullmatch(term) else UNSURE for term in pieces[1::2]
    ]
    if UNSURE in terms or len({unit for _, unit in terms}) > 1:
        return UNSURE
    signs = [-1 if sign == "-" else 1 for sign in pieces[::2]]
    return sum([sign * term[0] for sign, term in zip(signs, terms, strict=True)]), terms[0][1]


def _size(value: str, quirks: bool) -> Any:
    if value.startswith("-") and _DIMENSION.fullmatch(value) and length(value, quirks)[0] != 0:
        raise _InvalidError
    return length(value, quirks)


def _font_size(value: str, quirks: bool) -> Any:
    return _FONT_SIZES.get(value) or _size(value, quirks)


def _font(value: str, quirks: bool) -> Any:
    """The size stands in front of the family, without which the declaration is void."""
    words = _WORD.findall(value)
    if len(words) == 1 and not _DIMENSION.fullmatch(value):
        return [UNSURE, UNSURE]
    for at, word in enumerate(words):
        match = _DIMENSION.fullmatch(word)
        if word in _FONT_SIZES or "(" in word or (match and (match[2] or not float(match[1]))):
            after = words[at + 1 :]
            if len(after) > 2 and after[0] == "/":
                return [_font_size(word, False), _line_height(after[1], False)]
            if after and after[0] != "/":
                return [_font_size(word, False), UNSURE]
            break
    raise _InvalidError


def _line_height(value: str, quirks: bool) -> Any:
    return length(value + "em" if value[-1:].isdigit() else value)


def _number(value: str, quirks: bool = False) -> Any:
    match = _DIMENSION.fullmatch(value)
    if match and match[2] in ("", "%"):
        return float(match[1]) / (100 if match[2] else 1)
    if "(" in value or value in ("normal", "none"):
        return UNSURE
    raise _InvalidError


def _scale(value: str, quirks: bool = False) -> Any:
    factors = [_number(factor) for factor in _ARGUMENT.findall(value)[:2]]
    return UNSURE if UNSURE in factors or not factors else min(map(abs, factors))


def _colour(value: str, quirks: bool) -> Any:
    if value in _NAMED_COLOURS:
        return _NAMED_COLOURS[value]
    digits = value.removeprefix("#")
    if _HEX.fullmatch(digits) and (digits != value or (quirks and len(digits) in (3, 6))):
        if len(digits) < 6:
            digits = "".join([digit * 2 for digit in digits])
        red, green, blue, alpha = bytes.fromhex(digits + "ff")[:4]
        return float(red), float(green), float(blue), alpha / 255
    name, _, arguments = value.partition("(")
    if arguments:
        return _colour_function(name, _ARGUMENT.findall(arguments.removesuffix(")")))
    if value == "currentcolor":
        return value
    if _SYSTEM_COLOUR.fullmatch(value):
        return UNSURE
    raise _InvalidError


def _colour_function(name: str, arguments: list[str]) -> Any:
    """CSS Color Level 4. Of the wide colour spaces, only white and black."""
    if name == "color" and arguments[:1] in (["srgb"], ["display-p3"]):
        arguments = arguments[1:]
    matches = [_DIMENSION.fullmatch(argument) for argument in arguments]
    if len(matches) not in (3, 4) or None in matches:
        return UNSURE
    numbers = [float(match[1]) for match in matches if match]
    units = [match[2] for match in matches if match]

    def share(at: int, whole: float) -> float:
        return min(max(numbers[at] / (100 if units[at] == "%" else whole), 0.0), 1.0)

    alpha = share(3, 1) if len(numbers) == 4 else 1.0
    if name in ("rgb", "rgba", "color"):
        shares = [share(at, 1 if name == "color" else 255) for at in range(3)]
    elif name in ("hsl", "hsla", "hwb") and units[0] in ("", "deg"):
        hue, second, third = numbers[0] / 360 % 1, share(1, 100), share(2, 100)
        if name == "hwb":
            white, black = (each / max(second + third, 1) for each in (second, third))
            shares = [s * (1 - white - black) + white for s in colorsys.hls_to_rgb(hue, 0.5, 1)]
        else:
            shares = list(colorsys.hls_to_rgb(hue, third, second))
    elif name in ("lab", "lch", "oklab", "oklch"):
        if alpha and (numbers[1] or (numbers[2] and name.endswith("lab"))):
            return UNSURE
        shares = [share(0, 1 if name.startswith("ok") else 100)] * 3
    else:
        return UNSURE
    return 255 * shares[0], 255 * shares[1], 255 * shares[2], alpha


def legacy_colour(value: str) -> str:
    """The value of a `color` or `bgcolor` attribute, as CSS. In HTML, any string is a colour."""
    value = value.strip().lower()[:128]
    if value in _NAMED_COLOURS and value != "transparent":
        return value
    if value.startswith("#") and len(value) in (4, 7) and _HEX.fullmatch(value, 1):
        return value
    try:
        return str(webcolors.rgb_to_hex(webcolors.html5_parse_legacy_color(value)))
    except ValueError:
        return ""


def _background(value: str, quirks: bool) -> Any:
    colour: Any = _NAMED_COLOURS["transparent"]
    image = None
    for word in _WORD.findall(value):
        if word == "text" or ("(" in word and not word.startswith(("rgb", "hsl", "hwb"))):
            image = _image(word, quirks) or image
        elif word.startswith("#") or word in _NAMED_COLOURS or word.endswith((")", "color")):
            colour = _colour(word, False)
        elif _SYSTEM_COLOUR.fullmatch(word):
            colour = UNSURE
    return [colour, image]


def _image(value: str, quirks: bool) -> Any:
    return None if value in ("none", "url()", "url('')", 'url("")') else UNSURE


def _sides(read: Callable[[str, bool], Any], *kept: int) -> Callable[[str, bool], Any]:
    """For a shorthand of top, right, bottom and left; `kept` are the sides that matter."""

    def read_sides(value: str, quirks: bool) -> Any:
        sides = [read(word, quirks) for word in _WORD.findall(value)]
        if not 1 <= len(sides) <= 4:
            raise _InvalidError
        sides = [*sides, sides[1]] if len(sides) == 3 else (sides * 4)[:4]
        return [sides[side] for side in kept]

    return read_sides


def _keyword(meanings: dict[str, Any]) -> Callable[[str, bool], Any]:
    def read_keyword(value: str, quirks: bool) -> Any:
        if value in meanings:
            return meanings[value]
        if " " in value and all(word in meanings for word in value.split()):
            return UNSURE
        raise _InvalidError

    return read_keyword


def _one_of(*keywords: str) -> Callable[[str, bool], Any]:
    return _keyword({keyword: keyword for keyword in keywords})


def _has(*marks: str) -> Callable[[str, bool], Any]:
    return lambda value, quirks: any(mark in value for mark in marks)


def _is_set(value: str, quirks: bool) -> Any:
    return value not in ("none", "normal", "0", "0px")


_clips = _keyword({"visible": False} | dict.fromkeys(("hidden", "clip", "auto", "scroll"), True))


def _overflow(value: str, quirks: bool) -> Any:
    return True in [_clips(word, quirks) for word in value.split()]


def _clip(value: str, quirks: bool) -> Any:
    """Whether the rectangle leaves no more than a pixel or two."""
    if not value.startswith("rect("):
        return False
    edges = [length(edge, quirks) for edge in _ARGUMENT.findall(value[5:].removesuffix(")"))]
    if len(edges) != 4 or any(edge is UNSURE or edge[1] != "px" for edge in edges):
        return False
    top, right, bottom, left = (edge[0] for edge in edges)
    return min(bottom - top, right - left) <= 2


def _clip_path(value: str, quirks: bool) -> Any:
    name, _, arguments = value.removesuffix(")").partition("(")
    if name == "inset":
        sides = _sides(length, 0, 1, 2, 3)(arguments.partition("round")[0], False)
        top, right, bottom, left = (side[0] if side[1] == "%" else 0 for side in sides)
        return max(top + bottom, left + right) >= 100
    if name in ("circle", "ellipse"):
        return arguments.partition(" ")[0] in ("0", "0px", "0%")
    return name == "polygon" and len(set(arguments.replace(" ", "").split(","))) < 3


def _transform(value: str, quirks: bool) -> Any:
    """The scale and the shifts. Several functions together are not worked out."""
    if "scale(0)" in value.split():
        return [0.0, None, None]
    name, _, arguments = value.removesuffix(")").partition("(")
    if "(" not in arguments:
        if name in ("scale", "scalex", "scaley", "scale3d"):
            return [_scale(arguments), None, None]
        if name in ("translate", "translatex", "translatey", "translate3d"):
            return [None, *_translate("0 " + arguments if name == "translatey" else arguments)]
        if name in ("rotatex", "rotatey") and arguments in ("90deg", "-90deg", "270deg"):
            return [0.0, None, None]
    return None if value == "none" else UNSURE


def _translate(value: str, quirks: bool = False) -> list[Any]:
    return [length(shift) for shift in [*_ARGUMENT.findall(value), "0", "0"][:2]]


def _filter(value: str, quirks: bool) -> Any:
    """The opacity, and whether colours change in some other way."""
    if value.startswith("opacity(") and value.count("(") == 1:
        return [_number(value[8:].removesuffix(")").strip() or "1"), False]
    return [None, value != "none" and not value.startswith(("alpha", "progid"))]


_PROPERTIES: dict[str, tuple[list[str], Callable[[str, bool], Any]]] = {
    name: (fields.split(), read)
    for names, fields, read in (
        ("display", "display", _keyword(_DISPLAYS)),
        (
            "visibility",
            "visibility",
            _keyword({"visible": False, "hidden": True, "collapse": True}),
        ),
        (
            "content-visibility",
            "content_visibility",
            _keyword({"visible": False, "auto": False, "hidden": True}),
        ),
        ("opacity", "opacity", _number),
        ("filter -webkit-filter", "filter_opacity filtered", _filter),
        ("animation animation-name -webkit-animation", "animated", _is_set),
        ("font-size", "font_size", _font_size),
        ("font", "font_size line_height", _font),
        ("line-height", "line_height", _line_height),
        ("color", "colour", _colour),
        ("-webkit-text-fill-color", "fill", _colour),
        ("text-shadow", "shadow", _is_set),
        ("-webkit-text-stroke -webkit-text-stroke-width", "stroke", _is_set),
        ("mix-blend-mode backdrop-filter", "blended", _is_set),
        ("background", "background image", _background),
        ("background-color", "background", _colour),
        ("background-image", "image", _image),
        ("background-clip -webkit-background-clip", "text_shaped", _has("text")),
        ("box-shadow border-image", "inset_paint", _has("inset", "fill")),
        ("position", "position", _one_of("static", "relative", "absolute", "fixed", "sticky")),
        *((side, side, length) for side in ("top", "right", "bottom", "left")),
        ("inset", "top right bottom left", _sides(length, 0, 1, 2, 3)),
        ("margin", "margin_top margin_left", _sides(length, 0, 3)),
        ("margin-top margin-block-start", "margin_top", length),
        ("margin-left margin-inline-start", "margin_left", length),
        (
            "padding",
            "padding_top padding_right padding_bottom padding_left",
            _sides(_size, 0, 1, 2, 3),
        ),
        ("padding-top padding-block-start", "padding_top", _size),
        ("padding-right padding-inline-end", "padding_right", _size),
        ("padding-bottom padding-block-end", "padding_bottom", _size),
        ("padding-left padding-inline-start", "padding_left", _size),
        ("text-indent", "indent", length),
        ("text-align", "aligned", _has("right", "center", "end")),
        ("white-space text-wrap", "unwrapped", lambda value, _: value in ("nowrap", "pre")),
        ("width inline-size", "width", _size),
        ("height block-size", "height", _size),
        ("max-width max-inline-size", "max_width", _size),
        ("max-height max-block-size", "max_height", _size),
        ("min-width min-inline-size", "min_width", _size),
        ("min-height min-block-size", "min_height", _size),
        ("overflow", "clips_x clips_y", _overflow),
        ("overflow-x", "clips_x", _clips),
        ("overflow-y", "clips_y", _clips),
        ("clip", "clip", _clip),
        ("clip-path -webkit-clip-path", "clip_path", _clip_path),
        ("transform -webkit-transform", "transform_scale shift_x shift_y", _transform),
        ("translate", "shift_x shift_y", _translate),
        ("scale", "scale", _scale),
        ("zoom", "zoom", _number),
        ("direction", "direction", _keyword({"ltr": False, "rtl": True})),
        ("unicode-bidi", "overrides_order", _has("override")),
        ("float", "floats", _one_of("left", "right", "none")),
        ("order", "order", _number),
        ("flex-direction flex-flow", "reverses", _has("row-reverse", "column-reverse")),
        (
            "all",
            "display visibility opacity font_size colour fill background position",
            _one_of(),
        ),
    )
    for name in names.split()
}
