"""Which lessons the site's model learns from. A lesson is admitted whole, or held back.

A user's lesson is held back if the user is barred, if it is part of a run that the site
contradicts, or if others say the opposite of that message or that sender. It still counts for its
own user. What is taught for no user speaks for the site, and stands if it is the last word.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from math import sqrt
from struct import Struct

from deciban.core.events import Teaching
from deciban.core.lessons import Opinions
from deciban.core.model.table import Table
from deciban.core.users.ledger import Ledger, key_of
from deciban.core.users.personal import is_passive
from deciban.core.users.provenance import Provenance
from deciban.core.users.standing import Run, follow, steps_of

ADMISSION_TABLE = "admission-1"

BARRED = "barred"
"""The kind of entry. It has no name, and holds for its user."""

IsBarred = Callable[[str], bool]

# With fewer lessons of a class by others, a score that contradicts a user is that user's own work.
_LESSONS_TO_CONTRADICT = 10
_OUTCOMES = {None: 1, False: 2, True: 3}
# A lesson's time, its step, its digest, and whether it has the label of the run.
_STEP = Struct(">Qb16s?")


class Held(IntEnum):
    """Why a user's lesson has no vote."""

    NOT = 0
    WAITING = 1
    CONTRADICTED = 2
    BARRED = 3


def nobody(user: str) -> bool:
    return False


def _votes(opinions: Sequence[Teaching]) -> float:
    """Many who leave a message in their inbox say little more than one."""
    passive = sum(map(is_passive, opinions))
    return len(opinions) - passive + sqrt(passive)


def sender_of(provenance: Provenance) -> str:
    """Whose record a lesson goes into. What may be a forgery has a record of its own."""
    return f"{provenance.address} doubted" if provenance.doubted else provenance.address


