# cython: boundscheck=False, wraparound=False
"""The text and the links that the pages of one message show."""

import re
from typing import Any

import cython
from turbohtml import Element, Text, parse

from deciban.core.message.html.blocks import block_of, declarations_in
from deciban.core.message.html.conditions import DEVICES
from deciban.core.message.html.look import (
    DRAWN,
    IS_SPECK,
    OLD_TABLE,
    ORDINARY,
    PARTS_WORDS,
    REORDERS,
    Look,
)
from deciban.core.message.html.stylesheet import Budget, StyleSheet
from deciban.core.message.html.syntax import TooComplexError
from deciban.core.message.html.tags import PAINTED_TAGS, RENAMED, TAGS, Tag, hinted_css
from deciban.core.message.text import count_visible

MAX_LINKS = 200
MAX_TAGS_WITH_FORMATTING = 16_000
MAX_CAPTION_CHARACTERS = 500
"""Longer alt text does not fit a picture's box, and is read like an attachment."""

_WRAPPED_LINK_CHARACTERS = 2000
# For a rough idea of how far down the page an element is.
_CHARACTERS_A_PIXEL = cython.declare(cython.const[cython.int], 5)
_BLOCK_PIXELS = cython.declare(cython.const[cython.int], 20)
_MAX_SUBSTITUTIONS = 8

# The parser copies each unclosed formatting element into every later paragraph. Renamed, they are
# ordinary elements; but they may then end elsewhere than in a browser, and so must hide nothing.
_FORMATTING = re.compile(
    r"<(/?)(?:[abisu]|big|code|em|font|nobr|small|strike|strong|tt)(?=[\s/>])", re.I
)
_PAINT = ("background", "bgcolor", "<img", "<svg", "shadow", "border")
_VARIABLE = re.compile(r"var\(\s*(--[^\s,()]+)\s*(?:,((?:[^()]|\([^()]*\))*))?\)")


@cython.final
@cython.cclass
class _Tag:
    """A `Tag` in the form that the walk reads fastest."""

    settings: bytes
    link: str
    hints: tuple[str, ...]
    is_opaque: cython.bint
    is_block: cython.bint
    role: Any
    name: str

    def __init__(self, tag: Tag) -> None:
        self.role, self.name = tag.role, tag.name
        self.is_opaque = tag.display == "opaque"
        self.is_block = not tag.display.startswith("inline")
        self.settings = block_of(declarations_in(f"display:{tag.display};{tag.css}"))[0]
        self.hints, self.link = tuple(tag.hints.split()), tag.link


_TAGS = cython.declare(dict, {name: _Tag(tag) for name, tag in TAGS.items()})
_OTHER_TAG = cython.declare(_Tag, _Tag(Tag("inline")))
_RARE_ATTRIBUTES = "[bgcolor],[background],[hidden],[popover],[dir]"
# Looked up once: finding the method takes as long as calling it.
_attribute = cython.declare(object, Element.attr)
_ELEMENT = cython.declare(object, Element)
_TEXT = cython.declare(object, Text)
_child_look = cython.declare(object, Look.child)
_shows = cython.declare(object, Look.shows)
_matching = cython.declare(object, StyleSheet.matching)
_DRAWN = cython.declare(cython.int, DRAWN)
_PARTS_WORDS = cython.declare(cython.int, PARTS_WORDS)
_REORDERS = cython.declare(cython.int, REORDERS)
_MAX_LINKS = cython.declare(cython.int, MAX_LINKS)
_OLD_TABLE = cython.declare(object, OLD_TABLE)
_RENAMED = cython.declare(str, RENAMED)
_LINE_END = cython.declare(str, "\n")
_NO_BLOCK = cython.declare(tuple, block_of([]))
_EMPTY_PAGE = Look()

# Mail is made from templates, which repeat their `style` attributes.
_CACHED_CHARACTERS, _CACHED_BLOCKS = 500, 4000
_known_blocks: tuple[dict[str, Any], dict[str, Any]] = {}, {}


