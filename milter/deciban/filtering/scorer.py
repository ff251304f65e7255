# cython: language_level=3
"""A worker's scoring of one message, and its bookkeeping."""

import threading
import time
from bisect import bisect_left

from deciban.addresses import PROBE_QUEUE_ID
from deciban.core.delivery import Delivery
from deciban.core.judgement import Action, Verdict, shown
from deciban.core.message.intake import Intake
from deciban.core.model.prior import evidence_bin
from deciban.core.model.registry import MODELS
from deciban.filtering.prepared import PreparedSettings
from deciban.monitoring import counters
from deciban.monitoring.log import describe, log
from deciban.settings import Settings
from deciban.store.live_model import LiveModel
from deciban.store.recent import RecentMail


class Scorer:
    def __init__(self, settings: Settings, own: counters.Row, trainer: counters.Row) -> None:
        self.settings = PreparedSettings(settings)
        self.lock = threading.Lock()
        """Held while a message is scored. Threads share one interpreter, so it costs nothing."""
        self._model = MODELS[settings.model]
        self._live = LiveModel(settings.state, self._model)
        self._recent = RecentMail(settings.state)
        self._own, self._trainer = own, trainer

    def score(self, intake: Intake) -> tuple[float, float, float]:
        """The evidence and the prior in dB, and the seconds that it took."""
        began = time.perf_counter()
        with self.lock:
            features = self._model.features(Delivery(intake.message(self._model.headers)))
            evidence_db = self._live.evidence(features, self._trainer[counters.FILE_NUMBER])
        return evidence_db, self._trainer[counters.PRIOR_DB], time.perf_counter() - began

    def keep(self, queue_id: str, intake: Intake) -> None:
        try:
            with self.lock:
                self._recent.keep(intake.identity(), queue_id, intake.message())
        except OSError as error:
            self._own[counters.ERRORS["storage"]] += 1
            log(f"{queue_id}: error: cannot keep it for teaching by id: {error.strerror}")

    def record(
        self,
        queue_id: str,
        scored: tuple[float, float, float],
        verdict: Verdict,
        action: Action,
    ) -> None:
        evidence_db, prior_db, seconds = scored
        own, score = self._own, shown(evidence_db + prior_db)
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
