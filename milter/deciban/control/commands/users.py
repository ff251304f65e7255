"""ALLOW, BLOCK, RULES, ALIAS, BAR and ERASE."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from deciban.control.commands.call import Call
from deciban.core.entries import Fact
from deciban.core.envelope.mailboxes import mailbox_of
from deciban.core.events import NANOSECONDS, Teacher
from deciban.core.users.admission import BARRED
from deciban.core.users.people import ALIAS, user_name, without_tag
from deciban.core.users.rules import RULE, Rule, domains_over, scope_name, sender_name
from deciban.errors import UsageError
from deciban.history.query import Query
from deciban.monitoring.log import log
from deciban.replies import Reply
from deciban.users.entries import put, value_of

_DELIVERIES_TO_CHECK = 20

Result = Literal["added", "replaced", "already", "removed", "unknown"]


class RuleReply(Reply):
    result: Result
    rule: str
    warning: str | None


class ChangeReply(Reply):
    result: Result


class Listed(Struct):
    effect: str
    """allow, block, alias or bar."""
    name: str
    """The sender of a rule, or the address of an alias."""
    scope: str
    time: float
    by: str


class RulesReply(Reply):
    rules: list[Listed]


class EraseReply(Reply):
    lessons: int
    rules: int
    correspondents: int
    history: int
    addresses: list[str]
    dry_run: bool


def _option(call: Call, name: str, read: Callable[[str], str]) -> str:
    if name not in call.request.options:
        raise UsageError(f"{call.request.verb} needs {name}=")
    try:
        return read(call.request.options[name])
    except ValueError as error:
        raise UsageError(str(error)) from None


def _scope(call: Call) -> str:
    return _option(call, "for", scope_name) if "for" in call.request.options else ""


def _user(call: Call) -> str:
    if not (user := user_name(call.person("user"))):
        raise UsageError("name a user, as `deciban lessons` shows them")
    return user


def _change(call: Call, fact: Fact, words: str) -> Result:
    """Makes the entry or, after the word `remove`, takes it away."""
    trainer, maker = call.services.trainer, Teacher(call.peer.uid, call.peer.account)
    old, in_group = value_of(trainer, fact), bool(trainer.settings.redis)
    result: Result
    if call.request.words:
        result = "removed" if old == fact.value else "unknown"
        if old in ("", fact.value):
            put(trainer, fact._replace(value=""), maker, always=in_group)
    else:
        result = "already" if old == fact.value else "replaced" if old else "added"
        put(trainer, fact, maker, always=in_group)
    if result not in ("already", "unknown"):
        log(f"{result} {words} by={maker.account}")
    return result


async def rule(call: Call) -> Reply:
    made = Rule(call.request.verb.lower(), _option(call, "sender", sender_name), _scope(call))
    result = _change(call, Fact(RULE, made.sender, made.effect, made.scope), str(made))
    allows = made.effect == "allow" and not call.request.words
    return RuleReply(result, str(made), _doubt(call, made.sender) if allows else None)


def _doubt(call: Call, sender: str) -> str | None:
    """Why an allow rule may not help, judging by the sender's latest mail."""
    trainer, history = call.services.trainer, call.services.history
    history.catch_up()
    proofs = []
    for row in history.find(Query(sender=sender), _DELIVERIES_TO_CHECK):
        address, copy = mailbox_of(row.judged.header("from")).address, history.copy(row)
        covered = sender in (address, without_tag(address), *domains_over(address))
        if covered and copy and copy.suits(trainer.model) and trainer.can_judge:
            features, state = copy.features(trainer.model), trainer.classifier.state()
            proofs.append(trainer.model.proves_sender(copy.delivery(), features, state))
    checks = bool(trainer.settings.authserv_ids)
    if all(proofs) and (proofs or checks):
        return None
    what = f"mail from {sender}"
    if proofs:
        what = f"{proofs.count(False)} of the last {len(proofs)} messages from {sender}"
    mend = "ask the sender to sign with DKIM" if checks else "set authserv_ids to use DKIM and SPF"
    return (
        f"this site cannot prove {what} to be real, and the rule helps only proved mail: {mend}, "
        "or teach one of their messages as ham, which proves later mail from the same network"
    )


async def rules(call: Call) -> Reply:
    wanted = _scope(call)
    kinds = (ALIAS,) if call.request.words else (RULE, BARRED)
    listed = [
        Listed(
            {ALIAS: "alias", BARRED: "bar"}.get(entry.kind, entry.value),
            entry.name,
            entry.teacher.user,
            entry.time / NANOSECONDS,
            entry.teacher.account,
        )
        async for entry in call.services.trainer.read.all_entries()
        if entry.kind in kinds and entry.value and wanted in ("", entry.teacher.user)
    ]
    return RulesReply(sorted(listed, key=lambda each: (each.scope, each.name)))


async def alias(call: Call) -> Reply:
    address, user = without_tag(_option(call, "address", sender_name)), _user(call)
    if "@" not in address:
        raise UsageError("an alias is a whole address, like sales@example.org")
    return ChangeReply(_change(call, Fact(ALIAS, address, "1", user), f"alias {address} of {user}"))


async def bar(call: Call) -> Reply:
    user = _user(call)
    result = _change(call, Fact(BARRED, "", "1", user), f"bar on {user}")
    if result in ("added", "removed"):
        await call.services.rebuilder.rebuild()
    return ChangeReply(result)


async def erase(call: Call) -> Reply:
    dry_run = call.request.words == ["dry-run"]
    async with call.services.one_at_a_time:
        if not dry_run:
            await call.services.undo.refuse_if_lagging("erase a user")
        held = await call.services.eraser.erase(_user(call), dry_run)
    return EraseReply(
        held.lessons, held.rules, held.correspondents, held.history, held.addresses, dry_run
    )
