"""LESSONS."""

from typing import get_args

from deciban.control.commands.call import Call
from deciban.core.events import Erasure, Source
from deciban.replies import Reply
from deciban.training.listing import Listed, Search, TeacherTotal, list_lessons, totals_by_teacher
from deciban.training.selection import select


class LessonsReply(Reply):
    lessons: list[Listed]


class TeachersReply(Reply):
    teachers: list[TeacherTotal]


async def selection_of(call: Call) -> Erasure:
    request = call.request
    since, source = request.time("since"), request.choice("source", get_args(Source))
    return await select(call.services.trainer, since, request.options.get("by"), source)


async def search(call: Call) -> Reply:
    request, trainer = call.request, call.services.trainer
    limit = max(1, request.number("limit", 50))
    wanted = Search(
        await selection_of(call),
        request.options.get("from", ""),
        request.options.get("subject", ""),
        doubtful_only=request.words == ["doubtful"],
    )
    if request.words == ["teachers"]:
        return TeachersReply((await totals_by_teacher(trainer, wanted))[:limit])
    return LessonsReply(await list_lessons(trainer, wanted, limit))
