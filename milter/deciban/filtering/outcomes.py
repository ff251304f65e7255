# cython: language_level=3
"""What became of each message: one count and one line of the log, whichever way it came in."""

from bisect import bisect_left

import cython

from deciban.addresses import PROBE_QUEUE_ID
from deciban.core.gtube import GTUBE_RULE
from deciban.core.judgement import Judgement, shown, written
from deciban.core.model.prior import evidence_bin
from deciban.errors import NotReadyError
from deciban.monitoring import counters
from deciban.monitoring.log import describe, log

NO_QUEUE_ID = "NOQUEUE"


@cython.final
@cython.cclass
class Outcomes:
    _own = cython.declare(cython.double[::1])

    def __init__(self, own: counters.Row) -> None:
        self._own = own

    def judged(self, queue_id: str, judgement: Judgement, seconds: float) -> None:
        terms, verdict, action = judgement.terms, judgement.verdict, judgement.action
        score: float = shown(terms.score_db)
        self._add(counters.MESSAGES[verdict], 1)
        self._add(counters.SCORES[bisect_left(counters.SCORE_BOUNDS, score)], 1)
        self._add(counters.SCORE_SUM, score)
        self._add(counters.SECONDS[bisect_left(counters.SECONDS_BOUNDS, seconds)], 1)
        self._add(counters.SECONDS_SUM, seconds)
        if judgement.rule != GTUBE_RULE:
            self._add(counters.EVIDENCE[evidence_bin(terms.evidence_db)], 1)
        if queue_id == PROBE_QUEUE_ID:
            self._add(counters.PROBES, 1)
        if action != "accept":
            self._add(counters.ACTIONS[action], 1)
        scores = f"score={written(score)} prior={written(terms.prior)}"
        log(f"{queue_id}: verdict={verdict} {scores} action={action}")

    def skipped(self, queue_id: str, reason: str) -> None:
        self._add(counters.MESSAGES["skipped"], 1)
        self._add(counters.SKIPPED[reason], 1)
        log(f"{queue_id}: verdict=skipped reason={reason}")

    def deferred(self, queue_id: str, error: NotReadyError) -> None:
        self._add(counters.MESSAGES["deferred"], 1)
        log(f"{queue_id}: verdict=deferred because {error}")

    def failed(self, queue_id: str, error: Exception) -> None:
        self._add(counters.MESSAGES["error"], 1)
        self._add(counters.ERRORS["scoring"], 1)
        log(f"{queue_id}: verdict=error delivered unscored after {describe(error)}")

    @cython.cfunc
    def _add(self, cell: cython.Py_ssize_t, amount: float) -> None:
        self._own[cell] += amount
