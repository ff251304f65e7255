"""Picks teachings by time, teacher and source, for listing them and for undoing them."""

from msgspec.structs import replace

from deciban.core.events import Erasure, Source
from deciban.errors import UsageError
from deciban.training.trainer import Trainer

_KINDS = ("user", "account", "uid")


async def select(
    trainer: Trainer, since: int = 0, by: str | None = None, source: Source | None = None
) -> Erasure:
    """An erasure, stamped now, that voids just those."""
    log = trainer.log
    erasure = Erasure(log.new_stamp(), hosts=frozenset(log.hosts), since=since, source=source)
    if by is None:
        return erasure
    kind, colon, name = by.strip().partition(":")
    if not colon or kind.lower() not in _KINDS:
        kind, name = await _kind_of(trainer, by.strip())
    kind = kind.lower()
    if not name or (kind == "uid" and not (name.isascii() and name.isdigit())):
        raise UsageError("name a teacher: NAME, or user:NAME, account:NAME or uid:NUMBER")
    if kind == "uid":
        return replace(erasure, uid=int(name))
    return replace(erasure, user=name.lower()) if kind == "user" else replace(erasure, account=name)


async def _kind_of(trainer: Trainer, name: str) -> tuple[str, str]:
    """A trainer can give its users any name, so a name that means two things is refused."""
    found, wanted = set(), name.lower()
    async for history in trainer.read.all_histories():
        for teaching in history:
            teacher = teaching.teacher
            if teacher.user == wanted:
                found.add(("user", wanted))
            if teacher.account.lower() == wanted:
                found.add(("account", teacher.account))
            elif str(teacher.uid) == wanted:
                found.add(("uid", wanted))
    if len(found) > 1:
        choices = " or ".join(sorted(f"{kind}:{value}" for kind, value in found))
        raise UsageError(f"{name} names more than one teacher; write {choices}")
    return found.pop() if found else ("user", name)
