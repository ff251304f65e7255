"""The message that a request is about: the bytes that follow it, or an id in the history."""

from functools import lru_cache
from typing import NamedTuple

from deciban.addresses import PROBE_QUEUE_ID
from deciban.control.commands.call import Call
from deciban.control.syntax import LARGEST_MESSAGE
from deciban.core.earlier_filter import is_enough, without_filter_marks
from deciban.core.envelope.trust import Trust, envelope_of
from deciban.core.identity import digest_of
from deciban.core.message.intake import Intake, take
from deciban.core.message.types import Message
from deciban.errors import DecibanError
from deciban.filtering.scorer import DECODED_HEADERS
from deciban.history.history import MOST_DELIVERIES
from deciban.history.ids import find_by_id
from deciban.history.query import Query, is_at
from deciban.history.records import Judged
from deciban.store.copies import Copy

_trust = lru_cache(maxsize=1)(Trust)


class Found(NamedTuple):
    content: bytes
    message: Message
    copy: Copy | None
    """None if the history no longer has even its tokens."""
    judged: Judged | None
    marked: bytes | None = None
    """The digest of a lesson on this message that still has an earlier filter's marks."""

    def usable_copy(self) -> Copy:
        if self.copy is None:
            raise DecibanError(
                "the history had no room to keep that message's tokens; use its file, and raise "
                "history_mb for mail to come"
            )
        return self.copy


async def subject_of(call: Call, recipient: str) -> Found:
    history, settings = call.services.history, call.services.trainer.settings
    if "id" in call.request.options:
        history.catch_up()
        row = find_by_id(history, call.request.options["id"])
        return Found(row.judged.content, row.judged.message(), history.copy(row), row.judged)
    intake, marked_intake = await _read(call)
    history.catch_up()
    # A lesson keeps every header, for the models of later releases.
    only = DECODED_HEADERS if call.request.verb == "SCORE" else None
    content, message, marked = intake.identity(), intake.message(only), None
    if marked_intake:
        as_given = marked_intake.identity(), marked_intake.message(only)
        if list(history.find(Query(digest=digest_of(*as_given)), 1)):
            # It arrived like this, so the marks may be its sender's. It counts as it was judged.
            content, message = as_given
        else:
            read = call.services.trainer.read
            digest = read.digest_for(*as_given)
            differs = digest != read.digest_for(content, message)
            marked = digest if differs and read.history(digest) else None
    judged = max(
        (
            row.judged
            for row in history.find(Query(digest=digest_of(content, message)), MOST_DELIVERIES)
            # A probe's envelope is made up, and says nothing of how the file came.
            if row.judged.queue_id != PROBE_QUEUE_ID
        ),
        key=lambda judged: _likeness(judged, message, recipient),
        default=None,
    )
    if judged:
        envelope = judged.envelope
    else:
        envelope = envelope_of(message, _trust(settings.authserv_ids, settings.relay_networks))
    return Found(content, message, Copy.of(message, envelope), judged, marked)


async def _read(call: Call) -> tuple[Intake, Intake | None]:
    """The message without an earlier filter's marks and, if it had any, with them."""
    pieces, start = call.connection.payload(LARGEST_MESSAGE), bytearray()
    async for piece in pieces:
        start += piece
        if is_enough(start):
            break
    given = bytes(start)
    clean = without_filter_marks(given, teaching=call.request.verb in ("LEARN", "FORGET"))
    intake, marked = take(clean), None if clean is given else take(given)
    async for piece in pieces:
        intake.feed(piece)
        if marked:
            marked.feed(piece)
    return intake, marked


def _likeness(judged: Judged, message: Message, recipient: str) -> tuple[bool, bool]:
    """Which of several deliveries with the same content this copy came from."""
    return (
        judged.header("message-id") == message.header("message-id"),
        any(is_at(recipient, address) for address in judged.envelope.recipients),
    )
