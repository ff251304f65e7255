"""A site in memory, which judges, learns, expires and rebuilds with the daemon's own code."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from deciban.core.classifier import Classifier, Taught
from deciban.core.delivery import Delivery
from deciban.core.events import NANOSECONDS, Source, Teacher, Teaching, make_stamp
from deciban.core.expiry import Group, expiry_cutoffs, group_of
from deciban.core.judge import Knowledge, judge
from deciban.core.judgement import Judgement
from deciban.core.lessons import Opinions, canonical_order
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

# The daemon's trainer also hears of the traffic in batches.
_MESSAGES_A_REPORT = 25
# A rebuild orders lessons by day, so the trial needs a clock. This is one busy mailbox's.
_TIME_A_STEP = 300 * NANOSECONDS


class Letter(NamedTuple):
    name: str
    digest: bytes
    delivery: Delivery
    features: Features
    spam: bool


class _InCanonicalOrder:
    def __init__(self, lessons: dict[bytes, Taught]) -> None:
        self._lessons = lessons
        self._order = list(canonical_order(taught.opinions[-1] for taught in lessons.values()))

    def __iter__(self) -> Iterator[Opinions]:
        return (self._lessons[digest].opinions for digest in self._order)

    def taught(self, opinions: Opinions) -> Taught:
        return self._lessons[opinions[-1].digest]


class Trial:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._policy = settings, settings.policy()
        self.classifier = Classifier(MODELS[settings.model])
        self._lessons: dict[bytes, Taught] = {}
        self._traffic = Traffic()
        self._unreported = [0] * EVIDENCE_BINS
        self._time = 0
        self.taught = {True: 0, False: 0}
        self.stale = False
        """Whether the daemon would now have a rebuild scheduled."""

    @property
    def prior_db(self) -> float:
        return prior_db(self._settings.prior, self.taught[True], self.taught[False], self._traffic)

    def judge(self, letter: Letter, user: str = "") -> Judgement:
        """Counts the message as traffic, as the milter does. `user` is its one recipient."""
        delivery = letter.delivery
        if user:
            delivery = Delivery(delivery.message, replace(delivery.envelope, recipients=(user,)))
        knowledge = Knowledge(self.classifier.model, self.classifier.state(), self.prior_db)
        judgement = judge(delivery, knowledge, self._policy, letter.features)
        self._time += _TIME_A_STEP
        if can_judge_traffic(*self.taught.values()):
            self._unreported[evidence_bin(judgement.terms.evidence_db)] += 1
            if sum(self._unreported) == _MESSAGES_A_REPORT:
                self._traffic.observe(self._unreported)
                self._unreported = [0] * EVIDENCE_BINS
        return judgement

    def teach(
        self,
        letter: Letter,
        source: Source = "import",
        earlier_db: float | None = None,
        user: str = "",
    ) -> None:
        before = self._lessons.get(letter.digest)
        if before and before.opinions[-1].spam == letter.spam:
            return
        self._time += 1
        stamp, teacher = make_stamp(self._time, bytes(8)), Teacher(0, "evaluate", user)
        lesson = Teaching(
            stamp, letter.digest, letter.spam, self._time, teacher, source, earlier_db
        )
        self._lessons[letter.digest] = after = Taught(letter.features, (lesson,), letter.delivery)
        self.stale |= self.classifier.change(before, after)
        self.taught[letter.spam] += 1
        if before:
            self.taught[not letter.spam] -= 1
        if len(self._lessons) > self._settings.max_lessons:
            self._expire()

    def rebuild(self) -> None:
        self.classifier, self.stale = Classifier(self.classifier.model), False
        for _ in self.classifier.rebuild(_InCanonicalOrder(self._lessons)):
            pass

    def _expire(self) -> None:
        """By number only, since the clock is made up."""
        lessons = [taught.opinions[-1] for taught in self._lessons.values()]
        times: dict[Group, list[int]] = defaultdict(list)
        for lesson in sorted(lessons, key=lambda lesson: lesson.time):
            times[group_of(lesson)].append(lesson.time)
        cutoffs = expiry_cutoffs(times, self._settings.max_lessons, 0)
        for lesson in lessons:
            if lesson.time <= cutoffs.get(group_of(lesson), -1):
                del self._lessons[lesson.digest]
                self.taught[lesson.spam] -= 1
        self.rebuild()
