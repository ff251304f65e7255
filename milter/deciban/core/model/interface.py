"""What a judgement and the trainer ask of a model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from deciban.core.delivery import Delivery
from deciban.core.events import Source
from deciban.core.model.table import Slots, Table, TableView

Features = Any
"""A delivery's tokens and facts, in a form that only their model reads."""

Summary = Sequence[float]
"""The few numbers beside the tables that scoring needs. Stored with every lesson."""


LESSONS_WANTED = 100
"""Of each class. docs/model.md shows how accuracy grows up to there, and beyond."""

BASELINE = "baseline"
"""The source of the evidence that any message gets, whatever it contains."""
NOT_KEPT = "(words that the history keeps as hashes only)"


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
    """A readable piece of a delivery, and the evidence that it carries."""

    source: str
    """subject, text, links, html, attachments, headers or BASELINE, which make up the content
    term; or sender."""
    text: str
    db: float
    spam: int | None = None
    """Spam lessons that contain it. None if it is no single token, or shares its row."""
    ham: int | None = None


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
    textbook: bool
    """Whether its score is the prior and one published formula, to which nothing may be added."""
    memory: int
    """How many of the newest lessons of each class `Learner.remember` wants."""

    def features(self, delivery: Delivery, tokens: bytes | None = None) -> Features:
        """With `tokens`, the message is one from the history, which has a few headers and no body.

        Raises ValueError if those bytes are not what `tokens` gives.
        """

    def tokens(self, features: Features) -> bytes:
        """What the history keeps in place of the text, from which no text can be read."""

    def text_tokens(self, features: Features) -> Slots:
        """The hashed tokens of the subject and the text, in any order."""

    def proves_sender(self, delivery: Delivery, features: Features, state: State) -> bool:
        """Whether the delivery is tied to the sender in its From header."""

    def evidence(self, features: Features, state: State) -> tuple[float, float]:
        """The content term and the sender term, in dB. Positive means spam.

        Raises ValueError if `state` is not the work of this model.
        """

    def explain(
        self, delivery: Delivery, state: State, tokens: bytes | None = None
    ) -> list[Reason]:
        """The evidence by piece, in any order. The pieces add up to the two terms."""

    def learner(self, saved: Saved | None = None) -> Learner:
        """An empty learner, or one that goes on. Raises ValueError if `saved` does not fit."""
