# cython: language_level=3
"""What became of each message: one count and one line of the log, whichever way it came in."""

from bisect import bisect_left

from deciban.addresses import PROBE_QUEUE_ID
from deciban.core.gtube import GTUBE_RULE
from deciban.core.judgement import Judgement, shown
from deciban.core.model.prior import evidence_bin
from deciban.errors import NotReadyError
from deciban.monitoring import counters
from deciban.monitoring.log import describe, log

NO_QUEUE_ID = "NOQUEUE"


class Outcomes:
    def __init__(self, own: counters.Row) -> None:
        self._own = own

    def judged(self, queue_id: str, judgement: Judgement, seconds: float) -> None:
        terms, verdict, action = judgement.terms, judgement.verdict, judgement.action
        own, score = self._own, shown(terms.score_db)
        own[counters.MESSAGES[verdict]] += 1
        own[counters.SCORES[bisect_left(counters.SCORE_BOUNDS, score)]] += 1
        own[counters.SCORE_SUM] += score
        own[counters.SECONDS[bisect_left(counters.SECONDS_BOUNDS, seconds)]] += 1
        own[counters.SECONDS_SUM] += seconds
        if judgement.rule != GTUBE_RULE:
            own[counters.EVIDENCE[evidence_bin(terms.evidence_db)]] += 1
        if queue_id == PROBE_QUEUE_ID:
            own[counters.PROBES] += 1
        if action != "accept":
            own[counters.ACTIONS[action]] += 1
        prior = shown(terms.prior)
        log(f"{queue_id}: verdict={verdict} score={score} prior={prior} action={action}")

    def skipped(self, queue_id: str, reason: str) -> None:
        self._own[counters.MESSAGES["skipped"]] += 1
        self._own[counters.SKIPPED[reason]] += 1
        log(f"{queue_id}: verdict=skipped reason={reason}")

    def deferred(self, queue_id: str, error: NotReadyError) -> None:
        self._own[counters.MESSAGES["deferred"]] += 1
        log(f"{queue_id}: verdict=deferred because {error}")

    def failed(self, queue_id: str, error: Exception) -> None:
        self._own[counters.MESSAGES["error"]] += 1
        self._own[counters.ERRORS["scoring"]] += 1
        log(f"{queue_id}: verdict=error delivered unscored after {describe(error)}")
