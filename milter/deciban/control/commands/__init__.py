"""Turns each request into the trainer's work, and the outcome into a reply."""

from collections.abc import Awaitable, Callable

from deciban.control.access import Peer, on_behalf_of
from deciban.control.commands import (
    filtering,
    history,
    lessons,
    scoring,
    state,
    teaching,
    undo,
    users,
)
from deciban.control.commands.call import Call, Services
from deciban.control.connection import Channel
from deciban.control.request import Request
from deciban.control.syntax import check_request
from deciban.replies import Reply

__all__ = ["Services", "run"]

_HANDLERS: dict[str, Callable[[Call], Awaitable[Reply]]] = {
    "LEARN": teaching.learn,
    "FORGET": teaching.forget,
    "SCORE": scoring.score,
    "FILTER": filtering.filter_message,
    "EXPLAIN": scoring.explain,
    "HISTORY": history.search,
    "LESSONS": lessons.search,
    "ROLLBACK": undo.rollback,
    "RESET": undo.reset,
    "BACKUP": undo.backup,
    "RESTORE": undo.restore,
    "ALLOW": users.rule,
    "BLOCK": users.rule,
    "RULES": users.rules,
    "ALIAS": users.alias,
    "BAR": users.bar,
    "ERASE": users.erase,
    "STATUS": state.status,
    "REBUILD": state.rebuild,
    "COMPACT": state.compact_now,
    "HELP": state.list_commands,
}


async def run(services: Services, request: Request, connection: Channel, peer: Peer) -> None:
    if "peer" in request.options:
        peer = on_behalf_of(peer, request.options["peer"])
    check_request(request, peer.admin)
    reply = await _HANDLERS[request.verb](Call(services, request, connection, peer))
    # Any reply, even "already", may rest on something that is not on disk yet.
    after = (
        None if request.verb in ("SCORE", "FILTER", "STATUS") else services.trainer.batch.committed
    )
    await connection.reply(reply, after)
