# cython: language_level=3
"""What the rules of a style sheet do to the visibility of classes, ids and tags."""

import re

import cython

from deciban.core.message.style import effect_of, without_comments

MAX_RULES = 2000
"""The first and the last half of this many are read."""

_NAME = re.compile(r"[.#]?[\w-]+")
_SUBJECT = re.compile(r"[\w.#-]*")
_MAX_SELECTORS = 50


def effects_by_name(sheet: str) -> dict[str, int]:
    """Maps `.class`, `#id`, `tag` and `*` to an effect.

    Only a rule for one bare name, outside any condition, can hide. Any rule that may show the
    name prevails, so that a cascade too subtle for this reading cannot take text out of sight.
    """
    effects: dict[str, int] = {}
    rules: list[str] = without_comments(sheet).split("}")
    del rules[MAX_RULES // 2 : -MAX_RULES // 2]
    depth: cython.int = 0
    effect: cython.int
    merged: cython.int
    for rule in rules:
        pieces: list[str] = rule.split("{")
        depth = max(depth + len(pieces) - 2, 0)
        effect = effect_of(pieces[-1]) if len(pieces) > 1 else 0
        if not effect:
            continue
        for selector in pieces[-2].split(",", _MAX_SELECTORS):
            selector = selector.strip()
            certain = not depth and _NAME.fullmatch(selector) is not None
            name = selector if certain else _subject(selector)
            name = name if name.startswith((".", "#")) else name.lower()
            merged = effects.get(name, 0) | (effect if certain else effect & ~0xFF)
            effects[name] = merged & ~(merged >> 8 & 0xFF)
    return effects


def _subject(selector: str) -> str:
    """A name that every element matching the selector bears."""
    last = selector.rpartition(" ")[2].rpartition(">")[2]
    names = _NAME.findall(_SUBJECT.match(last)[0])  # type: ignore[index]
    return names[-1] if names else "*"
