"""A second opinion, during a rebuild, on the few users who have taught most.

A user's run goes by the scores that the messages had when they were taught. Those mislead if the
user taught before the others did, if the lessons behind them have since been rolled back, or if the
others taught mail unlike this user's. So a small model is trained on the others' lessons alone, and
overrules the run where it clearly differs.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from heapq import nsmallest
from statistics import fmean
from typing import NamedTuple

from deciban.core.events import Teaching
from deciban.core.lessons import Opinions
from deciban.core.model.interface import Example, Learner, Model, State
from deciban.core.users.admission import Admission, Held
from deciban.core.users.standing import steps_of

FEWEST_HELD = 15
"""So many held lessons are enough to tell whether they do harm."""

_MOST_AUDITS = 4
_FEWEST_ADMITTED, _LEAST_SHARE = 30, 0.05
_REFEREE_LESSONS, _FEWEST_REFEREE_LESSONS = 200, 10
_SAMPLE = 60
_AGAINST_DB = 10.0
_SHARE_TO_HOLD, _SHARE_TO_RELEASE = 0.6, 0.1
# The share of their evidence that the others' lessons may lose to a very large sample.
# On four public streams, spam taught as ham took twice the limit or more, and good mail of a kind
# that no lesson had shown mostly under half of it.
_MOST_HARM = 0.3
_LESSONS_TO_BALANCE_ONE = 5
# Mail with this share of the evidence that the others' own lessons get is of their kind.
_AS_STRONG = 0.8


class _Group(NamedTuple):
    user: str
    spam: bool
    held: bool


class Audit:
    def __init__(
        self,
        model: Model,
        admission: Admission,
        lessons: Iterable[Opinions],
        example_of: Callable[[Opinions, Teaching], Example | None],
    ) -> None:
        """`lessons` can be gone through more than once."""
        self._model, self._admission = model, admission
        self._lessons, self._example_of = lessons, example_of

    def run(self) -> Iterator[None]:
        sizes: Counter[_Group | None] = Counter()
        classes: Counter[bool] = Counter()
        for opinions in self._lessons:
            sizes.update(map(self._group, opinions))
            classes[opinions[-1].spam] += 1
            yield
        large = [
            (-size, group)
            for group, size in sizes.items()
            if group
            and size >= _fewest(group, classes[group.spam])
            and self._admission.can_contradict(group.user)
        ]
        for _, group in nsmallest(_MOST_AUDITS, large):
            yield from self._audit(group)

    def _group(self, teaching: Teaching) -> _Group | None:
        """None for a lesson that was known to be a surprise, and was admitted all the same."""
        held = self._admission.held(teaching)
        sound = held == Held.NOT and steps_of(teaching)[teaching.spam] <= 0
        if teaching.teacher.user and (sound or held == Held.CONTRADICTED):
            return _Group(teaching.teacher.user, teaching.spam, not sound)
        return None

    def _audit(self, group: _Group) -> Iterator[None]:
        own: list[tuple[Opinions, Teaching]] = []
        others: tuple[list[tuple[Opinions, Teaching]], ...] = ([], [])
        for opinions in self._lessons:
            mine = [(opinions, each) for each in opinions if self._group(each) == group]
            own += mine
            # The referee must not have seen what it is to judge.
            for each in () if mine else reversed(opinions):
                if each.teacher.user != group.user and not self._admission.held(each):
                    others[each.spam].append((opinions, each))
                    if len(others[each.spam]) > 2 * _REFEREE_LESSONS:
                        others[each.spam][:] = _sample(others[each.spam], _REFEREE_LESSONS)
                    break
            yield
        if min(map(len, others)) < _FEWEST_REFEREE_LESSONS:
            return
        chosen = [each for side in others for each in _sample(side, _REFEREE_LESSONS)]
        examples = []
        for opinions, teaching in _sample(chosen, len(chosen)):
            examples.append(self._example_of(opinions, teaching))
            yield
        referee = self._model.learner()
        yield from referee.learn_all(lambda: filter(None, examples))

        sample = []
        for opinions, teaching in _sample(own, _SAMPLE):
            if example := self._example_of(opinions, teaching):
                sample.append(example)
            yield
        state, sign = State(referee.tables(), referee.summary()), -1 if group.spam else 1
        against = [sign * sum(self._model.evidence(each.features, state)) for each in sample]
        share = sum(db >= _AGAINST_DB for db in against) / max(len(against), 1)
        contradicted = share > _SHARE_TO_RELEASE if group.held else share >= _SHARE_TO_HOLD
        opposite = [each for each in examples if each and each.spam != group.spam]
        # Held spam stays held, since the good mail that it would flag may be in no lesson.
        if contradicted and opposite and not (group.held and group.spam):
            contradicted = yield from _does_harm(referee, sample, fmean(against), opposite)
        if contradicted != group.held:
            self._admission.overrule([teaching for _, teaching in own], contradicted)


def _fewest(group: _Group, in_its_class: int) -> float:
    return FEWEST_HELD if group.held else max(_FEWEST_ADMITTED, _LEAST_SHARE * in_its_class)


def _does_harm(
    referee: Learner, sample: list[Example], against_db: float, opposite: list[Example]
) -> Generator[None, None, bool]:
    """Whether learning the sample weakens what the referee makes of the others' lessons.

    A model is also wrong about mail of a kind that it has never seen, and can learn that for free.
    """

    def evidence() -> float:
        return fmean(
            referee.held_out(each) * (1 if each.spam else -1) for each in opposite[:_SAMPLE]
        )

    before = evidence()
    if against_db >= _AS_STRONG * before:
        return True
    for example in sample:
        referee.learn(example)
        yield
    weight = len(sample) / (len(sample) + len(opposite) / _LESSONS_TO_BALANCE_ONE)
    return evidence() < before * (1 - _MOST_HARM * weight)


def _sample(lessons: list[tuple[Opinions, Teaching]], most: int) -> list[tuple[Opinions, Teaching]]:
    """Digests are as good as random, and the same on every host."""
    return nsmallest(most, lessons, key=lambda lesson: lesson[1].digest)
