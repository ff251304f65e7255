# cython: language_level=3
"""A worker's scoring of one message, and its bookkeeping."""

import threading
import time
from bisect import bisect_left

from deciban.addresses import HEALTH_QUEUE_ID, PROBE_QUEUE_ID
from deciban.core.delivery import Delivery, Envelope
from deciban.core.judgement import Judgement, shown
from deciban.core.message.intake import Intake
from deciban.core.model.prior import evidence_bin
from deciban.core.model.registry import MODELS
from deciban.filtering.prepared import PreparedSettings
from deciban.history.queue import Lane
from deciban.history.records import JUDGED_HEADERS, received
from deciban.monitoring import counters
from deciban.monitoring.log import describe, log
from deciban.settings import Settings
from deciban.store.live import LiveKnowledge

_HEADERS = JUDGED_HEADERS.union(*(model.headers for model in MODELS.values()))


class Scorer:
    def __init__(
        self, settings: Settings, own: counters.Row, trainer: counters.Row, lane: Lane
    ) -> None:
        self.settings = PreparedSettings(settings)
        self.lock = threading.Lock()
        """Held while a message is scored. Threads share one interpreter, so it costs nothing."""
        self._live = LiveKnowledge(settings.state)
        self._own, self._trainer, self._lane = own, trainer, lane

    def score(self, queue_id: str, intake: Intake, envelope: Envelope) -> Judgement:
        began, settings, trainer = time.perf_counter(), self.settings, self._trainer
        with self.lock:
            delivery = Delivery(intake.message(None if settings.keeps_mail else _HEADERS), envelope)
            judgement = self._live.judge(
                delivery, settings.policy, trainer[counters.PRIOR_DB], trainer[counters.FILE_NUMBER]
            )
            if queue_id != HEALTH_QUEUE_ID:
                self._record(queue_id, judgement, time.perf_counter() - began)
                record = received(
                    queue_id,
                    intake.identity(),
                    delivery,
                    judgement,
                    self._live.model,
                    settings.keeps_mail,
                )
                self._own[counters.HISTORY_DROPPED] += not self._lane.put(record)
        return judgement

    def _record(self, queue_id: str, judgement: Judgement, seconds: float) -> None:
        evidence_db, prior_db = judgement.terms.evidence_db, judgement.terms.prior
        verdict, action = judgement.verdict, judgement.action
        own, score = self._own, shown(judgement.score_db)
        own[counters.MESSAGES[verdict]] += 1
        own[counters.EVIDENCE[evidence_bin(evidence_db)]] += 1
        own[counters.SCORES[bisect_left(counters.SCORE_BOUNDS, score)]] += 1
        own[counters.SCORE_SUM] += score
        own[counters.SECONDS[bisect_left(counters.SECONDS_BOUNDS, seconds)]] += 1
        own[counters.SECONDS_SUM] += seconds
        if queue_id == PROBE_QUEUE_ID:
            own[counters.PROBES] += 1
        if action != "accept":
            own[counters.ACTIONS[action]] += 1
        log(f"{queue_id}: verdict={verdict} score={score} prior={shown(prior_db)} action={action}")

    def record_skip(self, queue_id: str, reason: str) -> None:
        self._own[counters.MESSAGES["skipped"]] += 1
        self._own[counters.SKIPPED[reason]] += 1
        log(f"{queue_id}: verdict=skipped reason={reason}")

    def record_failure(self, queue_id: str, error: Exception) -> None:
        self._own[counters.MESSAGES["error"]] += 1
        self._own[counters.ERRORS["scoring"]] += 1
        log(f"{queue_id}: verdict=error delivered unscored after {describe(error)}")
