"""FILTER: the judgement of a message that is being delivered, for `deciban filter`."""

import time

from msgspec.structs import replace

from deciban.control.commands.call import Call
from deciban.control.syntax import LARGEST_MESSAGE
from deciban.core.delivery import Delivery, for_recipient
from deciban.core.envelope.received import queue_id_of
from deciban.core.envelope.trust import Trust, envelope_of
from deciban.core.message.intake import Intake
from deciban.errors import NotReadyError
from deciban.filtering.outcomes import NO_QUEUE_ID, Outcomes
from deciban.history.records import received
from deciban.replies import Reply


class FilterReply(Reply):
    headers: dict[str, str]
    own_headers: list[str]
    """The names of which the message's own headers must be removed."""


async def filter_message(call: Call) -> Reply:
    trainer, recipient = call.services.trainer, call.person("to")
    # Not `subject_of`: mail in flight is read as it is, like the milter's.
    intake = Intake()
    async for piece in call.connection.payload(LARGEST_MESSAGE):
        intake.feed(piece)
    began, outcomes = time.perf_counter(), Outcomes(trainer.counters.trainer)
    message, settings = intake.message(), trainer.settings
    envelope = envelope_of(message, Trust(settings.authserv_ids, settings.relay_networks))
    delivery = for_recipient(Delivery(message, envelope), recipient)
    queue_id = queue_id_of(message.headers.get("received", ())) or NO_QUEUE_ID
    try:
        judgement = replace(trainer.judge(delivery), action="accept")
    except NotReadyError as error:
        outcomes.deferred(queue_id, error)
        raise
    outcomes.judged(queue_id, judgement, time.perf_counter() - began)
    keep_text, policy = settings.keep_recent_hours > 0, settings.policy()
    call.services.history.record(
        received(queue_id, intake.identity(), delivery, judgement, trainer.model, keep_text)
    )
    return FilterReply(dict(judgement.headers(policy.header_prefix)), policy.header_names())
