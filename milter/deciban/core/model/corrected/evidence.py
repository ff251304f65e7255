# cython: language_level=3
"""The content term and the sender term of a delivery."""

from functools import partial

from msgspec import Struct

from deciban.core.model.corrected.arithmetic import DECIBELS_PER_NAT
from deciban.core.model.corrected.calibration import Calibration, calibration_of, shrinkage
from deciban.core.model.corrected.features import Features
from deciban.core.model.corrected.layout import TABLE_ROWS
from deciban.core.model.corrected.weights import Weighing
from deciban.core.model.interface import State
from deciban.core.model.records import look_up
from deciban.core.sender.facts import Fact, facts_of

TOKENS, SENDERS, LESSONS = "tokens", "senders", "lessons"
"""The names of the tables. Scoring does not read the last."""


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


def weigh(features: Features, state: State) -> tuple[Weighing, Calibration]:
    table, calibration = state.tables.get(TOKENS), calibration_of(state.summary)
    if table is None or table.size != TABLE_ROWS or SENDERS not in state.tables:
        raise ValueError("these are not the tables of this model")
    rows = table.gather(features.slots)
    return Weighing(features.slots, rows, calibration.spam, calibration.ham), calibration


def evidence_of(features: Features, state: State) -> Evidence:
    weighing, calibration = weigh(features, state)
    if not calibration.spam and not calibration.ham:
        return Evidence(0.0, 0.0, [])
    facts = facts_of(features.claim, partial(look_up, state.tables[SENDERS]))
    return calibrated(weighing.content, weighing.traits, facts, calibration)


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
    return [fact._replace(db=fact.db * share) if fact.db > 0 else fact for fact in facts]
