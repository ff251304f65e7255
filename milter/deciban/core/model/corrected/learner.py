# cython: language_level=3
"""Learns each lesson, and then goes over a few earlier ones of both classes."""

from collections import deque
from collections.abc import Callable, Iterator

from msgspec.structs import astuple

from deciban.core.model.corrected.arithmetic import DECIBELS_PER_NAT, logistic
from deciban.core.model.corrected.calibration import Calibration
from deciban.core.model.corrected.layout import TABLE_ROWS
from deciban.core.model.corrected.weights import Weighing, count, uncount
from deciban.core.model.interface import Example, Saved, Summary
from deciban.core.model.table import Slots, Table

MEMORY = 1200
_REPLAYS_OF_EACH_CLASS = 5
_REPLAY_WEIGHT = 1.7
# A prime above MEMORY, so that its multiples visit every remembered lesson in turn.
_STRIDE = 7919
_NEGLIGIBLE_ERROR = 0.016
# Enough for the copies of a lesson to pass the default thresholds at the least favourable prior.
_TAUGHT = 8.0
# A vote this far against a lesson's label halves what is drawn from it: it may be mislabelled.
_DOUBTFUL_VOTE = 2.0
_LESSONS_TO_DOUBT = 3


class CorrectedLearner:
    def __init__(self, saved: Saved | None) -> None:
        tables, summary = saved or ({"tokens": Table(TABLE_ROWS)}, ())
        self.table = tables["tokens"]
        self._calibration = Calibration(*summary)
        self._remembered: dict[bool, deque[tuple[bytes, Slots]]] = {
            spam: deque(maxlen=MEMORY) for spam in (False, True)
        }

    def tables(self) -> dict[str, Table]:
        return {"tokens": self.table}

    def summary(self) -> Summary:
        return astuple(self._calibration)

    def learn(self, example: Example) -> None:
        features, spam = example.features, example.spam
        weighing = self._weigh(features)
        self._correct(weighing, spam, self._aim(), 1)
        self._calibration.observe(weighing.log_odds, spam)
        count(self.table.rows, features, spam)
        self.table.touch(features)
        self.remember(example)
        if all(self._remembered.values()):
            self._replay(spam)
        self._make_it_stick(features, spam)

    def learn_all(self, examples: Callable[[], Iterator[Example]]) -> Iterator[None]:
        return map(self.learn, examples())

    def unlearn(self, example: Example) -> None:
        key, features, spam = example[:3]
        kept = (lesson for lesson in self._remembered[spam] if lesson[0] != key)
        self._remembered[spam] = deque(kept, MEMORY)
        uncount(self.table.rows, features, spam)
        self.table.touch(features)
        self._calibration.take_back(spam)

    def remember(self, example: Example) -> None:
        self._remembered[example.spam].append((example.digest, example.features))

    def held_out(self, example: Example) -> float:
        weighing = self._weigh(example.features, without=example.spam)
        return DECIBELS_PER_NAT * self._calibration.evidence(weighing.log_odds)

    def _weigh(self, slots: Slots, without: bool | None = None) -> Weighing:
        return Weighing(slots, self.table.gather(slots), self._calibration, without)

    def _aim(self) -> tuple[float, float]:
        return self._calibration.learning_offset(), self._calibration.learning_margin()

    def _correct(
        self, weighing: Weighing, spam: bool, aim: tuple[float, float], weight: float
    ) -> bool:
        """Whether there was anything to correct."""
        offset, margin = aim
        sign = 1 if spam else -1
        error = logistic(margin - sign * (weighing.log_odds + offset))
        if min(self._calibration.spam, self._calibration.ham) >= _LESSONS_TO_DOUBT:
            error *= logistic(1.5 * (sign * weighing.vote + _DOUBTFUL_VOTE))
        if error < _NEGLIGIBLE_ERROR:
            return False
        weighing.descend(self.table.rows, sign * error * weight)
        return True

    def _replay(self, newest: bool) -> None:
        """Each is left out of the counts, so that it looks as hard as new mail would."""
        first = int(self._calibration.spam + self._calibration.ham) * _REPLAYS_OF_EACH_CLASS
        aim = self._aim()
        for turn in range(first, first + _REPLAYS_OF_EACH_CLASS):
            for spam in (not newest, newest):
                lessons = self._remembered[spam]
                _, slots = lessons[turn * _STRIDE % len(lessons)]
                if self._correct(self._weigh(slots, without=spam), spam, aim, _REPLAY_WEIGHT):
                    self.table.touch(slots)

    def _make_it_stick(self, slots: Slots, spam: bool) -> None:
        weighing = self._weigh(slots)
        wanted = self._calibration.log_odds_for(_TAUGHT if spam else -_TAUGHT)
        change = wanted - weighing.log_odds
        if (change > 0) == spam:
            weighing.memorise(self.table.rows, change)
