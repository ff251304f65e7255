"""A model with what it has learned. The trainer and `evaluate` both learn through this."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from deciban.core.lessons import Opinions
from deciban.core.model.interface import Example, Features, Model, Saved, State


class Taught(NamedTuple):
    """A message, and what its teachers say of it."""

    features: Features
    opinions: Opinions

    def example(self) -> Example:
        lesson = self.opinions[-1]
        return Example(lesson.digest, self.features, lesson.spam, lesson.source, lesson.earlier_db)


class Lessons(Protocol):
    """All lessons at one moment. They may be gone through more than once."""

    def __iter__(self) -> Iterator[Opinions]:
        """In `canonical_order`."""

    def features(self, opinions: Opinions) -> Features | None:
        """Reads the message, which is the costly part. None if it cannot be read."""


class Classifier:
    def __init__(self, model: Model, saved: Saved | None = None) -> None:
        """Raises ValueError if `saved` is not the work of this model."""
        self.model = model
        self._learner = model.learner(saved)

    def saved(self) -> Saved:
        return Saved(self._learner.tables(), self._learner.summary())

    def state(self) -> State:
        return State(*self.saved())

    def change(self, before: Taught | None, after: Taught | None) -> bool:
        """Learns, relabels or forgets one message. True if only a rebuild makes that exact."""
        old, new = before and before.example(), after and after.example()
        if old and new and (old.spam, old.source == "reply") == (new.spam, new.source == "reply"):
            return False
        if old:
            self._learner.unlearn(old)
        if new:
            self._learner.learn(new)
        return old is not None

    def rebuild(self, lessons: Lessons) -> Iterator[None]:
        """For a new classifier. Yields often, so that the caller can do other work between."""

        def examples() -> Iterator[Example]:
            for opinions in lessons:
                features = lessons.features(opinions)
                if features is not None:
                    yield Taught(features, opinions).example()

        return self._learner.learn_all(examples)

    def remember(self, taught: Taught) -> None:
        """After a restart, takes back the newest `model.memory` lessons of each class."""
        self._learner.remember(taught.example())

    def held_out(self, taught: Taught) -> float:
        """The evidence in dB that the other lessons give for this message."""
        return self._learner.held_out(taught.example())
