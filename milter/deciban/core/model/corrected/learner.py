# cython: language_level=3
"""Gives each lesson the pull that the other lessons leave for it.

The pulls are the dual form of a logistic regression. Each depends on all the others, so a few
earlier lessons are reviewed with every new one. That settles on one answer, whatever the order.
"""

from collections import deque
from collections.abc import Callable, Iterator

import cython
from cython.cimports.deciban.core.model.corrected.arithmetic import logistic
from msgspec.structs import replace

from deciban.core.model.corrected.arithmetic import DECIBELS_PER_NAT
from deciban.core.model.corrected.calibration import (
    HAM_GAIN,
    REPLY_WEIGHT,
    Calibration,
)
from deciban.core.model.corrected.evidence import LESSONS, SENDERS, TOKENS, calibrated
from deciban.core.model.corrected.features import Features
from deciban.core.model.corrected.layout import TABLE_ROWS
from deciban.core.model.corrected.weights import MEMORY_UNIT, PULL_UNIT, Weighing, add, count
from deciban.core.model.interface import Example, Saved, Summary
from deciban.core.model.records import Records
from deciban.core.model.table import Table
from deciban.core.sender.claim import record_key
from deciban.core.sender.facts import Fact, facts_of_standing, record, standing_of

# docs/model.md says what each of these is for, and what it gains.
COST = 45.0
CORRECTION_MARGIN = 2.0
DOUBTFUL_VOTE = 1.2
DOUBT_SLOPE = 1.4
LESSONS_TO_DOUBT = 3
# Enough for the copies of a lesson to pass the default thresholds at the least favourable prior.
TAUGHT = 8.0
MOST_MEMORY = 2000.0

REVIEWED = 1200
"""How many of the newest lessons of each class are reviewed. The older ones keep their pull."""
# Of each class, with each new lesson. In a small model, one lesson moves the others more.
_MOST_REVIEWS, _LEAST_REVIEWS, _REVIEWS_BY_LESSONS = 16, 4, 6000
# All lessons share some tokens, so each whole step would jolt every score.
_STEP = 0.7
# A prime above REVIEWED, so that its multiples visit every lesson in turn.
_STRIDE = 7919
# In log-odds. Each change of a pull is a write of all the lesson's rows.
_NEGLIGIBLE = 0.1
_NEGLIGIBLE_IN_A_REBUILD = 0.02
_MOST_ROUNDS, _LEAST_ROUNDS, _ROUNDS_BY_LESSONS = 20, 4, 4000
_LESSONS_A_FIT = 8
_DEFAULT_UNSURE_DB, _DEFAULT_SPAM_DB = -5.0, 20.0
_HELD_OUT_UNIT = 1 / 256


@cython.final
@cython.cclass
class _Lesson:
    """Its row in the table LESSONS holds its pull, then its memory and its held-out log-odds."""

    key: cython.ulonglong
    features: Features
    spam: cython.bint
    from_reply: cython.bint
    pull: cython.int
    memory: cython.short
    held_out: cython.short

    def __init__(self, example: Example, ledger: Records) -> None:
        self.key = record_key(example.digest.hex())
        self.features, self.spam = replace(example.features, prose=None), bool(example.spam)
        self.from_reply = example.source == "reply"
        packed: cython.int
        self.pull, packed = ledger.get(self.key)
        self.memory, self.held_out = packed >> 16, cython.cast(cython.short, packed)

    @cython.cfunc
    def save(self, ledger: Records) -> cython.void:
        ledger.put(self.key, self.pull, self.memory * 65536 + (self.held_out & 0xFFFF))


