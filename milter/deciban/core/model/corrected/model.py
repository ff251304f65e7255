# cython: language_level=3
"""Joins the tokens, their weights and the calibration into a `Model`."""

from deciban.core.message.types import Message
from deciban.core.model.corrected.arithmetic import DECIBELS_PER_NAT
from deciban.core.model.corrected.calibration import Calibration
from deciban.core.model.corrected.learner import MEMORY, CorrectedLearner
from deciban.core.model.corrected.reasons import reasons_from
from deciban.core.model.corrected.scanner import Scanner, Span
from deciban.core.model.corrected.tokens import HEADERS, scan
from deciban.core.model.corrected.weights import Weighing
from deciban.core.model.interface import Reason, Summary
from deciban.core.model.table import Slots, Table, TableView


class Corrected:
    version = 1
    headers = HEADERS
    memory = MEMORY

    def features(self, message: Message) -> Slots:
        scanner = Scanner()
        scan(message, scanner)
        return scanner.slots()

    def evidence(self, features: Slots, table: TableView, summary: Summary) -> float:
        calibration = Calibration(*summary)
        weighing = Weighing(features, table.gather(features), calibration)
        return DECIBELS_PER_NAT * calibration.evidence(weighing.log_odds)

    def explain(self, message: Message, table: TableView, summary: Summary) -> list[Reason]:
        spans: list[Span] = []
        scanner = Scanner(spans)
        scan(message, scanner)
        slots, calibration = scanner.slots(), Calibration(*summary)
        rows = table.gather(slots)
        weighing = Weighing(slots, rows, calibration)
        scale = DECIBELS_PER_NAT * calibration.gain(weighing.log_odds)
        shares = [scale * share for share in weighing.shares(rows)]
        return reasons_from(spans, shares, rows[:, 2:].tolist())

    def learner(self, saved: tuple[Table, Summary] | None = None) -> CorrectedLearner:
        return CorrectedLearner(saved)
