"""Which of a message's teachings are in force, and the order in which a rebuild takes lessons."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge

from deciban.core.events import DAY, Source, Teaching

Opinions = tuple[Teaching, ...]
"""The teachings in force on one message, one for each user. The last is the message's lesson."""

RANKS: dict[Source, int] = {"reply": 0, "kept": 1, "import": 2, "correction": 2}


def opinions_of(teachings: Sequence[Teaching]) -> Opinions:
    """From the surviving teachings of one message, oldest first.

    Each user's latest word stands, and all who teach for no user have one voice. What a person
    taught overrides mail that was merely kept, and that overrides mail that was answered.
    """
    if len(teachings) < 2:
        return tuple(teachings)
    latest: dict[str, Teaching] = {}
    for teaching in sorted(teachings, key=lambda teaching: RANKS[teaching.source]):
        latest.pop(teaching.teacher.user, None)
        latest[teaching.teacher.user] = teaching
    return tuple(latest.values())


def canonical_order(lessons: Iterable[Teaching]) -> Iterator[bytes]:
    """The digests of the lessons, in the order of a rebuild.

    Each class goes by day, and within a day by digest, so the order of teaching leaves no trace.
    The classes are spread evenly through each other.
    """
    classes: tuple[list[bytes], list[bytes]] = ([], [])
    for lesson in lessons:
        # Packed, because there may be some hundred thousand.
        classes[lesson.spam].append((lesson.time // DAY).to_bytes(4, "big") + lesson.digest)

    def spread(keys: list[bytes]) -> Iterator[tuple[float, bytes]]:
        return (((place + 0.5) / len(keys), key[4:]) for place, key in enumerate(sorted(keys)))

    return (digest for _, digest in merge(*map(spread, classes)))
