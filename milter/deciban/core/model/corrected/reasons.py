"""Turns the tokens' shares of the evidence into words and phrases that a person can read."""

from collections import defaultdict
from collections.abc import Sequence

from deciban.core.model.corrected.scanner import Span
from deciban.core.model.corrected.tokens import TEXT
from deciban.core.model.interface import Reason

_LONGEST = 60


def reasons_from(
    spans: Sequence[Span], shares: Sequence[float], counts: Sequence[Sequence[int]]
) -> list[Reason]:
    """A fragment counts toward the word that it lies in. Shapes are left to the remainder."""
    totals: dict[str, float] = defaultdict(float)
    lessons: dict[str, Sequence[int]] = {}
    for (source, text, start, end, whole), share, count in zip(spans, shares, counts, strict=True):
        if whole:
            label = _label(source, text[start:end])
            lessons.setdefault(label, count)
            totals[label] += share
        elif start < end:
            totals[_label(source, _word_at(text, start))] += share
    return [Reason(label, totals[label], *count) for label, count in lessons.items()]


def _label(source: str, words: str) -> str:
    words = " ".join(words.lower().split())
    if len(words) > _LONGEST:
        words = words[:_LONGEST] + "..."
    return words if source == TEXT else f"{source}: {words}"


def _word_at(text: str, at: int) -> str:
    start = end = at
    while start and text[start - 1].isalnum():
        start -= 1
    while end < len(text) and text[end].isalnum():
        end += 1
    return text[start:end]
