"""The content term and the sender term of a delivery."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from deciban.core.model.corrected.arithmetic import DECIBELS_PER_NAT
from deciban.core.model.corrected.calibration import Calibration, shrinkage
from deciban.core.model.corrected.features import Features, with_text
from deciban.core.model.corrected.layout import TABLE_ROWS
from deciban.core.model.corrected.passages import DISCOUNT, SHORTEST_SEARCHED, spammiest_passage
from deciban.core.model.corrected.weights import Weighing
from deciban.core.model.interface import State
from deciban.core.model.records import look_up
from deciban.core.sender.facts import Fact, facts_of

TOKENS, SENDERS, LESSONS = "tokens", "senders", "lessons"
"""The names of the tables. Scoring does not read the last."""

# In nats. No part could change what is done with such a message.
_BEYOND_DOUBT = 12.0


class Evidence(Struct, frozen=True):
    """In dB."""

    content: float
    traits: float
    """What the sender's traits add, given the content."""
    facts: list[Fact]

    @property
    def sender(self) -> float:
        db: float = self.traits
        for fact in self.facts:
            db += fact.db
        return db


def weigh_fairly(features: Features, state: State) -> tuple[Weighing, Calibration, str, float]:
    """Weighs the whole text, or a part that speaks more for spam: prose around spam is no excuse.

    Also returns that part, or the empty string, and what to take off its log-odds.
    """
    table, calibration = state.tables.get(TOKENS), Calibration(state.summary)
    if table is None or table.size != TABLE_ROWS or SENDERS not in state.tables:
        raise ValueError("these are not the tables of this model")
    best = Weighing(features.slots, table, calibration.spam, calibration.ham)
    best_part, best_discount = "", 0.0
    prose = features.prose
    slope, offset = calibration.line()
    if prose is None or slope * best.content + offset >= _BEYOND_DOUBT:
        return best, calibration, best_part, best_discount
    parts = []
    if prose.body_length < len(prose.text):
        parts.append((prose.text[: prose.body_length], 0.0))
    if len(prose.text) >= SHORTEST_SEARCHED:
        passage = spammiest_passage(prose.text, table, calibration)
        parts.append((passage, DISCOUNT / slope))
    for part, discount in parts:
        if part:
            slots = with_text(features, prose.subject, part).slots
            weighing = Weighing(slots, table, calibration.spam, calibration.ham)
            # Only a part that is evidence of spam counts. Good mail keeps its score.
            if weighing.content - discount > max(best.content - best_discount, -offset / slope):
                best, best_part, best_discount = weighing, part, discount
    return best, calibration, best_part, best_discount


def evidence_of(features: Features, state: State) -> Evidence:
    weighing, calibration, _, discount = weigh_fairly(features, state)
    if not calibration.spam and not calibration.ham:
        return Evidence(0.0, 0.0, [])
    facts = facts_of(features.claim, partial(look_up, state.tables[SENDERS]))
    return calibrated(weighing.content - discount, weighing.traits, facts, calibration)


def calibrated(
    content: float, traits: float, facts: list[Fact], calibration: Calibration
) -> Evidence:
    slope: float
    offset: float
    slope, offset = calibration.line()
    alone: float = slope * content + offset
    together: float = alone + slope * traits
    content_db: float = DECIBELS_PER_NAT * alone * calibration.restraint(alone)
    both_db: float = DECIBELS_PER_NAT * together * calibration.restraint(together)
    if facts:
        facts = _within(DECIBELS_PER_NAT * calibration.bound(True) - both_db, facts)
    return Evidence(content_db, both_db - content_db, facts)


def _within(room_db: float, facts: list[Fact]) -> list[Fact]:
    """Warnings shrink until the evidence keeps its bound: with little ham taught, all mail looks
    somewhat like spam, and one warning would flag it."""
    warnings_db: float = 0
    for fact in facts:
        if fact.db > 0:
            warnings_db += fact.db
        else:
            room_db -= fact.db
    if not warnings_db:
        return facts
    share = shrinkage(warnings_db, room_db) if room_db > 0 else 0.0
    return [replace(fact, db=fact.db * share) if fact.db > 0 else fact for fact in facts]
