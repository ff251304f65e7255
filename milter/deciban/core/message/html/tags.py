"""What a browser makes of tags and attributes before the page's own styles (HTML, section 15)."""

import re
from typing import NamedTuple

from deciban.core.message.html.colours import legacy_colour
from deciban.core.message.html.look import BODY, CONTROL, OLD_TABLE, ORDINARY, PICTURE, ROOT

RENAMED = "x-formatting"
"""Stands for every formatting element of a page that has too many."""

_FONT_SIZE = re.compile(r"\s*[+-]?\d")
_DIMENSION = re.compile(r"\s*(\d{1,5})(%?)")


class Tag(NamedTuple):
    display: str
    """As in CSS, or "opaque" if its children are never shown."""
    css: str = ""
    hints: str = ""
    """The attributes that stand for styles."""
    link: str = ""
    """The attribute that holds a target."""
    role: int = ORDINARY
    name: str = ""
    """Only for the tags that the walk treats on their own."""


_CONTROL_CSS = "font-size:13px;color:black;background:#eee;padding:1px 6px"
TAGS: dict[str, Tag] = {
    name: tag
    for names, tag in (
        (
            """address article aside blockquote br caption dd dir div dl dt fieldset
            figcaption figure footer header hgroup hr legend li listing main menu nav ol option
            p plaintext pre search section summary ul xmp marquee h3 h4 h5 h6""",
            Tag("block"),
        ),
        ("head title datalist rp dialog", Tag("block", "display:none")),
        (
            """style script template iframe noembed noframes video audio progress meter desc
            metadata""",
            Tag("opaque"),
        ),
        ("h1 h2", Tag("block", "font-size:1.7em")),
        ("center", Tag("block", "text-align:center")),
        ("form", Tag("block", link="action")),
        ("html", Tag("block", role=ROOT)),
        ("body", Tag("block", hints="text", role=BODY, name="body")),
        ("details", Tag("block", name="details")),
        ("input", Tag("block", _CONTROL_CSS, role=CONTROL, name="input")),
        ("table", Tag("table", role=OLD_TABLE)),
        ("tr tbody thead tfoot col colgroup", Tag("table-row")),
        ("td th", Tag("table-cell")),
        ("font", Tag("inline", hints="color size")),
        ("a area", Tag("inline", link="href", name="a")),
        ("img", Tag("inline-block", hints="width height", link="src", role=PICTURE, name="img")),
        ("small sub sup", Tag("inline", "font-size:smaller")),
        ("big", Tag("inline", "font-size:larger")),
        ("mark", Tag("inline", "color:black;background:yellow")),
        ("bdo", Tag("inline", "unicode-bidi:isolate-override")),
        ("button select textarea", Tag("block", _CONTROL_CSS, role=CONTROL)),
        # SVG shows only the text in these, and has its own ways to colour and size it.
        ("svg", Tag("inline-block", "color:transparent")),
        ("foreignObject", Tag("block", "color:initial")),
        ("text", Tag("block", "color:initial", hints="font-size display visibility opacity")),
        ("g tspan", Tag("inline", hints="font-size display visibility opacity")),
        (
            RENAMED,
            Tag(
                "inline",
                "color:initial;font-size:initial;visibility:initial",
                link="href",
                name=RENAMED,
            ),
        ),
    )
    for name in names.split()
}
PAINTED_TAGS = {"body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee"}
"""Those that heed `bgcolor` and `background`."""


def hinted_css(name: str, value: str) -> str:
    """The declaration that an attribute stands for."""
    if name in ("color", "text", "link"):
        return "color:" + legacy_colour(value)
    if name == "bgcolor":
        return "background-color:" + legacy_colour(value)
    if name == "background":
        return "background-image:url(picture)"
    if name == "size":
        # Even the smallest can be read.
        return "font-size:medium" if _FONT_SIZE.match(value) else ""
    if name in ("width", "height"):
        size = _DIMENSION.match(value)
        return f"{name}:{size[1]}{size[2]}" if size else ""
    return f"{name}:{value}"
