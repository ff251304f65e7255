"""STATUS, REBUILD, COMPACT and HELP."""

from deciban.control.commands.call import Call
from deciban.control.syntax import SYNTAX
from deciban.core.events import Label
from deciban.replies import Reply
from deciban.training.compaction import compact


class RebuildReply(Reply):
    lessons: dict[Label, int]


class CompactReply(Reply):
    database_bytes: int


class HelpReply(Reply):
    commands: list[str]
    help: str = "N is the number of bytes that follow the line. Values are percent-encoded."


async def status(call: Call) -> Reply:
    return call.services.status()


async def rebuild(call: Call) -> Reply:
    await call.services.rebuilder.rebuild()
    return RebuildReply(call.services.trainer.lesson_counts())


async def compact_now(call: Call) -> Reply:
    await compact(call.services.trainer, call.services.rebuilder)
    return CompactReply(call.services.trainer.database.size())


async def list_commands(call: Call) -> Reply:
    return HelpReply([s.usage for s in SYNTAX.values() if s.for_trainers or call.peer.admin])
