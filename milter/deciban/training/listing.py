"""Who taught what and when, and which lessons the others contradict."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from heapq import nlargest

from msgspec import Struct, field

from deciban.core.envelope.mailboxes import mailbox_of
from deciban.core.events import NANOSECONDS, Erasure, Label, Source, Teaching, label_of
from deciban.core.lessons import opinions_of
from deciban.core.message.types import Message
from deciban.history.query import is_at
from deciban.training.pacing import Pacer
from deciban.training.trainer import Trainer

# The other lessons must be this sure of the opposite: ten to one.
_DOUBT_DB = 10
_LONGEST_FIELD = 200


class Search(Struct, frozen=True):
    selection: Erasure
    """Finds the teachings that this would void."""
    sender: str = ""
    subject: str = ""
    doubtful_only: bool = False


class Listed(Struct, frozen=True):
    digest: str
    label: Label
    time: str
    uid: int
    account: str
    user: str
    source: Source
    sender: str = field(name="from")
    address: str
    """The one in From."""
    subject: str
    in_force: bool
    personal: bool
    """It counts for its user alone, because the site's model holds it back."""
    earlier_db: float | None
    others_db: float
    """The evidence that the other lessons give for the message."""
    doubtful: bool
    damaged: bool


class TeacherTotal(Struct):
    account: str
    user: str
    spam: int = 0
    ham: int = 0
    overruled: int = 0


async def list_lessons(trainer: Trainer, search: Search, limit: int) -> list[Listed]:
    """Newest first. A teaching that a later one overrides is listed too."""
    found: list[tuple[Teaching, bool]] = []
    async for pair in _matching(trainer, search):
        found.append(pair)
        if not search.doubtful_only and len(found) > 2 * limit:
            found = nlargest(limit, found, key=lambda pair: pair[0].time)
    listed, pacer = [], Pacer()
    for teaching, in_force in sorted(found, key=lambda pair: -pair[0].time):
        await pacer.give_way()
        row = _described(trainer, teaching, in_force)
        if row and (row.doubtful or not search.doubtful_only):
            listed.append(row)
            if len(listed) == limit:
                break
    return listed


async def totals_by_teacher(trainer: Trainer, search: Search) -> list[TeacherTotal]:
    """The busiest first."""
    totals: dict[tuple[str, str], TeacherTotal] = {}
    async for teaching, in_force in _matching(trainer, search):
        name = teaching.teacher.account, teaching.teacher.user
        total = totals.setdefault(name, TeacherTotal(*name))
        total.spam += in_force and teaching.spam
        total.ham += in_force and not teaching.spam
        total.overruled += not in_force
    return sorted(totals.values(), key=lambda t: (-t.spam - t.ham, t.account, t.user))


async def _matching(trainer: Trainer, search: Search) -> AsyncIterator[tuple[Teaching, bool]]:
    """With whether each is in force."""
    async for history in trainer.read.all_histories():
        selected = list(filter(search.selection.voids, history))
        if not selected:
            continue
        if search.sender or search.subject:
            message = _message(trainer, history[-1])
            if search.subject.casefold() not in message.header("subject").casefold() or (
                search.sender
                and not is_at(search.sender, mailbox_of(message.header("from")).address)
            ):
                continue
        opinions = opinions_of(history)
        # A user's label goes on counting for that user. The site's gives way to a later one.
        in_force = {t.stamp for t in opinions if t.teacher.user or t.spam == opinions[-1].spam}
        for teaching in selected:
            yield teaching, teaching.stamp in in_force


def _message(trainer: Trainer, teaching: Teaching) -> Message:
    copy = trainer.read.copy(teaching)
    return copy.message() if copy else Message({}, [])


def _described(trainer: Trainer, teaching: Teaching, in_force: bool) -> Listed | None:
    if not trainer.read.holds(teaching):
        return None
    taught = trainer.taught.read(trainer.model, trainer.read.lesson(teaching.digest))
    others_db = trainer.classifier.held_out(taught) if taught and trainer.can_judge else 0.0
    message, teacher = _message(trainer, teaching), teaching.teacher
    sender = message.header("from")
    admitted = trainer.classifier.admitted(taught.opinions) if taught else None
    learned = admitted is not None and admitted.spam == teaching.spam
    return Listed(
        digest=teaching.digest.hex(),
        label=label_of(teaching.spam),
        time=datetime.fromtimestamp(teaching.time // NANOSECONDS, UTC).isoformat(),
        uid=teacher.uid,
        account=teacher.account,
        user=teacher.user,
        source=teaching.source,
        sender=sender[:_LONGEST_FIELD],
        address=mailbox_of(sender).address,
        subject=message.header("subject")[:_LONGEST_FIELD],
        in_force=in_force,
        personal=bool(in_force and teacher.user and taught and not learned),
        earlier_db=teaching.earlier_db,
        others_db=others_db,
        doubtful=in_force and (-others_db if teaching.spam else others_db) >= _DOUBT_DB,
        damaged=teaching.digest in trainer.progress.damaged,
    )
