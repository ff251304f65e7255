# cython: language_level=3
"""The visible text, links and markup of HTML parts."""

import re

import cython
from turbohtml import Element, Text, parse

from deciban.core.message.style import GONE, Effect, effect_of, effects_by_selector

MAX_TAGS = 16_000
MAX_LINKS = 200
LINK_CHARACTERS = 500
MARKUP_ELEMENTS = 40
MARKUP_VALUE_CHARACTERS = 60

# The parser copies each unclosed formatting element into every later paragraph. In long HTML
# they are renamed, so that they count as ordinary inline elements.
_MAX_TAGS_WITH_FORMATTING = 800
_FORMATTING = re.compile(
    r"(?:(?<=<)|(?<=</))(?=(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/>])", re.I
)
_RENAMED = "x-"

_UNSEEN = frozenset(["iframe", "noembed", "noframes", "script", "style", "template", "title"])
_BLOCKS = frozenset(
    """
    address article aside blockquote body br button caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li listing main menu
    nav ol option p plaintext pre section summary table td textarea th tr ul xmp
    """.split()  # noqa: SIM905
)


@cython.final
@cython.cclass
class Page:
    """Gathers what the HTML parts of one message show."""

    links = cython.declare(list, visibility="readonly")
    markup = cython.declare(list, visibility="readonly")
    _text: list[str]
    _sampled: cython.int
    _tags: cython.Py_ssize_t
    _allowance: cython.Py_ssize_t
    _styles: dict[str, Effect]
    _rules: dict[str, Effect]

    def __init__(self, sources: list[str]) -> None:
        """The sources that will be read share the limit on tags."""
        self.links = []
        self.markup = []
        self._sampled = 0
        self._styles = {}
        self._tags = sum([source.count("<") for source in sources])
        self._allowance = MAX_TAGS // max(len(sources), 1)

    def read(self, source: str) -> str:
        if self._tags > MAX_TAGS:
            source = _head_and_tail(source, self._allowance)
        if self._tags > _MAX_TAGS_WITH_FORMATTING:
            source = _FORMATTING.sub(_RENAMED, source)
        document = parse(source, positions=False, allow_declarative_shadow_roots=False)
        sheet = "".join([style.text for style in document.iter_elements("style")])
        self._rules = effects_by_selector(sheet) if sheet else {}
        self._text = []
        if document.root is not None:
            self._visit(document.root, 0)
        return "".join(self._text)

    @cython.cfunc
    def _visit(self, element: Element, hidden: cython.int) -> None:
        """The parser limits nesting to 512 levels, and with it this recursion."""
        tag: str = element.tag
        if tag in _UNSEEN:
            return
        attributes = element.attrs
        if attributes:
            hidden = self._hidden(element, hidden)
            if hidden & GONE:
                return
            link = element.attr("src" if tag == "img" else "href")
            if link and len(self.links) < MAX_LINKS:
                self.links.append(link.strip()[:LINK_CHARACTERS])
        if self._sampled < MARKUP_ELEMENTS:
            self._sample(tag, element)
        block: cython.bint = tag in _BLOCKS
        if block:
            self._text.append(" ")
        for child in element:
            if type(child) is Element:
                self._visit(child, hidden)
            elif type(child) is Text and not hidden:
                self._text.append(child.data)
        if block:
            self._text.append(" ")

    @cython.cfunc
    def _hidden(self, element: Element, hidden: cython.int) -> cython.int:
        if element.attr("hidden") is not None:
            hidden |= GONE
        if self._rules:
            names = ["." + name for name in (element.attr("class") or "").split()]
            for name in [*names, "#" + (element.attr("id") or "")]:
                if name in self._rules:
                    hidden = _apply(self._rules[name], hidden)
        if style := element.attr("style"):
            effect = self._styles.get(style)
            if effect is None:
                effect = self._styles[style] = effect_of(style)
            hidden = _apply(effect, hidden)
        return hidden

    @cython.cfunc
    def _sample(self, tag: str, element: Element) -> None:
        self._sampled += 1
        self.markup.append("<" + tag.removeprefix(_RENAMED))
        for name in element.attrs:
            self.markup.append(f"{name}={(element.attr(name) or '')[:MARKUP_VALUE_CHARACTERS]}")


@cython.cfunc
def _apply(effect: Effect, hidden: cython.int) -> cython.int:
    hides: cython.int = effect[0]
    shows: cython.int = effect[1]
    return hidden & ~shows | hides


def _head_and_tail(source: str, tags: int) -> str:
    pieces = source.split("<", tags // 2)
    pieces[-1:] = pieces[-1].rsplit("<", tags // 2)[-(tags // 2) :]
    return "<".join(pieces)
