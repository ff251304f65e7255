# cython: boundscheck=False, wraparound=False
"""The text and the links that the pages of one message show."""

import re
from typing import Any

import cython
from turbohtml import Element, Text, parse

from deciban.core.message.html import syntax
from deciban.core.message.html.conditions import DEVICES
from deciban.core.message.html.look import Look
from deciban.core.message.html.properties import Block, legacy_colour
from deciban.core.message.html.stylesheet import Budget, StyleSheet
from deciban.core.message.text import clean, count_visible

MAX_LINKS = 200
MAX_TAGS_WITH_FORMATTING = 16_000
MAX_CAPTION_CHARACTERS = 500
"""Longer alt text does not fit a picture's box, and is read like an attachment."""

_WRAPPED_LINK_CHARACTERS = 2000
_SAMPLE_CHARACTERS = cython.declare(cython.const[cython.int], 1000)
_SAMPLED_TAG_CHARACTERS = cython.declare(cython.const[cython.int], 120)
_CHARACTERS_A_LINE = cython.declare(cython.double, 100)
_LINE_PIXELS = cython.declare(cython.double, 20)
_MAX_SUBSTITUTIONS = 8

# The parser copies each unclosed formatting element into every later paragraph. Renamed, they are
# ordinary elements; but they may then end elsewhere than in a browser, and so must hide nothing.
_FORMATTING = re.compile(
    r"<(/?)(?:[abisu]|big|code|em|font|nobr|small|strike|strong|tt)(?=[\s/>])", re.I
)
_RENAMED = "x-formatting"
_PAINT = re.compile(r"background|bgcolor|<img|<svg|shadow|border", re.I)
_VARIABLE = re.compile(r"var\(\s*(--[^\s,()]+)\s*(?:,((?:[^()]|\([^()]*\))*))?\)")
_FONT_SIZE = re.compile(r"\s*[+-]?\d")
_DIMENSION = re.compile(r"\s*(\d{1,5})(%?)")


@cython.final
@cython.cclass
class _Tag:
    """What a browser makes of a tag before the page's own styles (HTML, section 15)."""

    display: str
    block: Any
    link: str
    """The attribute that holds a target."""
    hints: tuple[str, ...]
    """The attributes that stand for styles."""
    is_opaque: cython.bint
    """Whether its children are never shown."""

    def __init__(self, display: str, css: str = "", hints: str = "", link: str = "") -> None:
        self.is_opaque = display == "opaque"
        self.display = "inline" if self.is_opaque else display
        self.block = Block(syntax.parse(css)) if css else None
        self.hints, self.link = tuple(hints.split()), link


_CONTROL = "font-size:13px;color:black;background:#eee"
_TAGS: dict[str, _Tag] = {
    name: tag
    for names, tag in (
        (
            """address article aside blockquote br caption dd details dir div dl dt fieldset
            figcaption figure footer header hgroup hr html legend li listing main menu nav ol option
            p plaintext pre search section summary ul xmp h3 h4 h5 h6 foreignObject""",
            _Tag("block"),
        ),
        ("head title datalist rp dialog", _Tag("block", "display:none")),
        (
            """style script template iframe noembed noframes video audio progress meter desc
            metadata""",
            _Tag("opaque"),
        ),
        ("h1 h2", _Tag("block", "font-size:1.7em")),
        ("center", _Tag("block", "text-align:center")),
        ("form", _Tag("block", link="action")),
        ("body", _Tag("block", hints="bgcolor background text")),
        ("marquee", _Tag("block", hints="bgcolor")),
        ("table", _Tag("table", hints="bgcolor background")),
        ("tr tbody thead tfoot", _Tag("row", hints="bgcolor background")),
        ("td th", _Tag("cell", hints="bgcolor background")),
        ("col colgroup", _Tag("row", hints="bgcolor")),
        ("font", _Tag("inline", hints="color size")),
        ("a area", _Tag("inline", link="href")),
        ("img", _Tag("inline-block", hints="width height", link="src")),
        ("small sub sup", _Tag("inline", "font-size:smaller")),
        ("big", _Tag("inline", "font-size:larger")),
        ("mark", _Tag("inline", "color:black;background:yellow")),
        ("bdo", _Tag("inline", "unicode-bidi:isolate-override")),
        ("button input select textarea", _Tag("block", _CONTROL)),
        # SVG has its own ways to colour and size text.
        ("text", _Tag("block", "color:initial", hints="font-size display visibility opacity")),
        ("g tspan", _Tag("inline", hints="font-size display visibility opacity")),
        (
            _RENAMED,
            _Tag("inline", "color:initial;font-size:initial;visibility:initial", link="href"),
        ),
    )
    for name in names.split()
}
_OTHER_TAG = cython.declare(_Tag, _Tag("inline"))
_NO_BLOCKS: list[Any] = []
_RARE_ATTRIBUTES = "[hidden],[popover],[dir],dialog[open],details:not([open])>:not(summary)"
# Looked up once: finding the method takes as long as calling it.
_attribute = cython.declare(object, Element.attr)
_ELEMENT = cython.declare(object, Element)
_TEXT = cython.declare(object, Text)
_EMPTY_PAGE = Look()