class Admission:
    def __init__(self, table: Table | None, selective: bool) -> None:
        """If it is not `selective`, the latest word of anyone who is not barred is the lesson."""
        self._ledger = Ledger(table)
        self._selective = selective

    def table(self) -> Table:
        return self._ledger.table()

    def count(self, teaching: Teaching, step: int) -> None:
        """Notes that a lesson has come into force, with a `step` of 1, or left it, with -1."""
        label = str(teaching.spam)
        self._ledger.add(key_of("lessons", label), step)
        self._ledger.add(key_of("lessons", label, teaching.teacher.user), step)

    def watch(self, teaching: Teaching) -> Iterator[tuple[bool, Run, Run]]:
        """Takes a new lesson into its user's runs. Gives each label, its run before, and after."""
        user = teaching.teacher.user
        for spam, step in steps_of(teaching).items() if self.can_contradict(user) else ():
            key = key_of("run", str(spam), user)
            before = Run.unpacked(self._ledger.get(key)).on(teaching.time)
            after = before.after(step)
            self._ledger.put(key, after.packed())
            yield spam, before, after

    def review(self, lessons: Iterable[Opinions], is_barred: IsBarred) -> Iterator[None]:
        """For a rebuild: counts all lessons, and follows each user's in the order of their time."""
        steps: dict[tuple[str, bool], bytearray] = defaultdict(bytearray)
        now = 0
        for opinions in lessons:
            for each in opinions:
                self.count(each, 1)
                if is_barred(each.teacher.user):
                    self.hold(each.digest, each.teacher.user, Held.BARRED)
                    continue
                for spam, step in steps_of(each).items() if each.teacher.user else ():
                    packed = _STEP.pack(each.time, step, each.digest, spam == each.spam)
                    steps[each.teacher.user, spam] += packed
                now = max(now, each.time)
            yield
        for (user, spam), unordered in steps.items():
            if self.can_contradict(user):
                ordered = sorted(_STEP.iter_unpack(unordered))
                run, alarmed, waiting = follow((step[:2] for step in ordered), now)
                self._ledger.put(key_of("run", str(spam), user), run.packed())
                for reason, places in ((Held.CONTRADICTED, alarmed), (Held.WAITING, waiting)):
                    for _, _, digest, own in map(ordered.__getitem__, places):
                        if own:
                            self.hold(digest, user, reason)
            yield

    def has_users(self) -> bool:
        """Whether any lesson was taught for a user."""
        get = self._ledger.get
        return any(
            get(key_of("lessons", label)) > get(key_of("lessons", label, ""))
            for label in ("True", "False")
        )

    def can_contradict(self, user: str) -> bool:
        """Whether the others have taught enough of both classes."""
        get = self._ledger.get
        return (self._selective and bool(user)) and all(
            get(key_of("lessons", label)) - get(key_of("lessons", label, user))
            >= _LESSONS_TO_CONTRADICT
            for label in ("True", "False")
        )

    def hold(self, digest: bytes, user: str, reason: Held) -> None:
        """Takes away the vote of one user's lesson, or gives it back."""
        self._ledger.put(key_of("held", digest.hex(), user), reason)

    def overrule(self, teachings: Sequence[Teaching], contradicted: bool) -> None:
        """Holds back or releases lessons of one user and label, whatever their run has said."""
        user, spam = teachings[0].teacher.user, teachings[0].spam
        for each in teachings:
            self.hold(each.digest, user, Held.CONTRADICTED if contradicted else Held.NOT)
        run = Run.in_alarm(max(each.time for each in teachings)) if contradicted else Run()
        self._ledger.put(key_of("run", str(spam), user), run.packed())

    def held(self, teaching: Teaching) -> Held:
        user = teaching.teacher.user
        return Held(self._ledger.get(key_of("held", teaching.digest.hex(), user)) if user else 0)

    def vote(self, teaching: Teaching, sender: str, step: int) -> bool:
        """Enters a lesson in its sender's record. True if that may change other lessons' fate."""
        if not sender or teaching.source == "reply" or self.held(teaching):
            return False
        ledger, label = self._ledger, str(teaching.spam)
        own = ledger.add(key_of("vote", sender, label, teaching.teacher.user), step)
        if own != (step > 0):
            return False
        ledger.add(key_of("voters", sender, label), step)
        return ledger.get(key_of("voters", sender, str(not teaching.spam))) > 0

    def decide(self, opinions: Opinions, sender: str) -> None:
        """Settles which lesson the site learns from this message, which `admitted` then gives."""
        lesson = self._choice(opinions, sender)
        usual = lesson is not None and lesson.spam == opinions[-1].spam
        outcome = 0 if usual else _OUTCOMES[lesson.spam if lesson else None]
        self._ledger.put(key_of("outcome", opinions[-1].digest.hex()), outcome)

    def admitted(self, opinions: Opinions) -> Teaching | None:
        outcome = self._ledger.get(key_of("outcome", opinions[-1].digest.hex()))
        if not outcome:
            return opinions[-1]
        return next((t for t in reversed(opinions) if _OUTCOMES[t.spam] == outcome), None)

    def _choice(self, opinions: Opinions, sender: str) -> Teaching | None:
        if not opinions[-1].teacher.user:
            return opinions[-1]
        heard = [each for each in opinions if not self.held(each)]
        if not self._selective:
            return heard[-1] if heard else None
        heard = [each for each in heard if each.source != "reply"] or heard
        spam, ham = [t for t in heard if t.spam], [t for t in heard if not t.spam]
        # What as many want as reject is a matter of taste, and not spam for the site.
        side = spam if _votes(spam) > _votes(ham) else ham
        if not side or (all(t.teacher.user for t in side) and self._disputed(side[-1], sender)):
            return None
        return side[-1]

    def _disputed(self, teaching: Teaching, sender: str) -> bool:
        """Whether the others' lessons on this sender outweigh it."""
        if not sender:
            return False
        get, other = self._ledger.get, str(not teaching.spam)
        agreeing = get(key_of("voters", sender, str(teaching.spam)))
        opposed = get(key_of("voters", sender, other))
        opposed -= get(key_of("vote", sender, other, teaching.teacher.user)) > 0
        if teaching.spam:
            return opposed >= max(agreeing * agreeing, 1)
        return opposed > agreeing