class CorrectedLearner:
    def __init__(self, saved: Saved | None) -> None:
        if saved is None:
            self._table, self._calibration = Table(TABLE_ROWS), Calibration()
            self._senders, self._ledger = Records(), Records()
        else:
            tables = saved.tables
            if tables.keys() != {TOKENS, SENDERS, LESSONS} or tables[TOKENS].size != TABLE_ROWS:
                raise ValueError("these are not the tables of this model")
            self._table, self._calibration = tables[TOKENS], Calibration(saved.summary)
            self._senders, self._ledger = Records(tables[SENDERS]), Records(tables[LESSONS])
        self._reviewed: dict[bool, deque[_Lesson]] = {
            spam: deque(maxlen=REVIEWED) for spam in (False, True)
        }

    def tables(self) -> dict[str, Table]:
        return {TOKENS: self._table, SENDERS: self._senders.table, LESSONS: self._ledger.table}

    def summary(self) -> Summary:
        return self._calibration.summary()

    def learn(self, example: Example) -> None:
        lesson: _Lesson = _Lesson(example, self._ledger)
        self._count(example, 1)
        self._reviewed[lesson.spam].append(lesson)
        self._review(lesson, 1, 0)
        if all(self._reviewed.values()):
            lessons = int(self._calibration.spam + self._calibration.ham)
            reviews = max(_LEAST_REVIEWS, min(_MOST_REVIEWS, _REVIEWS_BY_LESSONS // lessons))
            for turn in range(lessons * reviews, (lessons + 1) * reviews):
                for own in self._reviewed.values():
                    self._review(own[turn * _STRIDE % len(own)], _STEP, _NEGLIGIBLE)
            if lessons <= 100 or lessons % _LESSONS_A_FIT == 0:
                self._fit()
        self._memorise(lesson)

    def unlearn(self, example: Example) -> None:
        """Takes out all that the lesson put in. The pulls of the others still allow for it."""
        lesson: _Lesson = _Lesson(example, self._ledger)
        other: _Lesson
        for other in self._reviewed[lesson.spam]:
            if other.key == lesson.key:
                self._reviewed[lesson.spam].remove(other)
                break
        add(self._table, lesson.features.slots, -lesson.pull, -lesson.memory)
        self._ledger.put(lesson.key, 0, 0)
        self._count(example, -1)

    def learn_all(self, examples: Callable[[], Iterator[Example]]) -> Iterator[None]:
        yield from map(self.learn, examples())
        ham, spam = self._reviewed.values()
        # Evenly mixed, since a run of one class would tilt the pulls of the other.
        places = [((n + 0.5) / len(own), own[n]) for own in (ham, spam) for n in range(len(own))]
        lessons = [lesson for _, lesson in sorted(places, key=lambda place: place[0])]
        rounds = _ROUNDS_BY_LESSONS // (len(lessons) + 1)
        for _ in range(max(_LEAST_ROUNDS, min(_MOST_ROUNDS, rounds))):
            for lesson in lessons:
                self._review(lesson, _STEP, _NEGLIGIBLE_IN_A_REBUILD)
                yield
            self._fit()
        for lesson in lessons:
            self._memorise(lesson)
            yield

    def remember(self, example: Example) -> None:
        self._reviewed[example.spam].append(_Lesson(example, self._ledger))

    def held_out(self, example: Example) -> float:
        weighing, facts = self._weigh_without(_Lesson(example, self._ledger))
        evidence = calibrated(weighing.content, weighing.traits, facts, self._calibration)
        return evidence.content + evidence.sender

    def _count(self, example: Example, step: int) -> None:
        count(self._table, example.features.slots, example.spam, step)
        record(example.features.claim, example.spam, step, self._senders)
        self._calibration.count(
            example.spam, _is_correction(example), example.source == "reply", step
        )

    def _weigh_without(self, lesson: _Lesson) -> tuple[Weighing, list[Fact]]:
        """As the other lessons see it, which is how new mail is seen."""
        slots, claim, counts = lesson.features.slots, lesson.features.claim, self._calibration
        weighing = Weighing(slots, self._table, counts.spam, counts.ham, lesson.spam, lesson.pull)
        standing = standing_of(claim, self._senders.look_up, lesson.spam)
        return weighing, facts_of_standing(claim, standing)

    def _review(self, lesson: _Lesson, step: float, negligible: float) -> None:
        weighing, facts = self._weigh_without(lesson)
        log_odds: float = weighing.content + weighing.traits
        for fact in facts:
            log_odds += fact.db / DECIBELS_PER_NAT
        sign: float = 1 if lesson.spam else -1
        cost: float = COST * weighing.scale * (REPLY_WEIGHT if lesson.from_reply else 1)
        if min(self._calibration.spam, self._calibration.ham) >= LESSONS_TO_DOUBT:
            # A lesson that the vote contradicts may be mislabelled.
            cost *= logistic(DOUBT_SLOPE * (sign * weighing.vote + DOUBTFUL_VOTE))
        effect: float = weighing.pull_effect
        # Corrections also stand for the easy mail that nobody teaches, so they go further.
        margin: float = sign * log_odds - CORRECTION_MARGIN * (1 - self._calibration.fairness())
        lacking: float = sign * _pull(margin, cost, effect) - lesson.pull * PULL_UNIT
        if abs(lacking) * effect > negligible:
            change: cython.int = round(step * lacking / PULL_UNIT)
            add(self._table, lesson.features.slots, change, 0)
            lesson.pull += change
        lesson.held_out = round(max(-100.0, min(100.0, log_odds)) / _HELD_OUT_UNIT)
        lesson.save(self._ledger)

    def _fit(self) -> None:
        ham, spam = self._reviewed.values()
        self._calibration.fit(_held_out(ham), _held_out(spam))

    def _memorise(self, lesson: _Lesson) -> None:
        """Sees to it that copies of what a person taught get that verdict, through the rarest
        tokens of the body, which copies share and other mail does not."""
        if lesson.from_reply:
            return
        slots, counts = lesson.features.slots, self._calibration
        weighing = Weighing(slots, self._table, counts.spam, counts.ham)
        if not weighing.memory_effect:
            return
        slope, offset = counts.line()
        sign: float = 1 if lesson.spam else -1
        taught: float = TAUGHT if lesson.spam else -TAUGHT / HAM_GAIN
        lacking: float = (taught - offset) / slope - weighing.content - weighing.traits
        wanted: float = sign * (lesson.memory * MEMORY_UNIT + lacking / weighing.memory_effect)
        memory: cython.short = round(sign * max(0.0, min(MOST_MEMORY, wanted)) / MEMORY_UNIT)
        if memory != lesson.memory:
            add(self._table, slots, 0, memory - lesson.memory)
            lesson.memory = memory
            lesson.save(self._ledger)


@cython.cfunc
def _pull(margin: float, cost: float, effect: float) -> float:
    """Solves pull = cost * logistic(-margin - pull * effect), by halving."""
    low: float = 0
    high: float = cost * logistic(-margin)
    while (high - low) * effect > 0.004:
        middle: float = (low + high) / 2
        if middle > cost * logistic(-margin - middle * effect):
            high = middle
        else:
            low = middle
    return (low + high) / 2


@cython.cfunc
def _held_out(lessons: deque[_Lesson]) -> list[float]:
    lesson: _Lesson  # noqa: F842
    unit: float = _HELD_OUT_UNIT
    return [lesson.held_out * unit for lesson in lessons]


def _is_correction(example: Example) -> bool:
    """Whether it was taught because the verdict was wrong or unsure, and so is no fair sample."""
    if example.source != "correction":
        return False
    if (db := example.earlier_db) is None:
        return True
    return db < _DEFAULT_SPAM_DB if example.spam else db >= _DEFAULT_UNSURE_DB
