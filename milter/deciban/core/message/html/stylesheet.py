# cython: language_level=3
"""The rules of a page's style sheets that apply to an element, in the order of the cascade.

A rule is filed under the id, class or tag that its subject must have. Most rules in mail match
nothing, so a rule is read only when an element with that name comes.
"""

import re
from functools import lru_cache
from typing import Any

import cython
from turbohtml import Element
from turbohtml.convert import SelectorSyntaxError, css_specificity

from deciban.core.message.html.conditions import ALL, ALWAYS, UNKNOWN, Truth, both, holds
from deciban.core.message.html.properties import Block
from deciban.core.message.html.syntax import (
    Items,
    TooComplexError,
    parse,
    split_at_commas,
    without_comments,
)

MAX_NESTING = 16
MAX_SELECTOR_CHARACTERS = 500

# In units of `Budget`.
_FILING_COST = cython.declare(cython.const[cython.int], 100)
_READING_COST = cython.declare(cython.const[cython.int], 1500)
_UNLAYERED = cython.declare(cython.const[cython.int], 1000)

_AT_RULE = re.compile(r"@([\w-]*)\s*(.*)", re.S)
_HTML_COMMENT_MARKS = re.compile(r"(?:\s*(?:<!--|-->))+")
_PSEUDO_ELEMENT = re.compile(r"::?(before|after|first-line|first-letter)$|::[\w-]+.*", re.I | re.S)
_UNVISITED_LINK = re.compile(r":(?:any-)?link\b", re.I)
_SEARCHES = re.compile(r"~|:has|:nth|-of-type", re.I)
_matches = cython.declare(object, Element.matches)


@cython.final
@cython.cclass
class Budget:
    """The work that the styles of one message may take, in units of about ten nanoseconds."""

    _left: cython.double

    def __init__(self) -> None:
        self._left = 25e6

    @cython.ccall
    def spend(self, work: cython.double) -> None:
        self._left -= work
        if self._left < 0:
            raise TooComplexError


@cython.final
@cython.cclass
class _Rule:
    prelude: str
    items: Items
    devices: cython.int
    unsure: cython.bint
    layer: cython.int
    number: cython.int
    selectors: tuple[Any, ...]
    block: Any


@cython.final
@cython.cclass
class StyleSheet:
    """All the sheets of one page."""

    is_empty = cython.declare(cython.bint, visibility="readonly")
    varies = cython.declare(cython.bint, visibility="readonly")
    """Whether a rule that has been tried applies on some devices only."""
    _by_id: dict[str, list[tuple[_Rule, int]]]
    _by_class: dict[str, list[tuple[_Rule, int]]]
    _by_tag: dict[str, list[tuple[_Rule, int]]]
    _layers: dict[str, int]
    _rules: cython.int
    _quirks: bool
    _tags: cython.double
    _budget: Budget

    def __init__(self, quirks: bool, tags: int, budget: Budget) -> None:
        self._by_id, self._by_class, self._by_tag, self._layers = {}, {}, {}, {}
        self._quirks, self._tags, self._budget = quirks, tags, budget
        self.is_empty = True

    def add(self, css: str, media: str) -> None:
        self._add_items(parse(css), "", holds(media) if media else ALWAYS, _UNLAYERED, 0)

    @cython.cfunc
    def _add_items(
        self, items: Items, parent: str, truth: "Truth", layer: cython.int, depth: cython.int
    ) -> None:
        """`parent` is the selector of the rule around these items, if there is one."""
        prelude: str
        if depth > MAX_NESTING:
            raise TooComplexError
        if not truth[1]:
            return
        if parent:
            self._file(parent, items, truth, layer)
        spoiled: cython.bint = False
        for item in items:
            if type(item) is str:
                if not parent:
                    spoiled = not self._statement(item)
                continue
            # Outside a rule, a stray semicolon becomes part of the next selector and voids it.
            if spoiled:
                spoiled = False
                continue
            prelude = _tidy(item[0])
            if not prelude.startswith("@"):
                if parent:
                    self._budget.spend((prelude.count("&") + prelude.count(",") + 1) * len(parent))
                    prelude = _nested(parent, prelude)
                if prelude:
                    self._add_items(item[1], prelude, truth, layer, depth + 1)
                continue
            name, condition = _AT_RULE.findall(prelude)[0]
            name = name.lower()
            self._budget.spend(_READING_COST)
            if name in ("media", "supports"):
                inner = both(truth, holds(condition, name == "supports"))
                self._add_items(item[1], parent, inner, layer, depth + 1)
            elif name == "layer":
                rank = self._layer(condition or str(len(self._layers)))
                self._add_items(item[1], parent, truth, rank, depth + 1)
            elif name in ("container", "scope", "-moz-document") or "\\" in prelude:
                self._add_items(item[1], parent, both(truth, UNKNOWN), layer, depth + 1)

    @cython.cfunc
    def _statement(self, statement: str) -> cython.bint:
        """Whether it is an at-rule."""
        statement = _tidy(statement)
        if statement.startswith("@layer"):
            for name in statement[6:].split(","):
                self._layer(name.strip())
        return statement.startswith("@")

    @cython.cfunc
    def _layer(self, name: str) -> int:
        return self._layers.setdefault(name, min(len(self._layers), _UNLAYERED - 1))

    @cython.cfunc
    def _file(self, prelude: str, items: Items, truth: "Truth", layer: cython.int) -> None:
        rule: _Rule = _Rule.__new__(_Rule)
        rule.prelude, rule.items, rule.layer, rule.number = prelude, items, layer, self._rules
        rule.devices, rule.unsure = truth[1], truth[0] != truth[1]
        self._rules += 1
        self.is_empty = False
        selectors = split_at_commas(prelude) if "," in prelude else [prelude]
        for number, selector in enumerate(selectors):
            self._budget.spend(_FILING_COST + len(selector))
            name: str = _subject(selector)
            if name.startswith("."):
                self._by_class.setdefault(name[1:], []).append((rule, number))
            elif name.startswith("#"):
                self._by_id.setdefault(name[1:], []).append((rule, number))
            else:
                self._by_tag.setdefault(name, []).append((rule, number))

    def matching(self, element: Element, tag: str, depth: int, device: int) -> list[Any]:
        """(rank, block, pseudo-element) for each rule that applies, the weakest first."""
        found: list[Any] = []
        names: str | None
        self._try(self._by_tag.get(tag), element, depth, device, found)
        self._try(self._by_tag.get(""), element, depth, device, found)
        if self._by_class and (names := element.attr("class")):
            self._budget.spend(len(names))
            for name in names.lower().split():
                self._try(self._by_class.get(name), element, depth, device, found)
        if self._by_id and (names := element.attr("id")):
            self._budget.spend(len(names))
            self._try(self._by_id.get(names.lower()), element, depth, device, found)
        if len(found) > 1:
            found.sort(key=_rank)
        return found

    @cython.cfunc
    def _try(
        self,
        filed: list[tuple[_Rule, int]] | None,
        element: "Element",
        depth: cython.double,
        device: cython.int,
        found: list[Any],
    ) -> None:
        rule: _Rule
        reach: cython.int
        if filed is None:
            return
        self._budget.spend(5 * len(filed))
        for rule, number in filed:
            self.varies |= rule.devices != ALL
            if not rule.devices >> device & 1:
                continue
            if rule.selectors is None:
                self._read(rule)
            if rule.block is None:
                continue
            selector, specificity, pseudo, reach = rule.selectors[number]
            if pseudo is None:
                continue
            if selector:
                steps = (1.0, depth / 8, depth * depth / 8, self._tags)[reach]
                self._budget.spend(20 + len(selector) * steps)
                if not _matches(element, selector):
                    continue
            self._budget.spend(50 + 5 * len(rule.items))
            found.append(((rule.layer, specificity, rule.number), rule.block, pseudo))

    @cython.cfunc
    def _read(self, rule: _Rule) -> None:
        self._budget.spend(_READING_COST * (1 + rule.prelude.count(",")))
        rule.selectors = ()
        block = Block(rule.items, self._quirks, rule.unsure)
        if block.normal or block.important or block.variables:
            read = _selectors if len(rule.prelude) > MAX_SELECTOR_CHARACTERS else _known_selectors
            rule.selectors, doubtful = read(rule.prelude)
            rule.block = Block(rule.items, self._quirks, True) if doubtful else block


