"""A model with what it has learned. The trainer and `evaluate` both learn through this.

Each user's lessons go into that user's personal term. The site's model gets one lesson on each
message, if `Admission` lets it through.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import merge
from typing import NamedTuple, Protocol

from deciban.core.delivery import Delivery
from deciban.core.events import Teaching
from deciban.core.lessons import Opinions
from deciban.core.model.interface import Example, Features, Model, Saved, State
from deciban.core.users.admission import (
    ADMISSION_TABLE,
    Admission,
    Held,
    IsBarred,
    nobody,
    sender_of,
)
from deciban.core.users.audit import FEWEST_HELD, Audit
from deciban.core.users.contradicted import CONTRADICTED_TABLE, Contradicted
from deciban.core.users.personal import PERSONAL_TABLE, PersonalLessons
from deciban.core.users.provenance import Provenance, provenance_of
from deciban.core.users.sketch import sketch_of
from deciban.core.users.standing import steps_of

_OWN_TABLES = (PERSONAL_TABLE, ADMISSION_TABLE, CONTRADICTED_TABLE)
_MOST_SUSPECTS = 64


class Taught(NamedTuple):
    """A message, and what its teachers say of it."""

    features: Features
    opinions: Opinions
    delivery: Delivery


class Lessons(Protocol):
    """All lessons at one moment. They may be gone through more than once."""

    def __iter__(self) -> Iterator[Opinions]:
        """In `canonical_order`."""

    def taught(self, opinions: Opinions) -> Taught | None:
        """Reads the message, which is the costly part. None if it cannot be read."""


def _example(taught: Taught, lesson: Teaching) -> Example:
    return Example(lesson.digest, taught.features, lesson.spam, lesson.source, lesson.earlier_db)


class Classifier:
    def __init__(self, model: Model, saved: Saved | None = None) -> None:
        """Raises ValueError if `saved` is not the work of this model."""
        tables = dict(saved.tables) if saved else {}
        if saved and not tables.keys() >= set(_OWN_TABLES):
            raise ValueError("the stored model lacks the tables of the users' lessons")
        self.model = model
        self._personal = PersonalLessons(tables.pop(PERSONAL_TABLE, None))
        self._admission = Admission(tables.pop(ADMISSION_TABLE, None), not model.textbook)
        self.contradicted = Contradicted(tables.pop(CONTRADICTED_TABLE, None))
        self._learner = model.learner(saved and Saved(tables, saved.summary))
        self._alarmed = False
        # The newest lessons of runs that have not ended, by digest, each with its message.
        self._suspects: dict[bytes, tuple[Teaching, Taught]] = {}

    def saved(self) -> Saved:
        tables = {
            **self._learner.tables(),
            PERSONAL_TABLE: self._personal.table(),
            ADMISSION_TABLE: self._admission.table(),
            CONTRADICTED_TABLE: self.contradicted.table(),
        }
        return Saved(tables, self._learner.summary())

    def state(self) -> State:
        return State(*self.saved())

    def admitted(self, opinions: Opinions) -> Teaching | None:
        """The lesson on a message that the site's model holds, if it holds one."""
        return self._admission.admitted(opinions)

    def change(
        self, before: Taught | None, after: Taught | None, is_barred: IsBarred = nobody
    ) -> bool:
        """Learns, relabels or forgets one message. True if only a rebuild makes that exact."""
        old = before and self._learned(before)
        stale = False
        earlier, later = before.opinions if before else (), after.opinions if after else ()
        unchanged = set(earlier).intersection(later)
        gone, come = ([t for t in side if t not in unchanged] for side in (earlier, later))
        if before:
            self._suspects.pop(before.opinions[-1].digest, None)
            stale |= self._withdraw(before, gone)
        if before and after and self._provenance(before) != self._provenance(after):
            # The copy is now another teacher's, which came another way.
            staying = [t for t in after.opinions if t in unchanged]
            stale |= self._enter(before, staying, -1) | self._enter(after, staying, 1)
        if after:
            for teaching in come:
                stale |= self._watch(teaching, after, is_barred)
            stale |= self._enter(after, come, 1)
            self._decide(after)
        return self._swap(old, after and self._learned(after)) or stale

    def take_alarm(self) -> bool:
        """Whether a user's lessons have come to be contradicted since the last call.

        Those that the model had learned were unlearned only roughly, so a rebuild should not wait.
        """
        alarmed, self._alarmed = self._alarmed, False
        return alarmed

    def rebuild(self, lessons: Lessons, is_barred: IsBarred = nobody) -> Iterator[None]:
        """For a new classifier. Yields often, so that the caller can do other work between."""
        yield from self._admission.review(lessons, is_barred)
        sizes: Counter[bool] = Counter()
        if by_users := self._admission.has_users():
            yield from self._admit(lessons, sizes)
        readings = 0

        def examples() -> Iterator[Example]:
            nonlocal readings
            readings += 1
            # Where only the site has taught, all is admitted, and one reading will do.
            entering = readings == 1 and not by_users
            for opinions in self._admitted_evenly(lessons, sizes) if by_users else lessons:
                if (lesson := self.admitted(opinions)) and (taught := lessons.taught(opinions)):
                    if entering:
                        self._enter(taught, opinions, 1)
                    yield _example(taught, lesson)

        yield from self._learner.learn_all(examples)

    def _admitted_evenly(self, lessons: Lessons, sizes: Counter[bool]) -> Iterator[Opinions]:
        """Mixes the classes as `canonical_order` does, so what is held back leaves no trace."""

        def placed(spam: bool) -> Iterator[tuple[float, bytes, Opinions]]:
            own = (o for o in lessons if (lesson := self.admitted(o)) and lesson.spam == spam)
            for place, opinions in enumerate(own):
                yield (place + 0.5) / sizes[spam], opinions[-1].digest, opinions

        return (opinions for _, _, opinions in merge(placed(False), placed(True)))

    def _admit(self, lessons: Lessons, sizes: Counter[bool]) -> Iterator[None]:
        """Decides on each message, given all the others, and counts the admitted in `sizes`."""

        def example_of(opinions: Opinions, lesson: Teaching) -> Example | None:
            taught = lessons.taught(opinions)
            return taught and _example(taught, lesson)

        yield from Audit(self.model, self._admission, lessons, example_of).run()
        senders: dict[bytes, str] = {}
        for opinions in lessons:
            if taught := lessons.taught(opinions):
                self._enter(taught, opinions, 1)
                senders[opinions[-1].digest] = sender_of(self._provenance(taught))
            yield
        for opinions in lessons:
            self._admission.decide(opinions, senders.get(opinions[-1].digest, ""))
            if lesson := self.admitted(opinions):
                sizes[lesson.spam] += 1
            for teaching in opinions:
                if self._admission.held(teaching) == Held.CONTRADICTED:
                    self.contradicted.count(teaching, 1)
            yield

    def remember(self, taught: Taught) -> None:
        """After a restart, takes back the newest `model.memory` lessons of each class."""
        if example := self._learned(taught):
            self._learner.remember(example)

    def held_out(self, taught: Taught) -> float:
        """The evidence in dB that the other lessons give for this message."""
        if example := self._learned(taught):
            return self._learner.held_out(example)
        return sum(self.model.evidence(taught.features, self.state()))

    def _learned(self, taught: Taught) -> Example | None:
        lesson = self.admitted(taught.opinions)
        return _example(taught, lesson) if lesson else None

    def _provenance(self, taught: Taught) -> Provenance:
        if self.model.textbook:
            return Provenance()
        return provenance_of(taught.delivery)

    def _decide(self, taught: Taught) -> None:
        self._admission.decide(taught.opinions, sender_of(self._provenance(taught)))

    def _enter(self, taught: Taught, teachings: Sequence[Teaching], step: int) -> bool:
        """Into the personal term and the sender's record, or out with a `step` of -1."""
        if self.model.textbook or not teachings:
            return False
        provenance, stale = self._provenance(taught), False
        if any(teaching.teacher.user for teaching in teachings):
            sketch = sketch_of(self.model.text_tokens(taught.features))
            for teaching in teachings:
                self._personal.count(teaching, provenance, sketch, step)
        for teaching in teachings:
            stale |= self._admission.vote(teaching, sender_of(provenance), step)
        return stale

    def _withdraw(self, taught: Taught, teachings: list[Teaching]) -> bool:
        stale = self._enter(taught, teachings, -1)
        for teaching in teachings:
            self._admission.count(teaching, -1)
            self._hold(teaching, Held.NOT)
            stale |= bool(teaching.teacher.user) and not self.model.textbook
        return stale

    def _watch(self, teaching: Teaching, taught: Taught, is_barred: IsBarred) -> bool:
        """Holds back a new lesson if its user's standing says so. True if a rebuild is due."""
        user = teaching.teacher.user
        self._admission.count(teaching, 1)
        if is_barred(user):
            self._hold(teaching, Held.BARRED)
            return False
        stale = False
        for spam, before, after in self._admission.watch(teaching):
            self._alarmed |= after.alarm and not before.alarm
            # Only a rebuild finds the lessons of this run that are no longer among the suspects.
            stale |= after.alarm != before.alarm or before.is_raised() > after.is_raised()
            if after.alarm or not (before.level and after.level):
                self._end_run(user, spam, Held.CONTRADICTED if after.alarm else Held.NOT)
            if spam != teaching.spam:
                continue
            if after.alarm:
                self._hold(teaching, Held.CONTRADICTED)
            elif after.level:
                waits = after.delays(steps_of(teaching)[spam])
                self._hold(teaching, Held.WAITING if waits else Held.NOT)
                self._suspects[teaching.digest] = (teaching, taught)
        if len(self._suspects) > _MOST_SUSPECTS:
            del self._suspects[next(iter(self._suspects))]
        return stale

    def _end_run(self, user: str, spam: bool, reason: Held) -> None:
        for digest, (teaching, taught) in list(self._suspects.items()):
            if (teaching.teacher.user, teaching.spam) == (user, spam):
                del self._suspects[digest]
                old, sender = self._learned(taught), sender_of(self._provenance(taught))
                self._admission.vote(teaching, sender, -1)
                self._hold(teaching, reason)
                self._admission.vote(teaching, sender, 1)
                self._admission.decide(taught.opinions, sender)
                self._swap(old, self._learned(taught))

    def _hold(self, teaching: Teaching, reason: Held) -> None:
        if self._admission.held(teaching) == Held.CONTRADICTED:
            self.contradicted.count(teaching, -1)
        if reason == Held.CONTRADICTED:
            # The audit of a rebuild may clear the user, with more to go by at each doubling.
            batches, rest = divmod(self.contradicted.count(teaching, 1), FEWEST_HELD)
            self._alarmed |= not rest and batches.bit_count() == 1
        self._admission.hold(teaching.digest, teaching.teacher.user, reason)

    def _swap(self, old: Example | None, new: Example | None) -> bool:
        if old and new and (old.spam, old.source == "reply") == (new.spam, new.source == "reply"):
            return False
        if old:
            self._learner.unlearn(old)
        if new:
            self._learner.learn(new)
        return old is not None
