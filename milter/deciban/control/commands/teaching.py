"""LEARN and FORGET."""

from contextlib import suppress
from typing import Literal

from msgspec import UNSET, UnsetType

from deciban.control.commands.call import Call
from deciban.control.commands.subject import Found, subject_of
from deciban.core.events import DIGEST_BYTES, Source
from deciban.core.gtube import GTUBE_RULE, is_gtube
from deciban.errors import DecibanError, DeniedError, UsageError
from deciban.replies import Reply
from deciban.training.teaching import Result, Subject
from deciban.users.addresses import learn_address

_SOURCES: tuple[Source, ...] = ("import", "correction", "kept")


class LearnReply(Reply):
    result: Result
    before_db: float
    score_db: float
    digest: str
    queued: bool | UnsetType


class ForgetReply(Reply):
    result: Literal["forgotten", "unknown"]
    queued: bool | UnsetType


async def learn(call: Call) -> Reply:
    if call.request.length == 0:
        raise UsageError("the message is empty, so there is nothing to learn")
    teacher, source = call.teacher(), call.request.choice("source", _SOURCES)
    found = await subject_of(call, teacher.user)
    if is_gtube(found.message) or (found.judged and found.judged.rule == GTUBE_RULE):
        raise DecibanError("this is the GTUBE test message, which teaches nothing")
    digest = call.services.trainer.read.digest_for(found.content, found.message)
    learned = call.services.teachers.learn(
        Subject(digest, found.usable_copy(), found.judged.terms if found.judged else None),
        call.request.words == ["spam"],
        teacher,
        source or ("correction" if teacher.user or found.judged else "import"),
        call.peer.admin,
    )
    _forget_marked(call, found)
    if teacher.user and found.judged and "id" not in call.request.options:
        learn_address(
            call.services.trainer, call.services.history, teacher, found.message, found.content
        )
    return LearnReply(*learned, digest.hex(), _queued(call))


async def forget(call: Call) -> Reply:
    teacher, text = call.teacher(), call.request.options.get("digest")
    marked_known = False
    if text is None:
        found = await subject_of(call, teacher.user)
        digest = call.services.trainer.read.digest_for(found.content, found.message)
        marked_known = _forget_marked(call, found)
    elif len(text) != 2 * DIGEST_BYTES or text.lower().strip("0123456789abcdef"):
        raise UsageError("a digest is 32 hexadecimal digits, as `deciban lessons` shows it")
    else:
        digest = bytes.fromhex(text)
    known = call.services.teachers.forget(digest, teacher, call.peer.admin)
    return ForgetReply("forgotten" if known or marked_known else "unknown", _queued(call))


def _forget_marked(call: Call, found: Found) -> bool:
    """The lesson on the original takes the place of one that has an earlier filter's marks."""
    if found.marked:
        with suppress(DeniedError):
            return call.services.teachers.forget(found.marked, call.teacher(), call.peer.admin)
    return False


def _queued(call: Call) -> bool | UnsetType:
    group = call.services.group()
    return not group.connected if group else UNSET