def _rank(match: tuple[Any, ...]) -> Any:
    return match[0]


def _tidy(prelude: str) -> str:
    prelude = without_comments(prelude, "").strip()
    if prelude.startswith(("<!--", "-->")):
        return prelude[_HTML_COMMENT_MARKS.match(prelude).end() :].strip()  # type: ignore[union-attr]
    return prelude


def _nested(parent: str, prelude: str) -> str:
    """CSS Nesting: "&" stands for the rule around, and is implied in front."""
    selectors = [each if "&" in each else f"& {each}" for each in split_at_commas(prelude)]
    return ",".join(selectors).replace("&", f":is({parent})")


@cython.cfunc
def _subject(selector: str) -> str:
    """An "#id", ".class" or "tag" that every match has, in lower case; else the empty string."""
    start: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t = 0
    depth: cython.int = 0
    in_name: cython.bint = True
    at: cython.Py_ssize_t
    char: cython.Py_UCS4
    if "\\" in selector:
        return ""
    quote: cython.Py_UCS4 = " "
    for at in range(len(selector)):
        char = selector[at]
        if quote != " ":
            quote = " " if char == quote else quote
        elif char in "\"'":
            quote = char
        elif char in "([":
            depth += 1
            in_name = False
        elif char in ")]":
            depth -= 1
        elif depth:
            continue
        elif char in " \t\r\n\f>+~|":
            start = end = at + 1
            in_name = True
        elif char in ".#":
            start, end, in_name = at, at + 1, True
        elif char in ":*":
            in_name = False
        elif in_name:
            end = at + 1
    return selector[start:end].lower()


def _selectors(prelude: str) -> tuple[tuple[Any, ...], bool]:
    """The selectors of a rule, and whether it is in doubt that a browser obeys the rule.

    Each is (text, specificity, pseudo-element, how far matching may search). One that is not
    understood has no text, and matches all that it is filed under.
    """
    selectors = []
    doubtful = False
    for selector in split_at_commas(prelude):
        pseudo: str | None = ""
        if found := _PSEUDO_ELEMENT.search(selector):
            selector = selector[: found.start()]
            selector += "*" if selector[-1:] in " >+~" else ""
            pseudo = found[1] and found[1].lower()
            if pseudo not in ("before", "after"):
                doubtful, pseudo = True, pseudo and ""
        selector = _UNVISITED_LINK.sub("[href]", selector)
        try:
            if len(selector) > MAX_SELECTOR_CHARACTERS or ":scope" in selector.lower():
                raise TooComplexError
            specificity = css_specificity(selector)[0]
        except (SelectorSyntaxError, RecursionError):
            # If it names nothing, it is far likelier a typing error than a rule for everything.
            selector, specificity, doubtful = "", (0, 0, 0), True
            pseudo = pseudo if _subject(prelude) else None
        reach = 3 if _SEARCHES.search(selector) else min(selector.count("(") + (" " in selector), 2)
        selectors.append((selector, specificity, pseudo, reach))
    return tuple(selectors), doubtful


_known_selectors = lru_cache(maxsize=2048)(_selectors)
