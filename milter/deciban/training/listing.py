"""Who taught what and when, and which lessons the others contradict."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from heapq import nlargest
from typing import Any

from deciban.core.classifier import Taught
from deciban.core.delivery import Delivery
from deciban.core.events import NANOSECONDS, Teaching, label_of
from deciban.store.copies import unpack
from deciban.training.pacing import Pacer, all_histories
from deciban.training.trainer import Trainer

# The other lessons must be this sure of the opposite: ten to one.
_DOUBT_DB = 10
_LONGEST_FIELD = 200


async def list_lessons(
    trainer: Trainer, since: int, by: str | None, doubtful_only: bool, limit: int
) -> AsyncIterator[dict[str, Any]]:
    """Newest first. A teaching that a later one overrides is listed too."""
    found: list[tuple[Teaching, Teaching]] = []
    async for history in all_histories(trainer):
        found += (
            (teaching, history[-1])
            for teaching in history
            if teaching.time >= since
            and (
                by is None
                or by.lower()
                in (teaching.teacher.user, teaching.teacher.account, str(teaching.teacher.uid))
            )
        )
        if not doubtful_only and len(found) > 2 * limit:
            found = nlargest(limit, found, key=lambda pair: pair[0].time)
    pacer = Pacer()
    for teaching, lesson in sorted(found, key=lambda pair: -pair[0].time):
        await pacer.breathe()
        entry = _entry(trainer, teaching, lesson)
        if entry and (entry["doubtful"] or not doubtful_only):
            yield entry
            limit -= 1
            if not limit:
                return


def _entry(trainer: Trainer, teaching: Teaching, lesson: Teaching) -> dict[str, Any] | None:
    with trainer.reading() as txn:
        copy = trainer.log.copy(txn, lesson.stamp)
    if not copy:
        return None
    message = unpack(copy)
    features = trainer.model.features(Delivery(message))
    others_db = trainer.classifier.held_out(Taught(features, (lesson,)))
    in_force = teaching.spam == lesson.spam
    taught = datetime.fromtimestamp(teaching.time // NANOSECONDS, UTC)
    return {
        "digest": teaching.digest.hex(),
        "label": label_of(teaching.spam),
        "time": taught.isoformat(),
        "uid": teaching.teacher.uid,
        "account": teaching.teacher.account,
        "user": teaching.teacher.user,
        "from": message.header("from")[:_LONGEST_FIELD],
        "subject": message.header("subject")[:_LONGEST_FIELD],
        "in_force": in_force,
        "others_db": others_db,
        "doubtful": in_force and (-others_db if teaching.spam else others_db) >= _DOUBT_DB,
    }
