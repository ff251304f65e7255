"""What a judgement and the trainer ask of a model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from deciban.core.delivery import Delivery
from deciban.core.events import Source
from deciban.core.model.table import Table, TableView

Features = Any
"""A delivery's tokens and facts, in a form that only their model reads."""

Summary = Sequence[float]
"""The few numbers beside the tables that scoring needs. Stored with every lesson."""


class State(NamedTuple):
    """What a model has learned, to score against: the trainer's own, or a worker's map of it."""

    tables: Mapping[str, TableView]
    summary: Summary


class Saved(NamedTuple):
    """The same, for a learner to go on from."""

    tables: Mapping[str, Table]
    summary: Summary


class Example(NamedTuple):
    """A lesson as a model takes it."""

    digest: bytes
    features: Features
    spam: bool
    source: Source = "import"
    earlier_db: float | None = None
    """The score that the message had before it was taught."""


class Reason(Struct, frozen=True):
    """A readable piece of a message, and the evidence that it carries."""

    text: str
    db: float
    spam: int
    """Spam lessons that contain it."""
    ham: int


class Learner(Protocol):
    """Turns lessons into tables and a summary. The same lessons in order give the same bits."""

    def tables(self) -> Mapping[str, Table]:
        """By name. To grow a table, a learner puts a new one in its place."""

    def summary(self) -> Summary: ...

    def learn(self, example: Example) -> None: ...

    def unlearn(self, example: Example) -> None:
        """Takes a lesson back at once, if only approximately. Counts never fall below zero."""

    def learn_all(self, examples: Callable[[], Iterator[Example]]) -> Iterator[None]:
        """The rebuild of an empty learner. Each call of `examples` reads all lessons anew.

        It yields every few milliseconds, so that the trainer can serve its clients meanwhile.
        """

    def remember(self, example: Example) -> None:
        """After a restart, hands back a lesson that the tables already hold, oldest first."""

    def held_out(self, example: Example) -> float:
        """The evidence in dB that the other lessons give for this one. Changes nothing."""


class Model(Protocol):
    version: int
    """Raised when tokens or rows change meaning; the daemon then rebuilds from the lessons."""
    tokenizer: str
    """Names the meaning of `tokens`. A lesson of tokens alone is of no use under another name."""
    headers: frozenset[str]
    """The lower-case names of the headers that it reads. Scoring decodes no others."""
    memory: int
    """How many of the newest lessons of each class `Learner.remember` wants."""

    def features(self, delivery: Delivery, tokens: bytes | None = None) -> Features:
        """With `tokens`, the message is one from the history, which has a few headers and no body.

        Raises ValueError if those bytes are not what `tokens` gives.
        """

    def tokens(self, features: Features) -> bytes:
        """What the history keeps in place of the text, from which no text can be read."""

    def evidence(self, features: Features, state: State) -> tuple[float, float]:
        """The content term and the sender term, in dB. Positive means spam."""

    def explain(
        self, delivery: Delivery, state: State, tokens: bytes | None = None
    ) -> list[Reason]:
        """The evidence by piece, in any order."""

    def learner(self, saved: Saved | None = None) -> Learner:
        """An empty learner, or one that goes on. Raises ValueError if `saved` does not fit."""