@cython.final
@cython.cclass
class Page:
    """Reads one page after another. They share the limits, and the lists that follow."""

    links = cython.declare(list, visibility="readonly")
    captions = cython.declare(list, visibility="readonly")
    hidden = cython.declare(cython.Py_ssize_t, visibility="readonly")
    """The number of characters that styles keep out of sight."""
    _budget: Any
    _tags_left: cython.Py_ssize_t
    _source: str
    _text: list[str]
    _styled: cython.bint
    _quirks: bool
    _sheet: Any
    _rare: dict[Any, str]
    _link_css: str
    _blocks: dict[str, Any]
    _flow: cython.double
    _paints: Any
    _path: list[Any]
    """The elements that are open, from the root down."""
    _other_looks: list[list[Any]]
    """For each further device, the looks of the first elements of the path."""

    def __init__(self) -> None:
        self.links, self.captions = [], []
        self._tags_left = MAX_TAGS_WITH_FORMATTING

    def read(self, source: str) -> str:
        """The visible text, with a line end between blocks and nowhere else."""
        # A tag takes three characters at least, and most pages are too short to need counting.
        tags: cython.Py_ssize_t = len(source) // 3
        if tags > self._tags_left:
            tags = source.count("<")
        self._tags_left -= tags
        if self._tags_left < 0:
            source = _FORMATTING.sub(rf"<\1{_RENAMED}", source)
        root = parse(source, positions=False, allow_declarative_shadow_roots=False).root
        self._source, self._paints = source, None
        self._budget = self._budget or Budget()
        before = len(self.links), len(self.captions), self.hidden
        try:
            self._read_styles(root, tags)
            return self._walk(root, True)
        except syntax.TooComplexError:
            del self.links[before[0] :], self.captions[before[1] :]
            self.hidden = before[2]
            return self._walk(root, False)

    def paints(self) -> bool:
        """Whether the page may have any background but white."""
        if self._paints is None:
            self._paints = _PAINT.search(self._source) is not None
        return self._paints  # type: ignore[no-any-return]

    @cython.cfunc
    def _read_styles(self, root: Any, tags: cython.Py_ssize_t) -> None:
        # The parser does not tell its mode, but only in quirks mode do classes ignore letter case.
        self._quirks = root.add_class("Quirks-Probe").matches(".quirks-probe")
        self._blocks, self._rare, self._link_css = {}, {}, "color:#00e"
        sheet = StyleSheet(self._quirks, tags, self._budget)
        for element in root.iter_elements("style"):
            kind = _attribute(element, "type")
            if (not kind or kind.lower() == "text/css") and not element.closest("template"):
                sheet.add(element.text, _attribute(element, "media") or "")
        self._sheet = None if sheet.is_empty else sheet
        for element in root.select(_RARE_ATTRIBUTES):
            self._rare[element] = _rare_css(element)
        self._rare[root] = _rare_css(root)

    @cython.cfunc
    def _walk(self, root: Any, styled: cython.bint) -> str:
        self._styled, self._flow = styled, 0
        self._text, self._path = [], []
        self._other_looks = [[] for _ in range(DEVICES - 1)]
        self._visit(root, _EMPTY_PAGE)
        return "".join(self._text)

    @cython.cfunc
    def _visit(self, element: Any, parent: Any) -> Any:
        """Returns its look. The parser limits nesting to 512 levels, and with it this recursion."""
        name: str = element.tag
        tag: _Tag = _TAGS.get(name, _OTHER_TAG)
        if tag.is_opaque or (name == "title" and not self._styled):
            return parent
        self._path.append(element)
        generated: list[Any] = []
        look = parent
        display: str = tag.display
        if self._styled:
            look = self._look(element, name, tag, parent, len(self._path), 0, generated)
            display = look.display
        if tag.link:
            self._add_link(element, tag.link, look)
        parts_words: cython.bint = display not in ("inline", "inline-block", "none", "contents")
        parts_words = parts_words and self._is_shown(look, -1, True)
        if parts_words:
            self._text.append("\n")
            self._flow += _LINE_PIXELS / 2 + look.rise
        override: str = look.override
        if override:
            self._text.append(override)
        if name == "img" or name == "input":
            self._add_caption(element, name, look)
        if generated:
            self._add_generated(generated, "before", look)
        self._visit_children(element, look, name)
        if generated:
            self._add_generated(generated, "after", look)
        if override:
            self._text.append("\u202c")
        if parts_words:
            self._text.append("\n")
        self._path.pop()
        looks: list[Any]
        for looks in self._other_looks:
            if len(looks) > len(self._path):
                looks.pop()
        return look

    @cython.cfunc
    def _visit_children(self, element: Any, look: Any, name: str) -> None:
        start: cython.Py_ssize_t = len(self._text)
        begin: cython.Py_ssize_t
        moved: list[tuple[float, int, int]] | None = None
        reverses: cython.bint = look.reverses
        data: str
        for child in element:
            begin = len(self._text)
            if type(child) is _ELEMENT:
                child_look = self._visit(child, look)
                if child_look is not look and (reverses or child_look.order):
                    moved = moved or []
                    moved.append((child_look.order, begin, len(self._text)))
            elif type(child) is _TEXT:
                data = child.data
                if data.isspace():
                    if look.display != "flex" and self._is_shown(look, -1, False):
                        self._text.append(" ")
                elif name == "details" and self._styled and _attribute(element, "open") is None:
                    self.hidden += count_visible(data)
                elif name != "title":
                    self._add_text(data, look)
        if moved is not None:
            self._reorder(start, moved, reverses)

    @cython.cfunc
    def _reorder(
        self, start: cython.Py_ssize_t, moved: list[tuple[float, int, int]], reverses: cython.bint
    ) -> None:
        """Puts floats and flex items where they are shown. Right floats line up from the right."""
        runs = []
        done = start
        for order, begin, end in [*moved, (0.0, len(self._text), len(self._text))]:
            runs.append((0.0, done, "".join(self._text[done:begin])))
            runs.append((order, -begin if order >= 1e9 else begin, "".join(self._text[begin:end])))
            done = end
        self._text[start:] = [text for _, _, text in sorted(runs, reverse=reverses)]
        self._budget.spend(sum([len(run[2]) for run in runs]) / 50)

    @cython.cfunc
    def _add_text(self, data: str, look: Any) -> None:
        self._flow += len(data) * _LINE_PIXELS / _CHARACTERS_A_LINE
        if self._is_shown(look, len(data), True):
            self._text.append(data.replace("\n", " "))
        else:
            self.hidden += count_visible(data)

    @cython.cfunc
    def _add_caption(self, element: Any, name: str, look: Any) -> None:
        """Mail clients show the alt text until their user asks for the pictures."""
        if name == "img":
            text = _attribute(element, "alt")
        elif (_attribute(element, "type") or "").lower() in ("hidden", "radio", "checkbox"):
            return
        else:
            text = _attribute(element, "value") or _attribute(element, "placeholder")
        if not text:
            return
        if look.is_speck:
            self.hidden += count_visible(text)
        elif len(text) <= MAX_CAPTION_CHARACTERS:
            self._add_text(f" {text} ", look)
        elif self._is_shown(look, len(text), True):
            self.captions.append(text)

    @cython.cfunc
    def _add_generated(self, generated: list[Any], place: str, look: Any) -> None:
        blocks = [block for _, block, pseudo in generated if pseudo == place]
        if blocks:
            own = look.child("", "inline", blocks, self._flow, False)
            self._budget.spend(50 * len(own.content))
            if own.content and own.shows(len(own.content), self._flow, self):
                self._text.append(own.content)

    @cython.cfunc
    def _add_link(self, element: Any, attribute: str, look: Any) -> None:
        if len(self.links) < MAX_LINKS and self._is_shown(look, -1, True):
            link = _attribute(element, attribute)
            if link:
                self.links.append(link.strip()[:_WRAPPED_LINK_CHARACTERS])

    @cython.cfunc
    def _is_shown(
        self, look: Any, characters: cython.Py_ssize_t, anywhere: cython.bint
    ) -> cython.bint:
        """For text of this length, or a box if it is -1, at the end of the path.

        The walk follows the first device. The others are worked out only for what that one hides.
        """
        device: cython.int = 0
        looks: list[Any]
        while not (
            look.is_drawn(self._flow)
            if characters < 0
            else look.shows(characters, self._flow, self)
        ):
            if device == len(self._other_looks) or self._sheet is None or not self._sheet.varies:
                return False
            looks = self._other_looks[device]
            device += 1
            while len(looks) < len(self._path):
                element = self._path[len(looks)]
                parent = looks[len(looks) - 1] if looks else _EMPTY_PAGE
                tag = _TAGS.get(element.tag, _OTHER_TAG)
                looks.append(self._look(element, element.tag, tag, parent, len(looks), device, []))
            look = looks[len(looks) - 1]
        return True

    @cython.cfunc
    def _look(
        self,
        element: Any,
        name: str,
        tag: _Tag,
        parent: Any,
        depth: cython.int,
        device: cython.int,
        generated: list[Any],
    ) -> Any:
        """Runs the cascade (CSS Cascade Level 5). Rules for pseudo-elements go to `generated`."""
        blocks: list[Any] = [] if tag.block is None else [tag.block]
        self._budget.spend(50)
        if name == _RENAMED:
            return parent.child(name, tag.display, blocks, self._flow, False)
        if name == "a" and _attribute(element, "href") is not None:
            self._budget.spend(len(element.attrs))
            blocks.append(self._block(self._link_css))
        elif name == "body" and (colour := _attribute(element, "link")):
            self._link_css = "color:" + legacy_colour(colour)
        for hint in tag.hints:
            value = _attribute(element, hint)
            if value:
                blocks.append(self._hint(hint, value))
        if css := self._rare.get(element):
            blocks.append(self._block(css))
        if self._sheet is not None:
            for match in self._sheet.matching(element, name.lower(), depth, device):
                if match[2]:
                    generated.append(match)
                else:
                    blocks.append(match[1])
        if css := _attribute(element, "style"):
            blocks.append(self._block(css))
        variables = parent.variables
        for block in blocks:
            if block.variables is not None:
                variables = {**(variables or {}), **block.variables}
                self._budget.spend(2 * len(variables))
        for at in range(len(blocks)):
            if blocks[at].unresolved is not None:
                blocks[at] = self._resolved(blocks[at].unresolved, variables or {})
        look = parent.child(name, tag.display, blocks, self._flow, self._quirks)
        look.variables = variables
        return look

    @cython.cfunc
    def _block(self, css: str) -> Any:
        self._budget.spend(len(css))
        block = self._blocks.get(css)
        if block is None:
            block = self._blocks[css] = Block(syntax.parse(css), self._quirks)
        return block

    @cython.cfunc
    def _hint(self, name: str, value: str) -> Any:
        self._budget.spend(len(value))
        key = f"{name}={value}"
        block = self._blocks.get(key)
        if block is None:
            self._budget.spend(1000)
            block = self._blocks[key] = Block([_hinted_css(name, value)], True)
        return block

    @cython.cfunc
    def _resolved(self, items: list[Any], variables: dict[str, str]) -> Any:
        """The declarations with `var()` replaced. What is left of it counts as unsure."""
        css = ";".join([item for item in items if type(item) is str])
        for _ in range(_MAX_SUBSTITUTIONS):
            pieces = _VARIABLE.split(css)
            if len(pieces) == 1:
                break
            for at in range(1, len(pieces), 3):
                pieces[at], pieces[at + 1] = (
                    variables.get(pieces[at], pieces[at + 1]) or "unset",
                    "",
                )
            self._budget.spend(100 + 20 * sum(map(len, pieces)))
            css = "".join(pieces)
        return self._block(css)


def _hinted_css(name: str, value: str) -> str:
    if name in ("color", "text"):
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


def _rare_css(element: Any) -> str:
    css = "display:block;" if element.tag == "dialog" else ""
    if direction := _attribute(element, "dir"):
        css += "direction:rtl;" if direction.lower() == "rtl" else "direction:ltr;"
    if element.matches("[hidden],[popover],dialog:not([open])"):
        css += "display:none;"
    if element.matches("details:not([open])>:not(summary)"):
        css += "display:none!important"
    return css


def markup_of(source: str) -> str:
    """The first opening tags as they were written, each cut short."""
    tags: list[str] = []
    room: cython.Py_ssize_t = _SAMPLE_CHARACTERS
    at: cython.Py_ssize_t = source.find("<")
    end: cython.Py_ssize_t
    while 0 <= at < len(source) - 1 and room > 0:
        if 97 <= ord(source[at + 1]) | 32 <= 122:
            end = source.find(">", at, at + _SAMPLED_TAG_CHARACTERS)
            end = end if end > 0 else at + _SAMPLED_TAG_CHARACTERS
            tags.append(source[at:end])
            room -= end - at + 1
        at = source.find("<", at + 1)
    return clean(" ".join(tags))
