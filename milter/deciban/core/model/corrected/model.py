"""Joins the tokens, the weights and the learner into a `Model`."""

from deciban.core.message.types import Message
from deciban.core.model.corrected.learner import MEMORY, CorrectedLearner
from deciban.core.model.corrected.tokens import tokens_of
from deciban.core.model.corrected.weights import margin
from deciban.core.model.interface import Reason, Summary
from deciban.core.model.table import Slots, Table, TableView


class Corrected:
    version = 1
    memory = MEMORY

    def features(self, message: Message) -> Slots:
        return tokens_of(message)

    def evidence(self, features: Slots, table: TableView, summary: Summary) -> float:
        return 4.343 * margin(table.gather(features), summary[0], summary[1])

    def explain(self, message: Message, table: TableView, summary: Summary) -> list[Reason]:
        return []

    def learner(self, saved: tuple[Table, Summary] | None = None) -> CorrectedLearner:
        return CorrectedLearner(saved)
