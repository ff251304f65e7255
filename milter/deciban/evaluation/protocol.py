"""The online protocol: start empty, score each message, then teach it."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from deciban.core.classifier import Classifier, Taught
from deciban.core.delivery import Delivery
from deciban.core.events import Teacher, Teaching
from deciban.core.judge import Knowledge, judge
from deciban.core.model.interface import Features
from deciban.core.model.prior import (
    EVIDENCE_BINS,
    Traffic,
    can_judge_traffic,
    evidence_bin,
    prior_db,
)
from deciban.core.model.registry import MODELS
from deciban.settings import Settings

Feedback = Literal["all", "errors"]

# The daemon's trainer also hears of the traffic in batches.
_MESSAGES_A_REPORT = 25


class Letter(NamedTuple):
    digest: bytes
    delivery: Delivery
    features: Features
    spam: bool


class Trial:
    """Scores and learns as the daemon does, in memory."""

    def __init__(self, settings: Settings) -> None:
        self._prior, self._policy = settings.prior, settings.policy()
        self._classifier = Classifier(MODELS[settings.model])
        self._lessons: dict[bytes, Taught] = {}
        self._traffic = Traffic()
        self._unreported = [0] * EVIDENCE_BINS
        self.taught = {True: 0, False: 0}

    @property
    def prior_db(self) -> float:
        return prior_db(self._prior, self.taught[True], self.taught[False], self._traffic)

    def score(self, letter: Letter) -> float:
        """Counts the message as traffic, as the milter does."""
        knowledge = Knowledge(self._classifier.model, self._classifier.state(), self.prior_db)
        terms = judge(letter.delivery, knowledge, self._policy, letter.features).terms
        if can_judge_traffic(*self.taught.values()):
            self._unreported[evidence_bin(terms.evidence_db)] += 1
            if sum(self._unreported) == _MESSAGES_A_REPORT:
                self._traffic.observe(self._unreported)
                self._unreported = [0] * EVIDENCE_BINS
        return terms.score_db

    def teach(self, letter: Letter) -> None:
        before = self._lessons.get(letter.digest)
        if before and before.example().spam == letter.spam:
            return
        teaching = Teaching(b"", letter.digest, letter.spam, 0, Teacher(0, ""))
        self._lessons[letter.digest] = after = Taught(letter.features, (teaching,))
        self._classifier.change(before, after)
        self.taught[letter.spam] += 1
        if before:
            self.taught[before.example().spam] -= 1

    def run(self, letters: Iterable[Letter], feedback: Feedback) -> Iterator[tuple[bool, float]]:
        """Whether each is spam, and its score before it was taught."""
        for letter in letters:
            spam, score_db = letter.spam, self.score(letter)
            if feedback == "all" or self._policy.verdict(score_db) != ("spam" if spam else "ham"):
                self.teach(letter)
            yield spam, score_db
