"""A second opinion, during a rebuild, on the few users who have taught most.

A user's run goes by the scores that the messages had when they were taught. Those mislead if the
user taught before the others did, or if the lessons behind them have since been rolled back. So a
small model is trained on the others' lessons alone, and overrules the run where it clearly differs.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from heapq import nsmallest
from typing import NamedTuple

from deciban.core.events import Teaching
from deciban.core.lessons import Opinions
from deciban.core.model.interface import Example, Model, State
from deciban.core.users.admission import Admission, Held
from deciban.core.users.standing import steps_of

_MOST_AUDITS = 4
_FEWEST_LESSONS = 30
_LEAST_SHARE = 0.05
_REFEREE_LESSONS, _FEWEST_REFEREE_LESSONS = 200, 25
_SAMPLE = 60
_AGAINST_DB = 10.0
_SHARE_TO_HOLD, _SHARE_TO_RELEASE = 0.6, 0.1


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
            and size >= max(_FEWEST_LESSONS, _LEAST_SHARE * classes[group.spam])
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
            own += [(opinions, each) for each in opinions if self._group(each) == group]
            for each in reversed(opinions):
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

        state, against = State(referee.tables(), referee.summary()), []
        for opinions, teaching in _sample(own, _SAMPLE):
            if example := self._example_of(opinions, teaching):
                db = sum(self._model.evidence(example.features, state))
                against.append((-db if group.spam else db) >= _AGAINST_DB)
            yield
        share = sum(against) / max(len(against), 1)
        if share <= _SHARE_TO_RELEASE if group.held else share >= _SHARE_TO_HOLD:
            self._admission.overrule([teaching for _, teaching in own], not group.held)


def _sample(lessons: list[tuple[Opinions, Teaching]], most: int) -> list[tuple[Opinions, Teaching]]:
    """Digests are as good as random, and the same on every host."""
    return nsmallest(most, lessons, key=lambda lesson: lesson[1].digest)
