"""The personal term: what one user has said of a sender, and of near-copies of a message.

A user's ham lesson helps only mail that is tied to the same sender, so a forgery gains nothing.
A spam lesson reaches further, since nobody gains by imitating what a user has junked.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from deciban.core.events import Teaching
from deciban.core.judgement import Terms
from deciban.core.model.table import Table, TableView
from deciban.core.policy import Policy
from deciban.core.users.ledger import Ledger, key_of, look_up
from deciban.core.users.provenance import Provenance
from deciban.core.users.sketch import Sketch, resemblance

PERSONAL_TABLE = "personal-2"
"""The number is raised when the rows change meaning; the daemon then rebuilds."""

# How far past the threshold the user's word takes a score.
_MARGIN_DB = 5.0
# Reading a sender's mail is weaker praise than rescuing it, and a good account can be broken into.
_MOST_FOR_KEPT_DB = 20.0
_NEAR_COPY = 0.6
_MOST_COUNTED = 127
# A user's own row counts lessons, and in these units the ham lessons that have a sketch.
_A_SKETCHED_HAM = 1 << 32


def is_passive(teaching: Teaching) -> bool:
    """Whether the lesson was drawn from what a user did for another purpose."""
    return teaching.source in ("kept", "reply")


class _Record(NamedTuple):
    """One user's lessons on one sender."""

    spam: int
    ham: int
    passive: int
    latest: int
    """Twice the time, in about milliseconds, of the newest that is not passive; plus 1 for spam."""

    def packed(self) -> int:
        counts = self.spam << 14 | self.ham << 7 | self.passive
        return self.latest << 21 | counts if counts else 0

    def says_spam(self) -> bool:
        return self.spam > 0 and (not self.ham or self.latest & 1 == 1)

    def is_all_spam(self) -> bool:
        return self.spam > 0 and not self.ham and not self.passive


def _record(value: int) -> _Record:
    return _Record(value >> 14 & 127, value >> 7 & 127, value & 127, value >> 21)


def _sender_keys(user: str, provenance: Provenance, doubted: bool) -> list[int]:
    """From the narrowest sense of "the same sender" to the widest.

    What may be a forgery is kept apart, because it says nothing of the real sender.
    """
    if not provenance.address:
        return []
    whose = f"{user} doubted" if doubted else user
    keys = [
        key_of("origin", user, provenance.address, provenance.origin),
        key_of("address", whose, provenance.address),
    ]
    return [*keys, key_of("mailing", whose, provenance.mailing)] if provenance.mailing else keys


def _copy_keys(user: str, provenance: Provenance, sketch: Sketch, spam: bool) -> list[int]:
    salt = key_of("spam", user) if spam else key_of("ham", user, provenance.address)
    return [band ^ salt or 1 for band in sketch.bands]


class PersonalLessons:
    """Writes the table. What it holds does not depend on what the site's model admits."""

    def __init__(self, table: Table | None = None) -> None:
        self._ledger = Ledger(table)

    def table(self) -> Table:
        return self._ledger.table()

    def count(self, teaching: Teaching, provenance: Provenance, sketch: Sketch, step: int) -> None:
        """Adds a lesson with a `step` of 1, and takes it out with -1."""
        ledger, user, passive = self._ledger, teaching.teacher.user, is_passive(teaching)
        if not user:
            return
        # Copies of ham are known by their sender, unless nothing ties it to one.
        sketched_ham = not (teaching.spam or passive or provenance.origin)
        ledger.add(key_of(user), step * (1 + _A_SKETCHED_HAM * sketched_ham))
        for key in _sender_keys(user, provenance, provenance.doubted):
            *counts, latest = _record(ledger.get(key))
            column = 0 if teaching.spam else 1 + passive
            counts[column] = min(max(counts[column] + step, 0), _MOST_COUNTED)
            if step > 0 and (teaching.spam or not passive):
                latest = max(latest, (teaching.time >> 20) % (1 << 42) * 2 + teaching.spam)
            ledger.put(key, _Record(counts[0], counts[1], counts[2], latest).packed())
        if teaching.spam or sketched_ham:
            for key in _copy_keys(user, provenance, sketch, teaching.spam):
                if step > 0:
                    ledger.put(key, sketch.signature)
                elif ledger.get(key) == sketch.signature:
                    ledger.put(key, 0)


def teachers_among(table: TableView, names: Sequence[str]) -> list[tuple[str, int]]:
    """Those who have lessons, each with the `counts` that `personal_db` takes."""
    counts = look_up(table, [key_of(name) for name in names])
    return [(names[i], counts[i]) for i in range(len(names)) if counts[i]]


def personal_db(
    table: TableView,
    user: str,
    counts: int,
    provenance: Provenance,
    sketch: Sketch,
    site: Terms,
    policy: Policy,
    familiar: Callable[[], bool],
) -> float:
    """`familiar` is for a colleague's or a correspondent's address, which is often forged."""
    keys = _sender_keys(user, provenance, False)
    senders, bands = len(keys), len(sketch.bands)
    keys += _copy_keys(user, provenance, sketch, True)
    if provenance.doubted:
        keys += _sender_keys(user, provenance, True)
    elif counts >= _A_SKETCHED_HAM:
        keys += _copy_keys(user, provenance, sketch, False)
    values = look_up(table, keys)
    if not any(values):
        return 0.0
    records, rest = values[:senders], values[senders + bands :]
    like_spam, like_ham = _closest(sketch, values[senders : senders + bands]), 0.0
    if provenance.doubted:
        records = [rest[i] or records[i] for i in range(senders)]
    else:
        like_ham = _closest(sketch, rest)
    tied, address, mailing = [_record(value) for value in [*records, 0, 0, 0][:3]]
    to_spam = max(policy.spam_db + _MARGIN_DB - site.site_db, 0.0)
    to_ham = min(policy.unsure_db - _MARGIN_DB - site.site_db, 0.0)

    if tied.spam and not provenance.mailing and (tied.ham or tied.passive > tied.spam):
        # A person or a contact form that sends both kinds is judged by what each message says.
        return to_spam if like_spam else 0.0
    if tied.says_spam():
        return to_spam
    if tied.ham or like_ham > like_spam:
        return to_ham
    if provenance.mailing and address.says_spam() and not familiar():
        return to_spam
    if tied.passive:
        return max(to_ham, -_MOST_FOR_KEPT_DB)
    if mailing.is_all_spam() and provenance.owns_domain() and not familiar():
        return to_spam
    if like_spam or (address.is_all_spam() and not familiar()):
        # What the user junked may have imitated this, so a sender's good record still counts.
        return max(policy.spam_db + _MARGIN_DB - site.site_db + min(site.sender, 0.0), 0.0)
    return 0.0


def _closest(sketch: Sketch, signatures: list[int]) -> float:
    """The resemblance of the best near-copy among these, or 0."""
    best = max([resemblance(sketch.signature, each) for each in signatures if each], default=0.0)
    return best if best >= _NEAR_COPY else 0.0
