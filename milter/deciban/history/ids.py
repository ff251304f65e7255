"""How people name a message in the history.

A queue id has no `@` and no angle brackets, and a Message-ID has one or the other, so a sender
cannot choose a Message-ID that shadows a queue id. A queue id that repeats takes `/NUMBER`.
"""

from deciban.errors import DecibanError
from deciban.history.file import Row
from deciban.history.history import History
from deciban.history.query import Query

_CHOICES_NAMED = 5


def reference_to(history: History, row: Row) -> str:
    """The shortest id that names this delivery alone."""
    repeats = len(history.find(Query(queue_id=row.judged.queue_id), 2)) > 1
    return _full_reference(row) if repeats else row.judged.queue_id


def find_by_id(history: History, identifier: str) -> Row:
    hours, identifier = history.settings.history_hours, identifier.strip()
    if not hours:
        raise DecibanError(
            "the history is off, so mail cannot be found by id; set history_days for mail to "
            "come, and use this message's file"
        )
    if not identifier.strip("<>/ "):
        rows = []
    elif "@" in identifier or identifier.startswith("<"):
        rows = history.find(Query(message_id=identifier))
    else:
        queue_id, slash, number = identifier.rpartition("/")
        rows = history.find(Query(queue_id=queue_id or identifier))
        rows = [row for row in rows if not slash or str(row.number) == number]
    if not rows:
        period = f"{hours / 24:g} days" if hours >= 48 else f"{hours:g} hours"
        raise DecibanError(f"no message scored in the last {period} has the id {identifier!r}")
    different = {(row.judged.content, row.judged.header("from")) for row in rows}
    if len(different) > 1:
        choices = ", ".join(map(_full_reference, rows[:_CHOICES_NAMED]))
        raise DecibanError(
            f"{len(different)} different messages have the id {identifier!r}; use the queue id "
            f"as `deciban history` shows it, such as {choices}"
        )
    return rows[0]


def _full_reference(row: Row) -> str:
    return f"{row.judged.queue_id}/{row.number}"
