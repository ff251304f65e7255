"""Finds a run of one user's lessons that the site's model contradicts.

One such lesson may be the first report of a new campaign, and should count. Many in a row are a
slip of the mouse, a taste of the user's own, or malice. The test is a cumulative sum (CUSUM) for
each user and label: a lesson that the message's score contradicts raises it, and others lower it.

While the sum is raised, the user's lessons wait. If they did not, each would make the next look
less strange. They count once the sum is back at zero, unless it reached the alarm on the way.
"""

from collections.abc import Iterable
from typing import NamedTuple

from deciban.core.events import DAY, Teaching

# Where a score stops counting for the user, and starts to count against.
_NEUTRAL_DB = {True: -5, False: 5}
_MOST_CREDIT, _MOST_BLAME = 10, 15
_WAIT = 16
_ALARM = 75
# Fifteen sound lessons, or as many days, end the longest alarm.
_CEILING = 150
_DRAIN_A_DAY = 10


def steps_of(teaching: Teaching) -> dict[bool, int]:
    """By how many dB a lesson moves its user's sum for each label."""
    if teaching.earlier_db is None:
        return {teaching.spam: 0}
    above = teaching.earlier_db - _NEUTRAL_DB[teaching.spam]
    step = round(max(-_MOST_CREDIT, min(_MOST_BLAME, -above if teaching.spam else above)))
    # Where users only correct errors, every ham lesson is a rescue. Sound reports of spam are then
    # all that can speak for the user.
    return {False: step, True: step} if teaching.spam and step < 0 else {teaching.spam: step}


class Run(NamedTuple):
    level: int = 0
    day: int = 0
    alarm: bool = False
    """Holds from when the level reaches the limit until it is back at zero."""

    def on(self, time: int) -> "Run":
        day = max(time // DAY, self.day)
        level = max(self.level - _DRAIN_A_DAY * (day - self.day), 0)
        return Run(level, day, self.alarm and level > 0)

    def after(self, step: int) -> "Run":
        level = max(0, min(_CEILING, self.level + step))
        return Run(level, self.day, level >= _ALARM or (self.alarm and level > 0))

    def is_raised(self) -> bool:
        """One lesson alone never raises it."""
        return self.level >= _WAIT

    def delays(self, step: int) -> bool:
        """Whether the lesson whose step led to this has to wait. A clearly sound one need not."""
        return self.is_raised() and step > -_MOST_CREDIT

    def packed(self) -> int:
        return self.day << 16 | self.level << 1 | self.alarm if self.level else 0

    @staticmethod
    def in_alarm(time: int) -> "Run":
        return Run(_CEILING, time // DAY, True)

    @staticmethod
    def unpacked(value: int) -> "Run":
        return Run((value & 0xFFFF) >> 1, value >> 16, bool(value & 1))


def follow(steps: Iterable[tuple[int, int]], now: int) -> tuple[Run, list[int], list[int]]:
    """From (time, surprise) in order: the run, and the places of the lessons in alarms and of those
    that still wait. An alarm takes in the lessons that led up to it."""
    run, start = Run(), 0
    alarmed: list[int] = []
    waiting: list[int] = []
    for place, (time, step) in enumerate(steps):
        run = run.on(time)
        if not run.level:
            start, waiting = place, []
        run = run.after(step)
        if run.alarm:
            alarmed += range(start, place + 1)
            start, waiting = place + 1, []
        elif run.delays(step):
            waiting.append(place)
    return run, alarmed, waiting if run.on(now).level else []
