# cython: language_level=3
"""The CSS properties that decide whether text can be seen, and in what order.

A declaration sets fields of `look.Style`. One that a browser would drop sets nothing, so that an
earlier one still holds.
"""

import re
from collections.abc import Callable
from typing import Any

from deciban.core.message.html.colours import NAMED_COLOURS, SYSTEM_COLOUR, colour_of
from deciban.core.message.html.look import UNSURE
from deciban.core.message.html.quantities import (
    ARGUMENT,
    DIMENSION,
    InvalidError,
    box_size,
    length,
    number_of,
)

_WORD = re.compile(r"""(?:[^\s(,/"']++|"[^"]*+"|'[^']*+'|\((?:[^()]++|\([^()]*+\))*+\))++|[/(]""")
_FONT_SIZES = {"smaller": (0.83, "em"), "larger": (1.2, "em")} | {
    name: (float(pixels), "px")
    for name, pixels in zip(
        ("xx-small", "x-small", "small", "medium", "large", "x-large", "xx-large", "xxx-large"),
        (9, 10, 13, 16, 18, 24, 32, 48),
        strict=True,
    )
}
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


def _font_size(value: str, quirks: bool) -> Any:
    return _FONT_SIZES.get(value) or box_size(value, quirks)


def _font(value: str, quirks: bool) -> Any:
    """The size stands in front of the family, without which the declaration is void."""
    words = _WORD.findall(value)
    if len(words) == 1 and not DIMENSION.fullmatch(value):
        return [UNSURE, UNSURE]
    for at, word in enumerate(words):
        match = DIMENSION.fullmatch(word)
        if word in _FONT_SIZES or "(" in word or (match and (match[2] or not float(match[1]))):
            after = words[at + 1 :]
            if len(after) > 2 and after[0] == "/":
                return [_font_size(word, False), _line_height(after[1], False)]
            if after and after[0] != "/":
                return [_font_size(word, False), UNSURE]
            break
    raise InvalidError


def _line_height(value: str, quirks: bool) -> Any:
    return length(value + "em" if value[-1:].isdigit() else value)


def _scale(value: str, quirks: bool = False) -> Any:
    factors = [number_of(factor) for factor in ARGUMENT.findall(value)[:2]]
    return UNSURE if UNSURE in factors or not factors else min(map(abs, factors))


def _background(value: str, quirks: bool) -> Any:
    colour: Any = NAMED_COLOURS["transparent"]
    image = None
    for word in _WORD.findall(value):
        if word == "text" or ("(" in word and not word.startswith(("rgb", "hsl", "hwb"))):
            image = _image(word, quirks) or image
        elif word.startswith("#") or word in NAMED_COLOURS or word.endswith((")", "color")):
            colour = colour_of(word, False)
        elif SYSTEM_COLOUR.fullmatch(word):
            colour = UNSURE
    return [colour, image]


def _image(value: str, quirks: bool) -> Any:
    return None if value in ("none", "url()", "url('')", 'url("")') else UNSURE


def _sides(read: Callable[[str, bool], Any], *kept: int) -> Callable[[str, bool], Any]:
    """For a shorthand of top, right, bottom and left; `kept` are the sides that matter."""

    def read_sides(value: str, quirks: bool) -> Any:
        sides = [read(word, quirks) for word in _WORD.findall(value)]
        if not 1 <= len(sides) <= 4:
            raise InvalidError
        sides = [*sides, sides[1]] if len(sides) == 3 else (sides * 4)[:4]
        return [sides[side] for side in kept]

    return read_sides


def _keyword(meanings: dict[str, Any]) -> Callable[[str, bool], Any]:
    def read_keyword(value: str, quirks: bool) -> Any:
        if value in meanings:
            return meanings[value]
        if " " in value and all(word in meanings for word in value.split()):
            return UNSURE
        raise InvalidError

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
    edges = [length(edge, quirks) for edge in ARGUMENT.findall(value[5:].removesuffix(")"))]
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
    return [length(shift) for shift in [*ARGUMENT.findall(value), "0", "0"][:2]]


def _filter(value: str, quirks: bool) -> Any:
    """The opacity, and whether colours change in some other way."""
    if value.startswith("opacity(") and value.count("(") == 1:
        return [number_of(value[8:].removesuffix(")").strip() or "1"), False]
    return [None, value != "none" and not value.startswith(("alpha", "progid"))]


PROPERTIES: dict[str, tuple[list[str], Callable[[str, bool], Any]]] = {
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
        ("opacity", "opacity", number_of),
        ("filter -webkit-filter", "filter_opacity filtered", _filter),
        ("animation animation-name -webkit-animation", "animated", _is_set),
        ("font-size", "font_size", _font_size),
        ("font", "font_size line_height", _font),
        ("line-height", "line_height", _line_height),
        ("color", "colour", colour_of),
        ("-webkit-text-fill-color", "fill", colour_of),
        ("text-shadow", "shadow", _is_set),
        ("-webkit-text-stroke -webkit-text-stroke-width", "stroke", _is_set),
        ("mix-blend-mode backdrop-filter", "blended", _is_set),
        ("background", "background image", _background),
        ("background-color", "background", colour_of),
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
            _sides(box_size, 0, 1, 2, 3),
        ),
        ("padding-top padding-block-start", "padding_top", box_size),
        ("padding-right padding-inline-end", "padding_right", box_size),
        ("padding-bottom padding-block-end", "padding_bottom", box_size),
        ("padding-left padding-inline-start", "padding_left", box_size),
        ("text-indent", "indent", length),
        ("text-align", "aligned", _has("right", "center", "end")),
        ("white-space text-wrap", "unwrapped", lambda value, _: value in ("nowrap", "pre")),
        ("width inline-size", "width", box_size),
        ("height block-size", "height", box_size),
        ("max-width max-inline-size", "max_width", box_size),
        ("max-height max-block-size", "max_height", box_size),
        ("min-width min-inline-size", "min_width", box_size),
        ("min-height min-block-size", "min_height", box_size),
        ("overflow", "clips_x clips_y", _overflow),
        ("overflow-x", "clips_x", _clips),
        ("overflow-y", "clips_y", _clips),
        ("clip", "clip", _clip),
        ("clip-path -webkit-clip-path", "clip_path", _clip_path),
        ("transform -webkit-transform", "transform_scale shift_x shift_y", _transform),
        ("translate", "shift_x shift_y", _translate),
        ("scale", "scale", _scale),
        ("zoom", "zoom", number_of),
        ("direction", "direction", _keyword({"ltr": False, "rtl": True})),
        ("unicode-bidi", "overrides_order", _has("override")),
        ("float", "floats", _one_of("left", "right", "none")),
        ("order", "order", number_of),
        ("flex-direction flex-flow", "reverses", _has("row-reverse", "column-reverse")),
        (
            "all",
            "display visibility opacity font_size colour fill background position",
            _one_of(),
        ),
    )
    for name in names.split()
}
