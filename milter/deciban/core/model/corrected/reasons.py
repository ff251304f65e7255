"""Turns the tokens' shares of the evidence into words and phrases that a person can read."""

from collections import defaultdict
from itertools import pairwise

from msgspec.structs import astuple

from deciban.core.delivery import Delivery
from deciban.core.model.corrected.arithmetic import DECIBELS_PER_NAT
from deciban.core.model.corrected.evidence import evidence_of, weigh_fairly
from deciban.core.model.corrected.features import SENDER, SOURCES, features_of, unpack, with_text
from deciban.core.model.corrected.scanner import Span
from deciban.core.model.corrected.tokens import TEXT
from deciban.core.model.interface import BASELINE, NOT_KEPT, Reason, State

_LONGEST = 60
_PASSAGE = "(one passage is judged, and not the whole text)"
_SHAPES = "(the pattern of capitals, digits and punctuation)"


def reasons_of(delivery: Delivery, state: State, tokens: bytes | None) -> list[Reason]:
    """Each token's share is in exactly one reason. A fragment counts toward its word."""
    spans: list[Span] = []
    features = features_of(delivery, spans)
    span_of = dict(zip(features.slots.tolist(), spans, strict=True))
    if tokens is not None:
        features = unpack(delivery, tokens)
    weighing, calibration, part, discount = weigh_fairly(features, state)
    evidence = evidence_of(features, state)
    if part and features.prose:
        spans = []
        features = with_text(features, features.prose.subject, part, spans)
        span_of |= zip(features.slots.tolist(), spans, strict=False)
    slope, offset = calibration.line()
    gain = DECIBELS_PER_NAT * calibration.restraint(slope * (weighing.content - discount) + offset)
    trait_gain = evidence.traits / weighing.traits if weighing.traits else 0.0

    slots, shares, lessons = features.slots.tolist(), weighing.shares(), weighing.lessons()
    totals: dict[tuple[str, str], float] = defaultdict(float)
    counts: dict[tuple[str, str], tuple[int, int] | None] = {}
    for source, (start, end) in zip(SOURCES, pairwise([0, *features.ends]), strict=True):
        for at in range(start, end):
            span = span_of.get(slots[at])
            piece = (source, _label(source, span) if span else NOT_KEPT)
            totals[piece] += shares[at] * (trait_gain if source == SENDER else gain * slope)
            if span and span[4]:
                counts.setdefault(piece, lessons[at])
    if discount:
        totals[TEXT, _PASSAGE] = -gain * slope * discount
    return [
        Reason(BASELINE, "the mix of the lessons", gain * offset),
        *(Reason(*piece, db, *(counts.get(piece) or ())) for piece, db in totals.items()),
        *(Reason(SENDER, *astuple(fact)) for fact in evidence.facts),
    ]


def _label(source: str, span: Span) -> str:
    origin, text, start, end, whole = span
    if source == SENDER:
        return text
    if whole or start < end:
        words = " ".join((text[start:end] if whole else _word_at(text, start)).lower().split())
    else:
        words = _SHAPES
    if len(words) > _LONGEST:
        words = words[:_LONGEST] + "..."
    return f"{origin}: {words or _SHAPES}" if source == "headers" else words or _SHAPES


def _word_at(text: str, at: int) -> str:
    start = end = at
    while start and text[start - 1].isalnum():
        start -= 1
    while end < len(text) and text[end].isalnum():
        end += 1
    return text[start:end]
