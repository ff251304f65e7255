"""HISTORY."""

import math
from datetime import UTC, datetime
from typing import get_args

from msgspec import Struct, field
from msgspec.structs import astuple

from deciban.control.commands.call import Call
from deciban.core.envelope.mailboxes import mailbox_of
from deciban.core.events import NANOSECONDS
from deciban.core.judgement import Action, Terms, Verdict
from deciban.errors import DecibanError, UsageError
from deciban.history.file import Row
from deciban.history.ids import reference_to
from deciban.history.query import Query
from deciban.replies import Reply
from deciban.training.pacing import Pacer

MOST_MESSAGES = 100_000


class Listed(Struct):
    id: str
    ref: str
    """What `id=` takes for this delivery: the queue id, with a number if that repeats."""
    time: str
    author: str = field(name="from")
    from_name: str
    envelope_from: str
    client: str
    to: tuple[str, ...]
    subject: str
    message_id: str
    score_db: float
    terms: Terms
    verdict: Verdict
    action: Action
    rule: str


class HistoryReply(Reply):
    messages: list[Listed]


async def search(call: Call) -> Reply:
    request, history = call.request, call.services.history
    query = Query(
        sender=request.options.get("from", ""),
        recipient=request.options.get("to", ""),
        subject=request.options.get("subject", ""),
        since=request.time("since") / NANOSECONDS,
        until=request.time("until") / NANOSECONDS or math.inf,
        verdict=request.choice("verdict", get_args(Verdict)) or "",
        action=request.choice("action", get_args(Action)) or "",
    )
    limit = max(1, request.number("limit", 50))
    if limit > MOST_MESSAGES + 1:
        raise UsageError(f"limit is {MOST_MESSAGES} at most; go back in steps with until")
    if not history.settings.history_hours:
        raise DecibanError("the history is off; set history_days to keep one")
    history.catch_up()
    messages, pacer = [], Pacer()
    for row in history.scan(query):
        if row:
            messages.append(_listed(row, reference_to(history, row)))
            if len(messages) == limit:
                break
        await pacer.give_way()
    return HistoryReply(messages)


def _listed(row: Row, reference: str) -> Listed:
    judged = row.judged
    name, address = astuple(mailbox_of(judged.header("from")))
    return Listed(
        id=judged.queue_id,
        ref=reference,
        time=datetime.fromtimestamp(int(judged.time), UTC).isoformat(),
        author=address or judged.envelope.sender,
        from_name=name,
        envelope_from=judged.envelope.sender,
        client=judged.envelope.client,
        to=judged.envelope.recipients,
        subject=judged.header("subject"),
        message_id=judged.header("message-id"),
        score_db=judged.terms.score_db,
        terms=judged.terms,
        verdict=judged.verdict,
        action=judged.action,
        rule=judged.rule,
    )
