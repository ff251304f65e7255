# cython: boundscheck=False
"""The rules of a page's style sheets that apply to an element, in the order of the cascade.

Most rules in mail match nothing. So a rule that needs a class, id or attribute which the page lacks
is dropped unread, and the others are filed under a name that their subject must bear.
"""

import re
from functools import lru_cache
from operator import itemgetter
from typing import Any

import cython
from turbohtml import Element
from turbohtml.convert import SelectorSyntaxError

from deciban.core.message.html.blocks import block_of, declarations_in, generated_text
from deciban.core.message.html.conditions import (
    ALWAYS,
    DEVICES,
    MAX_CHARACTERS,
    UNKNOWN,
    Truth,
    holds,
)
from deciban.core.message.html.selectors import nested, selectors_of, subject_of
from deciban.core.message.html.syntax import (
    TooComplexError,
    parse,
    split_at_commas,
    without_comments,
)

MAX_NESTING = 16

# In units of `Budget`.
_FILING_COST = cython.declare(cython.const[cython.int], 100)
_READING_COST = cython.declare(cython.const[cython.int], 1500)
_UNLAYERED = cython.declare(cython.const[cython.int], 1000)

_AT_RULE = re.compile(r"@([\w-]*)\s*(.*)", re.S)
_HTML_COMMENT_MARKS = re.compile(r"(?:\s*(?:<!--|-->))+")
_PLAIN_ATTRIBUTE = re.compile(r"\[[a-z][a-z0-9-]*")
_attribute = cython.declare(object, Element.attr)
_matches = cython.declare(object, Element.matches)
_rank = itemgetter(0)


@cython.final
@cython.cclass
class Budget:
    """The work that the styles of one message may take, in units of about ten nanoseconds."""

    _left: cython.double

    def __init__(self) -> None:
        self._left = 25e6

    @cython.ccall
    def spend(self, work: cython.double) -> cython.void:
        self._left -= work
        if self._left < 0:
            raise TooComplexError


Match = tuple[int, Any, str, str]
"""A rule's rank in the cascade, its block, and the pseudo-element that it styles with its text."""


@cython.final
@cython.cclass
class _Rule:
    prelude: str
    body: str
    devices: cython.int
    unsure: cython.bint
    rank: cython.longlong
    text: str
    # These are None until the rule is read.
    selectors: tuple[Any, ...]
    block: Any


@cython.final
@cython.cclass
class _Candidates:
    """The rules that may apply to the elements with one tag, id and set of classes."""

    certain: Any
    """The answer of `StyleSheet.matching` where none of the others matches."""
    matches: list[Any]
    others: list[Any]
    """Those that depend on more than these names."""
    bits: cython.ulonglong
    """Of the names."""


@cython.final
@cython.cclass
class _Test:
    selector: str
    reach: cython.int
    """Matching looks at 0: the element, 1: those around it, 2: those again for each, 3: any."""
    bits: cython.ulonglong
    """Of the classes and ids that a match and the elements around it must have among them."""
    match: Any


