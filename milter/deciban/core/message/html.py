# cython: language_level=3
"""The text and the links that HTML shows."""

import cython
from turbohtml import Document, Element, Text, parse

from deciban.core.message import style
from deciban.core.message.style import effect_of
from deciban.core.message.stylesheet import effects_by_name
from deciban.core.message.text import count_visible

MAX_LINKS = 200
LINK_CHARACTERS = 500

_GONE = cython.declare(cython.int, style.GONE)
_UNREADABLE = cython.declare(cython.int, style.TINY | style.INVISIBLE | style.CLEAR_INK)
_WHITE_ON_WHITE = cython.declare(cython.int, style.WHITE_INK | style.WHITE_PAPER)
_LINK_EFFECT = cython.declare(cython.int, effect_of("color: blue"))

_UNSEEN = frozenset(["iframe", "noembed", "noframes", "script", "style", "template", "title"])
_BLOCKS = frozenset(
    """
    address article aside blockquote body br button caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li listing main menu
    nav ol option p plaintext pre section summary table td textarea th tr ul xmp
    """.split()  # noqa: SIM905
)
_LINK_ATTRIBUTE = {"a": "href", "area": "href", "form": "action", "img": "src"}
_STYLE_OF_ATTRIBUTE = {
    "bgcolor": "background:",
    "background": "background:url ",
    "color": "color:",
    "text": "color:",
    "hidden": "display:none;",
}
# Looked up once: finding the method takes as long as calling it.
_attribute = cython.declare(object, Element.attr)
_STYLING = ",".join(["style", *(f"[{name}]" for name in _STYLE_OF_ATTRIBUTE)])


def visible_text(source: str, links: list[str], enough: int) -> str:
    """Stops once it has `enough` characters. Adds the targets of links and pictures to `links`."""
    page = _Page(links, enough, len(source))
    page.read(parse(source, positions=False, allow_declarative_shadow_roots=False))
    return "".join(page.text)


@cython.final
@cython.cclass
class _Page:
    text: list[str]
    _links: list[str]
    _wanted: cython.Py_ssize_t
    _counted_pieces: cython.Py_ssize_t
    _uncounted_size: cython.Py_ssize_t
    _attribute_room: cython.Py_ssize_t
    _rules: dict[str, int]
    _universal: cython.int
    _rules_name_ids: cython.bint
    _implied: dict[object, int]
    _effects: dict[str, int]

    def __init__(self, links: list[str], enough: int, size: int) -> None:
        self.text = []
        self._links = links
        self._wanted = enough
        self._counted_pieces = self._uncounted_size = 0
        # The parser repeats the attributes of an unclosed element in each later paragraph.
        self._attribute_room = 4 * size + 100_000
        self._implied = {}
        self._effects = {}

    @cython.cfunc
    def read(self, document: "Document") -> None:
        sheets = []
        for element in document.select(_STYLING):
            if element.tag == "style":
                sheets.append(element.text)
                continue
            styles = [
                prefix + self._value(element, name)
                for name, prefix in _STYLE_OF_ATTRIBUTE.items()
                if _attribute(element, name) is not None
            ]
            self._implied[element] = self._effect(";".join(styles))
        self._rules = effects_by_name("".join(sheets)) if sheets else {}
        self._universal = self._rules.get("*", 0)
        self._rules_name_ids = "#" in "".join(self._rules)
        if document.root is not None:
            self._visit(document.root, style.WHITE_PAPER)

    @cython.cfunc
    def _visit(self, element: "Element", hiding: cython.int) -> None:
        """The parser limits nesting to 512 levels, and with it this recursion."""
        tag: str = element.tag
        if tag in _UNSEEN:
            return
        hiding = self._hiding(element, tag, hiding)
        if hiding & _GONE:
            return
        if tag in _LINK_ATTRIBUTE and len(self._links) < MAX_LINKS:
            link = self._value(element, _LINK_ATTRIBUTE[tag])
            if link:
                self._links.append(link.strip()[:LINK_CHARACTERS])
        seen: cython.bint = not hiding & _UNREADABLE and hiding & _WHITE_ON_WHITE != _WHITE_ON_WHITE
        block: cython.bint = tag in _BLOCKS
        if block:
            self.text.append(" ")
        for child in element:
            if type(child) is Element:
                self._visit(child, hiding)
            elif seen and type(child) is Text:
                data: str = child.data
                self.text.append(data)
                self._uncounted_size += len(data)
                if self._uncounted_size >= self._wanted:
                    self._count()
            if self._wanted <= 0:
                break
        if block:
            self.text.append(" ")

    @cython.cfunc
    def _count(self) -> None:
        self._wanted -= count_visible("".join(self.text[self._counted_pieces :]))
        self._counted_pieces, self._uncounted_size = len(self.text), 0

    @cython.cfunc
    def _hiding(self, element: "Element", tag: str, hiding: cython.int) -> cython.int:
        """The ways in which an element is hidden, given those of its parent."""
        if tag == "a":
            hiding = _apply(hiding, _LINK_EFFECT)
        if self._implied:
            hiding = _apply(hiding, self._implied.get(element, 0))
        ruled: cython.int = 0
        if self._rules:
            ruled = self._rules.get(tag, 0)
            ruled |= self._universal | self._ruled(".", element, "class")
            if self._rules_name_ids:
                ruled |= self._ruled("#", element, "id")
            hiding = _apply(hiding, ruled & ~(ruled >> 8 & 0xFF))
        declarations = self._value(element, "style")
        if declarations:
            hiding = _apply(hiding, self._effect(declarations))
        return hiding & ~(ruled >> 16)

    @cython.cfunc
    def _value(self, element: "Element", name: str) -> str:
        if self._attribute_room <= 0:
            return ""
        value: str = _attribute(element, name) or ""
        self._attribute_room -= len(value)
        return value

    @cython.cfunc
    def _effect(self, declarations: str) -> cython.int:
        effect = self._effects.get(declarations)
        if effect is None:
            effect = self._effects[declarations] = effect_of(declarations)
        return effect

    @cython.cfunc
    def _ruled(self, sign: str, element: "Element", attribute: str) -> cython.int:
        effect: cython.int = 0
        names = self._value(element, attribute)
        if names:
            for name in names.split():
                effect |= cython.cast(cython.int, self._rules.get(sign + name, 0))
        return effect


@cython.cfunc
@cython.inline
def _apply(hiding: cython.int, effect: cython.int) -> cython.int:
    return (hiding & ~(effect >> 8) | effect) & 0xFF
