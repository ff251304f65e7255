"""Colours in CSS and in HTML's old attributes. A colour is red, green, blue and opacity."""

import colorsys
import re
from typing import Any

import webcolors

from deciban.core.message.html.look import UNSURE
from deciban.core.message.html.quantities import ARGUMENT, DIMENSION, InvalidError

_HEX = re.compile(r"[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8}")
SYSTEM_COLOUR = re.compile(
    r"-.*|.*text|(?:button|threed|window|canvas|field|highlight|menu|mark|active|inactive|info"
    r"|accent|selected|scroll|appworkspace|background).*"
)
NAMED_COLOURS = {
    name: (*map(float, webcolors.name_to_rgb(name)), 1.0) for name in webcolors.names()
} | {"transparent": (0.0, 0.0, 0.0, 0.0), "rebeccapurple": (102.0, 51.0, 153.0, 1.0)}


def colour_of(value: str, quirks: bool) -> Any:
    if value in NAMED_COLOURS:
        return NAMED_COLOURS[value]
    digits = value.removeprefix("#")
    if _HEX.fullmatch(digits) and (digits != value or (quirks and len(digits) in (3, 6))):
        if len(digits) < 6:
            digits = "".join([digit * 2 for digit in digits])
        red, green, blue, alpha = bytes.fromhex(digits + "ff")[:4]
        return float(red), float(green), float(blue), alpha / 255
    name, _, arguments = value.partition("(")
    if arguments:
        return _colour_function(name, ARGUMENT.findall(arguments.removesuffix(")")))
    if value == "currentcolor":
        return value
    if SYSTEM_COLOUR.fullmatch(value):
        return UNSURE
    raise InvalidError


def _colour_function(name: str, arguments: list[str]) -> Any:
    """CSS Color Level 4. Of the wide colour spaces, only white and black."""
    if name == "color" and arguments[:1] in (["srgb"], ["display-p3"]):
        arguments = arguments[1:]
    matches = [DIMENSION.fullmatch(argument) for argument in arguments]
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
    if value in NAMED_COLOURS and value != "transparent":
        return value
    if value.startswith("#") and len(value) in (4, 7) and _HEX.fullmatch(value, 1):
        return value
    try:
        return str(webcolors.rgb_to_hex(webcolors.html5_parse_legacy_color(value)))
    except ValueError:
        return ""