@cython.final
@cython.cclass
class StyleSheet:
    """All the sheets of one page."""

    is_empty = cython.declare(cython.bint, visibility="readonly")
    generates = cython.declare(cython.bint, visibility="readonly")
    """Whether some rule may be for a pseudo-element with text."""
    _root: Any
    _present: dict[str, Any]
    """By ".class", "#id" or "[attribute", in lower case: whether the page has it."""
    _filed: dict[str, list[Any]]
    """(rule, number of the selector, its bits) by ".class", "#id", "tag" or the empty string."""
    _candidates: dict[Any, _Candidates]
    _bits: dict[str, Any]
    """A bit for each class and id that a selector names. Names may share one."""
    _bits_at = cython.declare(cython.ulonglong[1024])
    """By depth, the bits of the element that was asked about last, and of those around it."""
    _device_sets: cython.uint
    """A bit for each set of devices to which some rule applies."""
    _names_classes: cython.bint
    _names_ids: cython.bint
    _layers: dict[str, int]
    _rules: cython.int
    _quirks: bool
    _source: str
    _tags: cython.double
    _budget: Budget

    def __init__(self, root: Element, quirks: bool, source: str, budget: Budget) -> None:
        self._root, self._quirks, self._source, self._budget = root, quirks, source, budget
        self._present, self._filed, self._candidates, self._layers = {}, {}, {}, {}
        self._bits = {}
        self.is_empty = True

    def other_devices(self) -> tuple[int, ...]:
        """One for each way in which the rules can differ from those of the first device."""
        return _other_devices(self._device_sets)

    def add(self, css: str, media: str) -> None:
        self._add(css, "", holds(media[:MAX_CHARACTERS]) if media else ALWAYS, _UNLAYERED, 0)

    @cython.cfunc
    def _add(
        self, css: str, parent: str, truth: tuple[int, int], layer: cython.int, depth: cython.int
    ) -> None:
        """`parent` is the selector of the rule around this CSS, if there is one."""
        prelude: str
        body: str
        if depth > MAX_NESTING:
            raise TooComplexError
        if not truth[1]:
            return
        if parent:
            self._file(parent, css, truth, layer)
            if "{" not in css:
                return
        self._budget.spend(len(css) * depth)
        spoiled: cython.bint = False
        for item in parse(css):
            if type(item) is str:
                if not parent:
                    spoiled = not self._statement(item)
                continue
            # Outside a rule, a stray semicolon becomes part of the next selector and voids it.
            if spoiled:
                spoiled = False
                continue
            prelude, body = item
            prelude = _tidy(prelude)
            if not prelude.startswith("@"):
                if parent:
                    self._budget.spend((prelude.count("&") + prelude.count(",") + 1) * len(parent))
                    prelude = nested(parent, prelude)
                if prelude:
                    self._add(body, prelude, truth, layer, depth + 1)
                continue
            name, condition = _AT_RULE.findall(prelude)[0]
            name = name.lower()
            self._budget.spend(_READING_COST)
            if name in ("media", "supports"):
                inner = _both(truth, holds(condition[:MAX_CHARACTERS], name == "supports"))
                self._add(body, parent, inner, layer, depth + 1)
            elif name == "layer":
                rank = self._layer(condition or str(len(self._layers)))
                self._add(body, parent, truth, rank, depth + 1)
            elif name in ("container", "scope", "-moz-document") or "\\" in prelude:
                self._add(body, parent, _both(truth, UNKNOWN), layer, depth + 1)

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
    def _file(self, prelude: str, body: str, truth: Any, layer: cython.longlong) -> None:
        rule: _Rule = None  # type: ignore[assignment]
        name: str
        selectors: list[str] = split_at_commas(prelude) if "," in prelude else [prelude]
        selector: str
        for number, selector in enumerate(selectors):
            self._budget.spend(_FILING_COST + len(selector))
            needed: list[str] = []
            subject: str = subject_of(selector, needed)
            for name in needed:
                if not self._has(name):
                    break
            else:
                if rule is None:
                    rule = self._new_rule(prelude, body, truth, layer)
                bits = self._bits_of(needed)
                if "+" in selector or "~" in selector:
                    bits = 0
                self._filed.setdefault(subject, []).append((rule, number, bits))

    @cython.cfunc
    def _bits_of(self, names: list[str]) -> cython.ulonglong:
        bits: cython.ulonglong = 0
        for name in names:
            if not name.startswith("["):
                self._names_classes |= name.startswith(".")
                self._names_ids |= name.startswith("#")
                place: cython.int = self._bits.setdefault(name, len(self._bits) % 64)
                bits |= cython.cast(cython.ulonglong, 1) << place
        return bits

    @cython.cfunc
    def _new_rule(self, prelude: str, body: str, truth: Any, layer: cython.longlong) -> _Rule:
        rule: _Rule = _Rule.__new__(_Rule)
        rule.prelude, rule.body, rule.rank = prelude, body, layer << 48 | self._rules
        rule.devices, rule.unsure = truth[1], truth[0] != truth[1]
        self._rules += 1
        self.is_empty = False
        rule.text = generated_text(body) if ":" in prelude else ""
        self.generates |= bool(rule.text)
        self._device_sets |= 1 << rule.devices
        return rule

    @cython.cfunc
    def _has(self, name: str) -> cython.bint:
        found = self._present.get(name)
        if found is None:
            sign = name[0]
            if sign == "[":
                self._budget.spend(len(self._source) / 8)
                plain: cython.bint = _PLAIN_ATTRIBUTE.fullmatch(name) is not None
                self._present[name] = (
                    not plain or self._root.parent.select_one(name + "]") is not None
                )
            elif sign not in self._present:
                self._note_all(sign, "class" if sign == "." else "id")
            found = self._present.get(name, False)
        return found

    @cython.cfunc
    def _note_all(self, sign: str, attribute: str) -> None:
        values: set[str] = set()
        value: str
        name: str
        for element in self._root.parent.select(f"[{attribute}]"):
            value = _attribute(element, attribute) or ""
            self._budget.spend(len(value))
            values.add(value)
        self._present[sign] = False
        for name in " ".join(values).lower().split():
            self._present[sign + name] = True

    def matching(self, element: Any, tag: str, depth: cython.int, device: cython.int) -> Any:
        """The packed settings of the rules that apply, weakest first.

        If one of them has variables or styles a pseudo-element, it is a list of `Match` instead.
        The elements around this one must have been asked about, from the root down.
        """
        classes: str | None = _attribute(element, "class") if self._names_classes else None
        name: str | None = _attribute(element, "id") if self._names_ids else None
        key = (
            tag if classes is None and name is None and not device else (tag, classes, name, device)
        )
        candidates: _Candidates = self._candidates.get(key)  # type: ignore[assignment]
        if candidates is None:
            candidates = self._candidates[key] = self._gather(
                tag, classes or "", name or "", device
            )
        if classes is not None or name is not None:
            self._budget.spend(len(classes or "") + len(name or ""))
        found: list[Any] | None = None
        bits: cython.ulonglong = self._bits_at[depth - 1 & 1023] | candidates.bits
        self._bits_at[depth & 1023] = bits
        self._budget.spend(len(candidates.others))
        test: _Test
        for test in candidates.others:
            if test.bits & ~bits:
                continue
            steps: cython.double = self._tags if test.reach == 3 else 1 + depth**test.reach / 8
            self._budget.spend(20 + len(test.selector) * steps)
            try:
                matched = _matches(element, test.selector)
            except (SelectorSyntaxError, ValueError, RecursionError):
                raise TooComplexError from None
            if matched:
                found = found or [*candidates.matches]
                found.append(test.match)
        return candidates.certain if found is None else self._in_order(found)

    @cython.cfunc
    def _gather(self, tag: str, classes: str, name: str, device: cython.int) -> _Candidates:
        candidates: _Candidates = _Candidates.__new__(_Candidates)
        candidates.matches, candidates.others = [], []
        names: list[str] = ["", tag, "#" + name] if name else ["", tag]
        each: str
        for each in classes.split():
            names.append("." + each)
        rule: _Rule
        subject: str
        filed: list[Any] | None
        for subject in names:
            lowered = subject.lower()
            place = self._bits.get(lowered)
            if place is not None:
                candidates.bits |= cython.cast(cython.ulonglong, 1) << cython.cast(
                    cython.int, place
                )
            filed = self._filed.get(lowered)
            if filed is None:
                continue
            for rule, number, bits in filed:
                self._budget.spend(30)
                if not rule.devices >> device & 1:
                    continue
                if rule.selectors is None:
                    self._read(rule)
                if rule.block is None:
                    continue
                selector, specificity, pseudo, reach = rule.selectors[number]
                if pseudo is None or (pseudo and not rule.text):
                    continue
                match = (rule.rank | specificity << 24, rule.block, pseudo, rule.text)
                if not selector or selector == subject:
                    candidates.matches.append(match)
                else:
                    test: _Test = _Test.__new__(_Test)
                    test.selector, test.reach, test.bits, test.match = selector, reach, bits, match
                    candidates.others.append(test)
                    if reach == 3 and not self._tags:
                        self._tags = self._source.count("<")
        candidates.certain = self._in_order(candidates.matches)
        return candidates

    @cython.cfunc
    def _in_order(self, matches: list[Any]) -> Any:
        if len(matches) > 1:
            matches.sort(key=_rank)
        settings = []
        is_plain: cython.bint = True
        match: tuple[Any, ...]
        block: tuple[Any, ...]
        for match in matches:
            block = match[1]
            self._budget.spend(20 + len(block[0]))
            is_plain &= not match[2] and block[1] is None and block[2] is None
            settings.append(block[0])
        return b"".join(settings) if is_plain else matches

    @cython.cfunc
    def _read(self, rule: _Rule) -> None:
        self._budget.spend(_READING_COST * (1 + rule.prelude.count(",")))
        rule.selectors = ()
        declarations = declarations_in(rule.body)
        block = block_of(declarations, self._quirks, rule.unsure)
        if block[0] or block[1] or rule.text:
            rule.selectors, doubtful = selectors_of(rule.prelude)
            rule.block = block_of(declarations, self._quirks, True) if doubtful else block


@lru_cache(maxsize=64)
def _other_devices(device_sets: int) -> tuple[int, ...]:
    used = [devices for devices in range(1 << DEVICES) if device_sets >> devices & 1]
    by_rules: dict[tuple[int, ...], int] = {}
    for device in range(DEVICES):
        by_rules.setdefault(tuple([devices >> device & 1 for devices in used]), device)
    return tuple(by_rules.values())[1:]


def _both(one: "Truth", other: "Truth") -> "Truth":
    return one[0] & other[0], one[1] & other[1]


@cython.cfunc
def _tidy(prelude: str) -> str:
    prelude = without_comments(prelude, "").strip()
    if prelude.startswith(("<!--", "-->")):
        return prelude[_HTML_COMMENT_MARKS.match(prelude).end() :].strip()  # type: ignore[union-attr]
    return prelude
