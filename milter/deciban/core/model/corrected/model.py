# cython: language_level=3
"""Joins the tokens, their weights and the calibration into a `Model`."""

import numpy as np

from deciban.core.delivery import Delivery
from deciban.core.model.corrected.arithmetic import DECIBELS_PER_NAT
from deciban.core.model.corrected.calibration import Calibration
from deciban.core.model.corrected.learner import MEMORY, CorrectedLearner
from deciban.core.model.corrected.reasons import reasons_from
from deciban.core.model.corrected.scanner import Scanner, Span
from deciban.core.model.corrected.tokens import HEADERS, scan
from deciban.core.model.corrected.weights import Weighing
from deciban.core.model.interface import Reason, Saved, State
from deciban.core.model.table import Slots


class Corrected:
    version = 1
    tokenizer = "corrected/1"
    headers = HEADERS
    memory = MEMORY

    def features(self, delivery: Delivery, tokens: bytes | None = None) -> Slots:
        if tokens is not None:
            return np.frombuffer(tokens, np.uint32)
        scanner = Scanner()
        scan(delivery.message, scanner)
        return scanner.slots()

    def tokens(self, features: Slots) -> bytes:
        return features.tobytes()

    def evidence(self, features: Slots, state: State) -> tuple[float, float]:
        table, calibration = state.tables["tokens"], Calibration(*state.summary)
        weighing = Weighing(features, table.gather(features), calibration)
        return DECIBELS_PER_NAT * calibration.evidence(weighing.log_odds), 0.0

    def explain(
        self, delivery: Delivery, state: State, tokens: bytes | None = None
    ) -> list[Reason]:
        table, summary = state.tables["tokens"], state.summary
        spans: list[Span] = []
        scanner = Scanner(spans)
        scan(delivery.message, scanner)
        slots, calibration = scanner.slots(), Calibration(*summary)
        rows = table.gather(slots)
        weighing = Weighing(slots, rows, calibration)
        scale = DECIBELS_PER_NAT * calibration.gain(weighing.log_odds)
        shares = [scale * share for share in weighing.shares(rows)]
        return reasons_from(spans, shares, rows[:, 2:].tolist())

    def learner(self, saved: Saved | None = None) -> CorrectedLearner:
        return CorrectedLearner(saved)
