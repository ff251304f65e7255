"""What workers tell the trainer about the mail that passes."""

import time

import msgspec
from msgspec import Struct

from deciban.core.delivery import Delivery, Envelope
from deciban.core.judgement import Action, Judgement, Terms, Verdict
from deciban.core.message.types import Message
from deciban.core.model.interface import Model
from deciban.store.copies import Copy

JUDGED_HEADERS = frozenset(
    ("from", "sender", "reply-to", "to", "subject", "message-id", "in-reply-to", "list-id")
) | {"list-unsubscribe", "list-post"}
SENT_HEADERS = frozenset(
    ("from", "subject", "message-id", "in-reply-to", "references", "auto-submitted", "precedence")
) | {"content-type", "x-auto-response-suppress", "x-autoreply", "x-forwarded-message-id"}

_LONGEST_VALUE = 300
# Such a link may unsubscribe its reader, or log them in.
_PRESENCE_ONLY = "list-unsubscribe"


class Judged(Struct, frozen=True, array_like=True):
    """One delivery as the history keeps it. It holds no body text."""

    time: float
    queue_id: str
    content: bytes
    """`Intake.identity()`."""
    headers: dict[str, str]
    envelope: Envelope
    terms: Terms
    verdict: Verdict
    action: Action
    required_db: float
    rule: str
    tokenizer: str

    def header(self, name: str) -> str:
        return self.headers.get(name, "")

    def message(self) -> Message:
        return Message({name: [value] for name, value in self.headers.items()}, [])


class Received(Struct, frozen=True, array_like=True, tag=1):
    judged: Judged
    tokens: bytes
    text: Copy | None = None
    """The whole message, if `keep_recent_hours` asks for it."""


class Sent(Struct, frozen=True, array_like=True, tag=2):
    """A message that a logged-in user sent. It never reaches the history."""

    time: float
    queue_id: str
    message: Message
    envelope: Envelope


Record = Received | Sent

DECODER: msgspec.msgpack.Decoder[Record] = msgspec.msgpack.Decoder(Record)


def received(
    queue_id: str,
    content: bytes,
    delivery: Delivery,
    judgement: Judgement,
    model: Model,
    keep_text: bool,
) -> Received:
    """`model` is the one that made the judgement."""
    headers = {
        name: "<>" if name == _PRESENCE_ONLY else values[0][:_LONGEST_VALUE]
        for name, values in delivery.message.headers.items()
        if name in JUDGED_HEADERS
    }
    judged = Judged(
        time.time(),
        queue_id,
        content,
        headers,
        delivery.envelope,
        judgement.terms,
        judgement.verdict,
        judgement.action,
        judgement.required_db,
        judgement.rule,
        model.tokenizer,
    )
    tokens = b"" if judgement.features is None else model.tokens(judgement.features)
    return Received(
        judged, tokens, Copy.of(delivery.message, delivery.envelope) if keep_text else None
    )


def sent(queue_id: str, delivery: Delivery) -> Sent:
    return Sent(time.time(), queue_id, Message(delivery.message.headers, []), delivery.envelope)
