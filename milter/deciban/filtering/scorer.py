"""A worker's way to the judgement, and on to the history. The milter and spamd share it."""

import threading
import time
from collections.abc import Callable

from msgspec.structs import replace

from deciban.addresses import HEALTH_QUEUE_ID
from deciban.core.delivery import Delivery, Envelope
from deciban.core.envelope.trust import ENVELOPE_HEADERS
from deciban.core.judge import HEADERS
from deciban.core.judgement import Judgement
from deciban.core.message.intake import Intake
from deciban.core.message.types import Message
from deciban.core.model.registry import MODELS
from deciban.filtering.outcomes import Outcomes
from deciban.filtering.prepared import PreparedSettings
from deciban.history.queue import Lane
from deciban.history.records import JUDGED_HEADERS, SENT_HEADERS, received, sent
from deciban.monitoring import counters
from deciban.settings import Settings
from deciban.store.live import LiveKnowledge

READ_HEADERS = JUDGED_HEADERS.union(HEADERS, *(model.headers for model in MODELS.values()))
"""All that a judgement and its record read, besides the envelope."""

DECODED_HEADERS = READ_HEADERS | ENVELOPE_HEADERS


class Scorer:
    def __init__(
        self, settings: Settings, own: counters.Row, trainer: counters.Row, lane: Lane
    ) -> None:
        self.settings = PreparedSettings(settings)
        self.outcomes = Outcomes(own)
        self.lock = threading.Lock()
        """Held while a message is scored. Threads share one interpreter, so it costs nothing."""
        self._live = LiveKnowledge(settings.state)
        self._own, self._trainer, self.lane = own, trainer, lane

    def score(
        self,
        queue_id: str,
        intake: Intake,
        envelope_for: Callable[[Message], Envelope],
        can_stop: bool = True,
    ) -> Judgement:
        """`can_stop` says whether the caller is able to hold or refuse the message."""
        began, settings, trainer = time.perf_counter(), self.settings, self._trainer
        with self.lock:
            message = intake.message(None if settings.keeps_mail else DECODED_HEADERS)
            delivery = Delivery(message, envelope_for(message))
            judgement = self._live.judge(
                delivery, settings.policy, trainer[counters.PRIOR_DB], trainer[counters.FILE_NUMBER]
            )
            if not can_stop:
                judgement = replace(judgement, action="accept")
            if queue_id == HEALTH_QUEUE_ID:
                return judgement
            seconds = time.perf_counter() - began
            if settings.keeps_history:
                model, keep_text = self._live.model, settings.keeps_mail
                record = received(
                    queue_id, intake.identity(), delivery, judgement, model, keep_text
                )
                self._own[counters.HISTORY_DROPPED] += not self.lane.put(record)
        self.outcomes.judged(queue_id, judgement, seconds)
        return judgement

    def report_sent(self, queue_id: str, intake: Intake, envelope: Envelope) -> None:
        """Tells the trainer to whom a logged-in user writes, and what they answer."""
        with self.lock:
            record = sent(queue_id, Delivery(intake.message(SENT_HEADERS), envelope))
            self._own[counters.HISTORY_DROPPED] += not self.lane.put(record)
