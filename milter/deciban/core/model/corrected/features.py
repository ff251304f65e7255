# cython: language_level=3
"""What the model reads of a delivery, and the form in which the history keeps that."""

from array import array

import cython
from cython.cimports.deciban.core.model.buffers import words_in
from cython.cimports.libc.string import memset
from msgspec import Struct

from deciban.core.delivery import Delivery
from deciban.core.message.content import content_of
from deciban.core.model.corrected.layout import MOST_TOKENS, MOST_TRAITS, TRAIT_ROWS
from deciban.core.model.corrected.passages import SHORTEST_SEARCHED
from deciban.core.model.corrected.scanner import Scanner, Span
from deciban.core.model.corrected.tokens import CONTENT_SOURCES, scan, scan_prose, subject_of
from deciban.core.model.table import Hashes
from deciban.core.sender.claim import Claim, claim_of
from deciban.core.sender.traits import traits_of

SENDER = "sender"
SOURCES = (*CONTENT_SOURCES, SENDER)


class Prose(Struct, frozen=True):
    subject: str
    text: str
    body_length: int


class Features(Struct, frozen=True):
    slots: Hashes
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
    return Features(scanner.slots() + others, ends, features.claim)


def pack(features: Features) -> bytes:
    """The ends, and then each source's slots sorted, which loses the order of the words."""
    ends: list[int] = features.ends
    count: cython.Py_ssize_t = len(features.slots)
    slots: cython.p_uint = words_in(features.slots, count)
    packed = bytearray(4 * (len(ends) + count))
    out = cython.cast(cython.p_uint, cython.cast(cython.p_char, packed))
    start: cython.Py_ssize_t = 0
    i: cython.Py_ssize_t
    for i in range(len(ends)):
        out[i] = max(start, min(ends[i], count))
        _sort_into(out + len(ends) + start, slots + start, out[i] - start)
        start = out[i]
    return bytes(packed)


@cython.cfunc
@cython.exceptval(check=False)
def _sort_into(out: cython.p_uint, slots: cython.p_uint, count: cython.Py_ssize_t) -> cython.void:
    """The top bits of a slot are a hash, so a bucket sort on them leaves little to insert."""
    starts = cython.declare(cython.ushort[2049])
    bits: cython.int = 11 if count > 256 else 6
    i: cython.Py_ssize_t
    memset(starts, 0, 2 * ((1 << bits) + 1))
    for i in range(count):
        starts[(slots[i] >> 32 - bits) + 1] += 1
    for i in range(1 << bits):
        starts[i + 1] += starts[i]
    for i in range(count):
        out[starts[slots[i] >> 32 - bits]] = slots[i]
        starts[slots[i] >> 32 - bits] += 1
    for i in range(1, count):
        slot: cython.uint = out[i]
        place: cython.Py_ssize_t = i
        while place and out[place - 1] > slot:
            out[place] = out[place - 1]
            place -= 1
        out[place] = slot


def unpack(delivery: Delivery, tokens: bytes) -> Features:
    words = array("I", tokens)
    ends, slots = words[: len(SOURCES)].tolist(), words[len(SOURCES) :]
    whole = len(ends) == len(SOURCES) and ends == sorted(ends) and ends[-1] == len(slots)
    if not whole or len(slots) > MOST_TOKENS + MOST_TRAITS:
        raise ValueError("these are not the tokens of this model")
    return Features(slots, ends, claim_of(delivery))
