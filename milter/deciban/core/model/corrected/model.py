"""Joins the features, their weights, the sender's records and the calibration into a `Model`."""

from functools import partial

from deciban.core.delivery import Delivery
from deciban.core.model.corrected.evidence import SENDERS, evidence_of
from deciban.core.model.corrected.features import Features, features_of, pack, unpack
from deciban.core.model.corrected.learner import REVIEWED, CorrectedLearner
from deciban.core.model.corrected.reasons import reasons_of
from deciban.core.model.corrected.tokens import HEADERS
from deciban.core.model.interface import Reason, Saved, State
from deciban.core.model.records import look_up
from deciban.core.model.table import Slots
from deciban.core.sender import traits
from deciban.core.sender.facts import standing_of


class Corrected:
    version = 6
    tokenizer = "corrected/3"
    textbook = False
    headers = HEADERS | traits.HEADERS
    memory = REVIEWED

    def features(self, delivery: Delivery, tokens: bytes | None = None) -> Features:
        return features_of(delivery) if tokens is None else unpack(delivery, tokens)

    def tokens(self, features: Features) -> bytes:
        return pack(features)

    def text_tokens(self, features: Features) -> Slots:
        return features.slots[: features.ends[1]]

    def evidence(self, features: Features, state: State) -> tuple[float, float]:
        evidence = evidence_of(features, state)
        return evidence.content, evidence.sender

    def proves_sender(self, delivery: Delivery, features: Features, state: State) -> bool:
        return standing_of(features.claim, partial(look_up, state.tables[SENDERS])).proved

    def explain(
        self, delivery: Delivery, state: State, tokens: bytes | None = None
    ) -> list[Reason]:
        return reasons_of(delivery, state, tokens)

    def learner(self, saved: Saved | None = None) -> CorrectedLearner:
        return CorrectedLearner(saved)
