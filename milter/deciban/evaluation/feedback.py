"""The online protocol: start empty, judge each message, and teach what its reader would."""

import random
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from deciban.core.events import Source
from deciban.core.judgement import Judgement
from deciban.evaluation.trial import Letter, Trial

_USER = "user@site.invalid"
_MESSAGES_UNTIL_READ = 20
_MESSAGES_A_REBUILD = 400


class Scored(NamedTuple):
    name: str
    spam: bool
    score_db: float
    """Before the message was taught."""


class Habits(NamedTuple):
    """The chances that a user teaches a message."""

    missed_spam: float = 0.3
    flagged_ham: float = 0.5
    delivered_ham: float = 0.1
    delivered_ham_source: Source = "kept"


def teach_at_once(trial: Trial, letters: Iterable[Letter], errors_only: bool) -> Iterator[Scored]:
    """Every message, or those that were wrong or unsure."""
    since_rebuild = 0
    for letter in letters:
        judgement = trial.judge(letter)
        if not errors_only:
            trial.teach(letter)
        elif judgement.verdict != ("spam" if letter.spam else "ham"):
            trial.teach(letter, "correction", judgement.terms.site_db)
        since_rebuild += 1
        if trial.stale and _is_time_to_rebuild(trial, since_rebuild):
            trial.rebuild()
            since_rebuild = 0
        yield Scored(letter.name, letter.spam, judgement.score_db)


def teach_as_users_do(
    trial: Trial, letters: Iterable[Letter], seed: int, habits: Habits
) -> Iterator[Scored]:
    """All mail goes to one user, who reads it a little later and teaches some of it."""
    dice, since_rebuild = random.Random(seed), 0
    unread: deque[tuple[Letter, Judgement]] = deque()
    for letter in letters:
        judgement = trial.judge(letter, _USER)
        unread.append((letter, judgement))
        if len(unread) > _MESSAGES_UNTIL_READ:
            _read(trial, *unread.popleft(), dice.random(), habits)
        since_rebuild += 1
        if _is_time_to_rebuild(trial, since_rebuild):
            trial.rebuild()
            since_rebuild = 0
        yield Scored(letter.name, letter.spam, judgement.score_db)


def _read(trial: Trial, letter: Letter, judgement: Judgement, luck: float, habits: Habits) -> None:
    flagged, earlier_db = judgement.verdict == "spam", judgement.terms.site_db
    if flagged != letter.spam:
        if luck < (habits.flagged_ham if flagged else habits.missed_spam):
            trial.teach(letter, "correction", earlier_db, _USER)
    elif not letter.spam and luck < habits.delivered_ham:
        trial.teach(letter, habits.delivered_ham_source, earlier_db, _USER)


def _is_time_to_rebuild(trial: Trial, messages: int) -> bool:
    """Less often with many lessons, so that the time of a run grows no faster than its mail."""
    return messages >= max(_MESSAGES_A_REBUILD, sum(trial.taught.values()) // 2)
