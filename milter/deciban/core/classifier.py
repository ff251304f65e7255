"""A model with what it has learned. The trainer and `evaluate` both work through this."""

from typing import NamedTuple

from deciban.core.message.types import Message
from deciban.core.model.interface import Features, Model, Reason, Summary
from deciban.core.model.table import Table


class Example(NamedTuple):
    features: Features
    spam: bool


class Classifier:
    def __init__(self, model: Model, saved: tuple[Table, Summary] | None = None) -> None:
        self.model = model
        self.learner = model.learner(saved)

    def evidence(self, features: Features) -> float:
        return self.model.evidence(features, self.learner.table, self.learner.summary())

    def explain(self, message: Message) -> list[Reason]:
        return self.model.explain(message, self.learner.table, self.learner.summary())

    def change(self, digest: bytes, before: Example | None, after: Example | None) -> None:
        """Learns, relabels or forgets one message. Teaching the same label again does nothing."""
        if before and after and before.spam == after.spam:
            return
        if before:
            self.learner.unlearn(digest, *before)
        if after:
            self.learner.learn(digest, *after)
