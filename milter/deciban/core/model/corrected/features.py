# cython: language_level=3
"""What the model reads of a delivery, and the form in which the history keeps that."""

from itertools import pairwise

import numpy as np
from msgspec import Struct

from deciban.core.delivery import Delivery
from deciban.core.model.corrected.layout import MOST_TOKENS, MOST_TRAITS, TRAIT_ROWS
from deciban.core.model.corrected.scanner import Scanner, Span
from deciban.core.model.corrected.tokens import CONTENT_SOURCES, read, scan
from deciban.core.model.table import Slots
from deciban.core.sender.claim import Claim, claim_of
from deciban.core.sender.traits import traits_of

SENDER = "sender"
SOURCES = (*CONTENT_SOURCES, SENDER)


class Features(Struct, frozen=True):
    slots: Slots
    """Of the tokens, and then of the sender's traits."""
    ends: list[int]
    """Where the slots of each of SOURCES end."""
    claim: Claim


def features_of(delivery: Delivery, spans: list[Span] | None = None) -> Features:
    content, claim, scanner = read(delivery.message), claim_of(delivery), Scanner(spans)
    ends = scan(delivery.message, content, scanner)
    scanner.allow(MOST_TRAITS)
    scanner.begin(SENDER, TRAIT_ROWS)
    for trait in traits_of(delivery, claim, content):
        scanner.fact(trait)
    ends.append(scanner.used)
    return Features(scanner.slots(), ends, claim)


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
