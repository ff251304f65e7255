"""What the daemon and `evaluate` ask of a model."""

from collections.abc import Sequence
from typing import Any, Protocol

from msgspec import Struct

from deciban.core.message.types import Message
from deciban.core.model.table import Table, TableView

Features = Any
"""A message's tokens, in a form that only their model reads."""

Summary = Sequence[float]
"""The few numbers beside the table that scoring needs. Stored with every lesson."""


class Reason(Struct, frozen=True):
    """A readable piece of a message, and the evidence that it carries."""

    text: str
    db: float
    spam: int
    """Spam lessons that contain it."""
    ham: int


class Learner(Protocol):
    """Turns lessons into a table and a summary. The same lessons in order give the same bits."""

    table: Table

    def summary(self) -> Summary: ...

    def learn(self, key: bytes, features: Features, spam: bool) -> None: ...

    def unlearn(self, key: bytes, features: Features, spam: bool) -> None:
        """Takes a lesson back at once, if only approximately. Counts never fall below zero."""

    def remember(self, key: bytes, features: Features, spam: bool) -> None:
        """After a restart, hands back a lesson that the table already holds, oldest first."""

    def held_out(self, key: bytes, features: Features, spam: bool) -> float:
        """The evidence in dB that the other lessons give for this one. Changes nothing."""


class Model(Protocol):
    version: int
    """Raised when tokens or rows change meaning; the daemon then rebuilds from the lessons."""
    headers: frozenset[str]
    """The lower-case names of the headers that it reads. Scoring decodes no others."""
    memory: int
    """How many of the newest lessons of each class `Learner.remember` wants."""

    def features(self, message: Message) -> Features: ...

    def evidence(self, features: Features, table: TableView, summary: Summary) -> float:
        """The score in dB without the prior; positive means spam."""

    def explain(self, message: Message, table: TableView, summary: Summary) -> list[Reason]:
        """The evidence by piece, in any order. What is left out counts as the remainder."""

    def learner(self, saved: tuple[Table, Summary] | None = None) -> Learner:
        """An empty learner, or one that goes on from a stored table and summary."""
