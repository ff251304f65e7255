# cython: language_level=3
"""What the model reads of a delivery, and the form in which the history keeps that."""

from itertools import pairwise

import numpy as np
from msgspec import Struct

from deciban.core.delivery import Delivery
from deciban.core.message.content import content_of
from deciban.core.model.corrected.layout import MOST_TOKENS, MOST_TRAITS, TRAIT_ROWS
from deciban.core.model.corrected.passages import SHORTEST_SEARCHED
from deciban.core.model.corrected.scanner import Scanner, Span
from deciban.core.model.corrected.tokens import CONTENT_SOURCES, scan, scan_prose, subject_of
from deciban.core.model.table import Slots
from deciban.core.sender.claim import Claim, claim_of
from deciban.core.sender.traits import traits_of

SENDER = "sender"
SOURCES = (*CONTENT_SOURCES, SENDER)


class Prose(Struct, frozen=True):
    subject: str
    text: str
    body_length: int


class Features(Struct, frozen=True):
    slots: Slots
    """Of the tokens, and then of the sender's traits."""
    ends: list[int]
    """Where the slots of each of SOURCES end."""
    claim: Claim
    prose: Prose | None = None
    """For scoring alone, where a part of the text may have to stand for it. It is never kept."""


def features_of(delivery: Delivery, spans: list[Span] | None = None) -> Features:
    content, claim, scanner = content_of(delivery.message), claim_of(delivery), Scanner(spans)
    ends = scan(delivery.message, content, scanner)
    scanner.allow(MOST_TRAITS)
    scanner.begin(SENDER, TRAIT_ROWS)
    for trait in traits_of(delivery, claim, content):
        scanner.fact(trait)
    ends.append(scanner.used)
    prose = None
    if len(content.text) >= SHORTEST_SEARCHED or 0 < content.body_length < len(content.text):
        prose = Prose(subject_of(delivery.message), content.text, content.body_length)
    return Features(scanner.slots(), ends, claim, prose)


def with_text(
    features: Features, subject: str, text: str, spans: list[Span] | None = None
) -> Features:
    """As if the message had only this text."""
    others = features.slots[features.ends[1] :]
    scanner = Scanner(spans)
    scanner.allow(MOST_TOKENS + MOST_TRAITS - len(others))
    ends = scan_prose(subject, text, scanner)
    ends += [end - features.ends[1] + scanner.used for end in features.ends[2:]]
    return Features(np.concatenate((scanner.slots(), others)), ends, features.claim)


def pack(features: Features) -> bytes:
    """The ends, and then each source's slots sorted, which loses the order of the words."""
    slots = features.slots.copy()
    for start, end in pairwise([0, *features.ends]):
        if end - start > 1:
            slots[start:end].sort()
    return np.array(features.ends, np.uint32).tobytes() + slots.tobytes()


def unpack(delivery: Delivery, tokens: bytes) -> Features:
    words = np.frombuffer(tokens, np.uint32)
    ends, slots = words[: len(SOURCES)].tolist(), words[len(SOURCES) :]
    whole = len(ends) == len(SOURCES) and ends == sorted(ends) and ends[-1] == len(slots)
    if not whole or len(slots) > MOST_TOKENS + MOST_TRAITS:
        raise ValueError("these are not the tokens of this model")
    return Features(slots, ends, claim_of(delivery))
