# cython: language_level=3
"""The text and the links that HTML shows."""

import cython
from turbohtml import Element, Text, parse

from deciban.core.message import style
from deciban.core.message.style import effect_of
from deciban.core.message.stylesheet import effects_by_name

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
_STYLE_OF_ATTRIBUTE = {
    "bgcolor": "background:",
    "background": "background:url ",
    "color": "color:",
    "text": "color:",
    "hidden": "display:none;",
}


def visible_text(source: str, links: list[str]) -> str:
    """Also adds the targets of visible links and pictures to `links`."""
    document = parse(source, positions=False, allow_declarative_shadow_roots=False)
    sheet = "".join([element.text for element in document.iter_elements("style")])
    page = _Page(effects_by_name(sheet) if sheet else {}, links, len(source))
    if document.root is not None:
        page.visit(document.root, style.WHITE_PAPER)
    return "".join(page.text)


@cython.final
@cython.cclass
class _Page:
    text: list[str]
    _links: list[str]
    _rules: dict[str, int]
    _effects: dict[str, int]
    _attribute_room: cython.Py_ssize_t

    def __init__(self, rules: dict[str, int], links: list[str], size: int) -> None:
        self.text = []
        self._links = links
        self._rules = rules
        self._effects = {}
        # The parser repeats the attributes of an unclosed element in each later paragraph.
        self._attribute_room = 4 * size + 100_000

    @cython.cfunc
    def visit(self, element: "Element", hiding: cython.int) -> None:
        """The parser limits nesting to 512 levels, and with it this recursion."""
        tag: str = element.tag
        if tag in _UNSEEN:
            return
        implied: cython.int = 0
        inline: cython.int = 0
        ruled: cython.int = self._rules.get(tag, 0) | self._rules.get("*", 0) if self._rules else 0
        link = None
        name: str
        for name in element.attrs if self._attribute_room > 0 else ():
            self._attribute_room -= len(name)
            if name == "style":
                inline = self._effect(self._value(element, name))
            elif name == "href" or name == "src":
                link = self._value(element, name)
                implied |= _LINK_EFFECT
            elif name == "class" or name == "id":
                if self._rules:
                    ruled |= self._ruled("#" if name == "id" else ".", self._value(element, name))
            elif name in _STYLE_OF_ATTRIBUTE:
                implied |= self._effect(_STYLE_OF_ATTRIBUTE[name] + self._value(element, name))
        hiding = _apply(_apply(_apply(hiding, implied), ruled & ~(ruled >> 8 & 0xFF)), inline)
        hiding &= ~(ruled >> 16)
        if hiding & _GONE:
            return
        if link and len(self._links) < MAX_LINKS:
            self._links.append(link.strip()[:LINK_CHARACTERS])
        seen: cython.bint = not hiding & _UNREADABLE and hiding & _WHITE_ON_WHITE != _WHITE_ON_WHITE
        block: cython.bint = tag in _BLOCKS
        if block:
            self.text.append(" ")
        for child in element:
            if type(child) is Element:
                self.visit(child, hiding)
            elif seen and type(child) is Text:
                self.text.append(child.data)
        if block:
            self.text.append(" ")

    @cython.cfunc
    def _value(self, element: "Element", name: str) -> str:
        value: str = element.attr(name) or ""
        self._attribute_room -= len(value)
        return value

    @cython.cfunc
    def _effect(self, declarations: str) -> cython.int:
        effect = self._effects.get(declarations)
        if effect is None:
            effect = self._effects[declarations] = effect_of(declarations)
        return effect

    @cython.cfunc
    def _ruled(self, sign: str, names: str) -> cython.int:
        effect: cython.int = 0
        for name in names.split():
            effect |= self._rules.get(sign + name, 0)
        return effect


@cython.cfunc
@cython.inline
def _apply(hiding: cython.int, effect: cython.int) -> cython.int:
    return (hiding & ~(effect >> 8) | effect) & 0xFF