@cython.final
@cython.cclass
class Page:
    """Reads one page after another. They share the limits, and the lists that follow."""

    links = cython.declare(list, visibility="readonly")
    captions = cython.declare(list, visibility="readonly")
    hidden = cython.declare(cython.Py_ssize_t, visibility="readonly")
    """The number of characters that styles keep out of sight."""
    on_first_line = cython.declare(cython.bint, visibility="readonly")
    """Whether the walk is on the first line of a block."""
    _budget: Any
    _work: cython.double
    """What is done and not yet taken from the budget."""
    _renames: cython.bint
    _source: str
    _text: list[str]
    _gap: str
    """What parts the next text from the last: nothing, a space or a line end."""
    _styled: cython.bint
    _generates: cython.bint
    """Whether a rule may put text into an empty element."""
    _quirks: bool
    _sheet: Any
    _rare: dict[Any, bytes]
    """The settings that an element has from attributes that few elements bear."""
    _link_settings: bytes
    _blocks: dict[str, Any]
    _flow: cython.int
    _paints: Any
    _variables: dict[Any, dict[str, str]]
    """By look, the custom properties in force, if there are any."""
    _generated: list[Any] | None
    """The rules for the pseudo-elements of the element that was styled last."""
    _path: list[Any]
    """Each element that is open, with its name and its `_Tag`, from the root down."""
    _looks: list[list[Any]]
    """For each device, the looks of as much of the path as was needed, after that of the page."""
    _devices: tuple[int, ...]
    """Those on which the page may look different from the first."""
    _first_looks: list[Any]
    _traits = cython.declare(cython.uchar[1024])
    """Those of the first device's looks, which are asked for often."""
    _other_depth: cython.Py_ssize_t
    """How much of the path the other devices have followed, at most."""

    def __init__(self, sources: list[str]) -> None:
        """`sources` are all that may be read."""
        self.links, self.captions = [], []
        # A tag takes three characters at least, so most mail is too short to need counting.
        size: cython.Py_ssize_t = 0
        for source in sources:
            size += len(source)
        if size > 3 * MAX_TAGS_WITH_FORMATTING:
            self._renames = sum([each.count("<") for each in sources]) > MAX_TAGS_WITH_FORMATTING

    def read(self, source: str) -> str:
        """The visible text, with a line end between blocks and nowhere else."""
        if self._renames:
            source = _FORMATTING.sub(rf"<\1{_RENAMED}", source)
        root = parse(source, positions=False, allow_declarative_shadow_roots=False).root
        self._source, self._paints = source, None
        self._budget, self._sheet = self._budget or Budget(), None
        before = len(self.links), len(self.captions), self.hidden
        try:
            self._read_styles(root)
            self._walk(root, True)
        except TooComplexError:
            del self.links[before[0] :], self.captions[before[1] :]
            self.hidden = before[2]
            self._walk(root, False)
        # The tree of a large page takes megabytes, which the text can then use.
        del root
        pieces, self._text, self._sheet, self._rare, self._path = self._text, [], None, {}, []
        return "".join(pieces)

    def paints(self) -> int:
        """Whether the page paints no background, one, or possibly more."""
        if self._paints is None and "<img" in self._source:
            self._paints = 2
        elif self._paints is None:
            self._paints = sum(map(self._source.lower().count, _PAINT))
        return self._paints  # type: ignore[no-any-return]

    @cython.cfunc
    def _read_styles(self, root: Any) -> None:
        # The parser does not tell its mode, but only in quirks mode do classes ignore letter case.
        self._quirks = root.add_class("Quirks-Probe").matches(".quirks-probe")
        self._blocks, self._rare, self._variables = _known_blocks[self._quirks], {}, {}
        self._link_settings = self._block("color:#00e")[0]
        sheet = None
        for element in root.iter_elements(("style", "details", "dialog")):
            kind = _attribute(element, "type")
            if element.tag != "style":
                self._open_or_close(element)
            elif (not kind or kind.lower() == "text/css") and not element.closest("template"):
                sheet = sheet or StyleSheet(root, self._quirks, self._source, self._budget)
                sheet.add(element.text, _attribute(element, "media") or "")
        self._generates, self._devices = False, ()
        if sheet is not None and not sheet.is_empty:
            self._sheet, self._generates = sheet, sheet.generates
            self._devices = sheet.other_devices()
        for element in root.parent.select(_RARE_ATTRIBUTES):
            attributes = element.attrs
            css = "display:none;" if "hidden" in attributes or "popover" in attributes else ""
            if direction := _attribute(element, "dir"):
                css += "direction:rtl" if direction[:4].lower() == "rtl" else "direction:ltr"
            settings = self._rare.get(element, b"") + self._block(css)[0]
            if element.tag in PAINTED_TAGS:
                settings += self._hint(element, "bgcolor") + self._hint(element, "background")
            self._rare[element] = settings
            self._spend(100 + 5 * len(attributes))

    @cython.cfunc
    def _open_or_close(self, element: Any) -> None:
        is_open: cython.bint = _attribute(element, "open") is not None
        if element.tag == "dialog" and is_open:
            self._rare.setdefault(element, self._block("display:block")[0])
        elif element.tag == "details" and not is_open:
            for child in element:
                if type(child) is _ELEMENT and child.tag != "summary":
                    self._rare[child] = self._block("display:none!important")[0]

    @cython.cfunc
    def _walk(self, root: Any, styled: cython.bint) -> None:
        self._styled, self._flow, self._other_depth, self._generated = styled, 0, 0, None
        self._text, self._gap, self._path = [], "", []
        self._looks = [[_EMPTY_PAGE] for _ in range(DEVICES)]
        self._first_looks = self._looks[0]
        self._visit(root)

    @cython.cfunc
    def _visit(self, element: Any) -> Any:
        """Returns its look if that was needed.

        The parser limits nesting to 512 levels, and with it this recursion.
        """
        name: str = element.tag
        tag: _Tag = _TAGS.get(name, _OTHER_TAG)
        if tag.is_opaque:
            return None
        self._path.append((element, name, tag))
        self._flow += _BLOCK_PIXELS * tag.is_block
        self.on_first_line |= tag.is_block
        generated = None
        # Much of a mail is empty spacers. Between two blocks, their style makes no difference.
        if self._gap is not _LINE_END or tag.link or tag.name or self._generates:
            look = self._current()
            generated = self._generated
            self._enter(element, tag, look)
            if generated is not None:
                self._add_generated(generated, "before", look)
        self._visit_children(element, tag)
        self.on_first_line &= not tag.is_block
        look = None
        if len(self._first_looks) > len(self._path):
            look = self._first_looks.pop()
            if generated is not None:
                self._add_generated(generated, "after", look)
            traits: cython.int = self._last_traits()
            if traits & _REORDERS and look.override:
                self._add("\u202c")
            if self._gap is not _LINE_END and self._parts_words(tag, traits):
                self._gap = _LINE_END
        self._path.pop()
        if self._other_depth > len(self._path):
            self._other_depth = len(self._path)
            for device in self._devices:
                del self._looks[device][self._other_depth + 1 :]
        return look if look is not None and traits & _REORDERS else None

    @cython.cfunc
    def _enter(self, element: Any, tag: _Tag, look: Any) -> cython.void:
        traits: cython.int = self._last_traits()
        if self._gap is not _LINE_END and self._parts_words(tag, traits):
            self._gap = _LINE_END
        if (
            tag.link
            and len(self.links) < _MAX_LINKS
            and (traits & _DRAWN or self._shows_elsewhere(-1))
        ):
            link: str | None = _attribute(element, tag.link) or _attribute(element, "xlink:href")
            if link:
                self.links.append(link.strip()[:_WRAPPED_LINK_CHARACTERS])
        if tag.name == "img" or tag.name == "input":
            self._add_caption(element, tag.name, look)

    @cython.cfunc
    def _parts_words(self, tag: _Tag, traits: cython.int) -> cython.bint:
        if self._styled and traits & _DRAWN:
            return traits & _PARTS_WORDS
        return tag.is_block and (traits & _DRAWN or self._shows_elsewhere(-1))

    @cython.cfunc
    @cython.inline
    def _last_traits(self) -> cython.int:
        return self._traits[len(self._path) & 1023]

    @cython.cfunc
    def _current(self) -> Any:
        """The look of the last element of the path, on the first device."""
        looks = self._first_looks
        while len(looks) <= len(self._path):
            look = self._next_look(looks, 0) if self._styled else _EMPTY_PAGE
            looks.append(look)
            traits: cython.int = look.traits
            self._traits[len(looks) - 1 & 1023] = traits
            if traits & _REORDERS and look.override:
                self._add(chr(look.override))
        return looks[len(looks) - 1]

    @cython.cfunc
    def _visit_children(self, element: Any, tag: _Tag) -> cython.void:
        start: cython.Py_ssize_t = len(self._text)
        depth: cython.Py_ssize_t = len(self._path)
        begin: cython.Py_ssize_t
        moved: list[tuple[float, int, int]] | None = None
        data: str
        for child in element:
            if type(child) is _ELEMENT:
                begin = len(self._text)
                look = self._visit(child)
                if look is not None and look.is_moved:
                    moved = moved or []
                    moved.append((look.order, begin, len(self._text)))
            elif type(child) is _TEXT:
                data = child.data
                if not _is_blank(data):
                    if tag.name == "details" and self._styled and "open" not in element.attrs:
                        self.hidden += count_visible(data)
                    else:
                        self._add_text(data, self._current())
                elif not self._gap:
                    look = self._current()
                    if not look.is_flex and (look.traits & _DRAWN or self._shows_elsewhere(-1)):
                        self._gap = " "
        if moved is not None:
            self._reorder(start, moved, self._first_looks[depth].reverses)

    @cython.cfunc
    @cython.inline
    def _add(self, text: str) -> None:
        if self._gap:
            self._text.append(self._gap)
            self._gap = ""
        self._text.append(text)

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
        self._spend(20 * len(runs) + sum([len(run[2]) for run in runs]) / 50)
        filled = [run for run in runs if run[2]]
        texts = [run[2] for run in sorted(filled, reverse=reverses)]
        if texts != [run[2] for run in filled]:
            # Each run has its gap in front. Where there are none, the runs spell a word.
            spelled = True not in [run[2][0].isspace() for run in filled[1:]]
            self._text[start:] = [
                "\n",
                "".join([t.lstrip() for t in texts]) if spelled else " ".join(texts),
            ]

    @cython.cfunc
    def _add_text(self, data: str, look: Any) -> None:
        self._flow += len(data) // _CHARACTERS_A_PIXEL
        if _shows(look, len(data), self._flow, self) or self._shows_elsewhere(len(data)):
            self._add(data.replace("\n", " "))
        else:
            self.hidden += count_visible(data)

    @cython.cfunc
    def _add_caption(self, element: Any, name: str, look: Any) -> None:
        """Mail clients show the alt text until their user asks for the pictures."""
        kind = "image" if name == "img" else (_attribute(element, "type") or "").lower()
        if kind == "image":
            text = _attribute(element, "alt")
        elif kind in ("hidden", "radio", "checkbox"):
            return
        else:
            text = _attribute(element, "value") or _attribute(element, "placeholder")
        if not text or text.isspace():
            return
        if look.traits & IS_SPECK:
            self.hidden += count_visible(text)
        elif len(text) <= MAX_CAPTION_CHARACTERS:
            self._add_text(f" {text} ", look)
        elif look.shows(len(text), self._flow, self):
            self.captions.append(text)

    @cython.cfunc
    def _add_generated(self, generated: list[Any], place: str, look: Any) -> None:
        rules = [rule for rule in generated if rule[2] == place]
        if rules:
            text = rules[len(rules) - 1][3]
            self._spend(50 * len(text))
            ruled = b"".join([rule[1][0] for rule in rules])
            own = look.child(ORDINARY, self._flow, b"", ruled, b"")
            if own.shows(len(text), self._flow, self):
                self._add(text)

    @cython.cfunc
    def _shows_elsewhere(self, characters: cython.Py_ssize_t) -> cython.bint:
        """Whether another device shows, at the end of the path, so much text; or a box, for -1.

        The walk follows the first device. The others are worked out only for what that one hides.
        """
        if not self._styled or not self._devices:
            return False
        self._other_depth = len(self._path)
        looks: list[Any]
        for device in self._devices:
            looks = self._looks[device]
            while len(looks) <= len(self._path):
                looks.append(self._next_look(looks, device))
            look = looks[len(looks) - 1]
            if look.traits & _DRAWN if characters < 0 else look.shows(characters, self._flow, self):
                return True
        return False

    @cython.cfunc
    def _next_look(self, looks: list[Any], device: cython.int) -> Any:
        """Of the first element of the path that has none in `looks` yet.

        Its declarations are gathered weakest first (CSS Cascade Level 5).
        """
        depth: cython.Py_ssize_t = len(looks)
        parent = looks[depth - 1]
        opened: tuple[Any, ...] = self._path[depth - 1]
        element = opened[0]
        tag: _Tag = opened[2]
        settings: bytes = tag.settings
        self._generated = None
        ruled = (
            b""
            if self._sheet is None
            else _matching(self._sheet, element, opened[1], depth, device)
        )
        if tag.name == _RENAMED:
            return _child_look(parent, ORDINARY, self._flow, settings, b"", b"")
        if tag.name == "a":
            # The parser may repeat a link, with any number of attributes, in every paragraph.
            attributes = element.attrs
            self._spend(len(attributes))
            if "href" in attributes:
                settings += self._link_settings
        elif tag.name == "body":
            self._link_settings += self._hint(element, "link")
        for hint in tag.hints:
            settings += self._hint(element, hint)
        if self._rare and element in self._rare:
            settings += self._rare[element]
        css: str | None = _attribute(element, "style")
        block: tuple[Any, ...] = self._block(css) if css else _NO_BLOCK
        variables = self._variables.get(parent) if self._variables else None
        own: bytes = block[0]
        if type(ruled) is not bytes or block[1] is not None or block[2] is not None:
            matches: Any = [(0, (ruled, None, None), "", "")] if type(ruled) is bytes else ruled
            self._generated = [match for match in matches if match[2]] or None
            blocks = [*[match[1] for match in matches if not match[2]], block]
            for block in blocks:
                variables = variables if block[1] is None else {**(variables or {}), **block[1]}
                self._spend(20 + 10 * len(variables or ()))
            ruled, own = b"".join([self._resolved(block, variables) for block in blocks]), b""
        self._spend(30 + (len(settings) + len(ruled) + len(own)) / 8)
        role = ORDINARY if tag.role is _OLD_TABLE and not self._quirks else tag.role
        look = _child_look(parent, role, self._flow, settings, ruled, own)
        if variables is not None:
            self._variables[look] = variables
        return look

    @cython.cfunc
    @cython.inline
    def _spend(self, work: cython.double) -> cython.void:
        self._work += work
        if self._work > 10_000:
            work, self._work = self._work, 0
            self._budget.spend(work)

    @cython.cfunc
    def _block(self, css: str) -> tuple[Any, ...]:
        self._spend(10 * len(css))
        block = self._blocks.get(css)
        if block is None:
            block = self._kept(css, block_of(declarations_in(css), self._quirks))
        return block  # type: ignore[no-any-return]

    @cython.cfunc
    def _hint(self, element: Any, name: str) -> bytes:
        """The settings that an attribute such as `bgcolor` stands for."""
        value: str | None = _attribute(element, name)
        if not value:
            return b""
        self._spend(200 + len(value))
        # No style sheet can hold a NUL.
        key = name + "\0" + value
        block = self._blocks.get(key)
        if block is None:
            block = self._kept(key, block_of([hinted_css(name, value)], True))
        return block[0]  # type: ignore[no-any-return]

    @cython.cfunc
    def _kept(self, key: str, block: Any) -> Any:
        if len(key) <= _CACHED_CHARACTERS:
            if len(self._blocks) >= _CACHED_BLOCKS:
                self._blocks.clear()
            self._blocks[key] = block
        return block

    @cython.cfunc
    def _resolved(self, block: Any, variables: dict[str, str] | None) -> Any:
        """The settings of a block with `var()` replaced. What is left of it counts as unsure."""
        settings, _, declarations = block
        if declarations is None:
            return settings
        variables = variables or {}
        css = ";".join(declarations)
        for _ in range(_MAX_SUBSTITUTIONS):
            pieces = _VARIABLE.split(css)
            if len(pieces) == 1:
                break
            for at in range(1, len(pieces), 3):
                pieces[at], pieces[at + 1] = (
                    variables.get(pieces[at], pieces[at + 1]) or "unset",
                    "",
                )
            self._spend(100 + 20 * sum(map(len, pieces)))
            css = "".join(pieces)
        return self._block(css)[0]


@cython.cfunc
@cython.inline
def _is_blank(text: str) -> cython.bint:
    char: cython.Py_UCS4
    for char in text:  # noqa: SIM110
        if char not in " \t\r\n":
            return False
    return True
