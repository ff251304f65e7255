# cython: language_level=3
"""From log-odds to evidence, by a function of the lessons that their order has no part in."""

import cython
from cython.cimports.deciban.core.model.corrected.arithmetic import log, logistic
from cython.cimports.libc.math import isfinite, sqrt

from deciban.core.model.interface import Summary

# docs/model.md says what each of these is for, and what it gains.
MIX = 0.4
SPAM_MIX, HAM_MIX = 1.0, 0.5
MILD_MIX = 0.65
MIX_LESSONS = 50.0
FIRST_SLOPE = 1.27
SLOPE_FIRMNESS = 20.0
OFFSET_FIRMNESS = 10.0
MISLABELLED = 0.03
GAIN = 1.3
MISSED_GAIN = 0.5
MISSED_GAIN_LESSONS = 90.0
REPLY_WEIGHT = 0.25
REPLY_CAUTION = 50.0
SHIFT = -0.3
HAM_GAIN = 0.7
# Just short of the default spam threshold.
FIRST_BOUND = 4.5
BOUND_A_LESSON = 0.6
FULL_BOUND_UP_TO_RATIO = 8.0


@cython.final
@cython.cclass
class Calibration:
    """All that the model knows besides its tables."""

    spam = cython.declare(cython.double, visibility="readonly")
    ham = cython.declare(cython.double, visibility="readonly")
    corrected_spam: float
    """The lessons that were taught because the verdict was wrong or unsure."""
    corrected_ham: float
    replies: float
    """The ham lessons that were drawn from answered mail."""
    slope: float
    offset: float

    def __init__(self, summary: Summary = (0, 0, 0, 0, 0, FIRST_SLOPE, 0)) -> None:
        if len(summary) != 7 or not isfinite(sum(summary)):
            raise ValueError(f"{list(summary)} is not the summary of this model")
        self.spam, self.ham, self.corrected_spam, self.corrected_ham = summary[:4]
        self.replies, self.slope, self.offset = summary[4:]

    def summary(self) -> Summary:
        corrections = self.corrected_spam, self.corrected_ham
        return self.spam, self.ham, *corrections, self.replies, self.slope, self.offset

    def count(self, spam: bool, correction: bool, reply: bool, step: int) -> None:
        if spam:
            self.spam = max(self.spam + step, 0)
            self.corrected_spam = min(max(self.corrected_spam + step * correction, 0), self.spam)
        else:
            self.ham = max(self.ham + step, 0)
            self.corrected_ham = min(max(self.corrected_ham + step * correction, 0), self.ham)
            self.replies = min(max(self.replies + step * reply, 0), self.ham)
        if not self.spam or not self.ham:
            self.slope, self.offset = FIRST_SLOPE, 0.0

    @cython.ccall
    def fairness(self) -> float:
        """1 while the ham lessons are a fair sample, and 0 once half of them are corrections."""
        return max(0.0, 1 - 2 * self.corrected_ham / (self.ham + 1))

    def line(self) -> tuple[float, float]:
        """The unbounded evidence is the first of these times the log-odds, plus the second."""
        # Spam that users report is the spam that is hardest to tell from ham. A fit to that alone
        # is too timid about the rest, once there are lessons enough to tell.
        missed: float = self._missed()
        pairs: float = self.spam * (self.ham - (1 - REPLY_WEIGHT) * self.replies)
        maturity: float = pairs / (pairs + MISSED_GAIN_LESSONS * MISSED_GAIN_LESSONS)
        gain: float = GAIN * (1 + MISSED_GAIN * missed * maturity)
        shift: float = SHIFT * (1 + missed) if self.spam or self.ham else 0.0
        return gain * self.slope, gain * (self.slope * self._mix() + self.offset) + shift

    def restraint(self, unbounded: float) -> float:
        """The evidence is the unbounded evidence times this."""
        # Spam imitates ham, and not the reverse, so a likeness to ham proves less.
        gain: float = self._caution() if unbounded > 0 else HAM_GAIN
        return gain * shrinkage(gain * unbounded, self.bound(unbounded > 0))

    @cython.ccall
    def bound(self, spam: bool) -> float:
        """Only ham lessons can show that a message is unlike ham, and the reverse. With many times
        more of one class, the few of the other are trusted less."""
        own: float = self.spam if spam else self.ham
        other: float = self.ham if spam else self.spam
        trusted: float = other * min(1.0, FULL_BOUND_UP_TO_RATIO * other / max(own, 1.0))
        return FIRST_BOUND + BOUND_A_LESSON * trusted

    def fit(self, ham: list[float], spam: list[float]) -> None:
        """One Newton step of a logistic fit to held-out log-odds, with classes of equal weight.

        To corrections alone the model seems always wrong, so they leave the fit where it began.
        """
        slope: float = self.slope
        offset: float = self.offset
        mix: float = self._mix()
        mislabelled: float = MISLABELLED
        slope_error: float = SLOPE_FIRMNESS * (FIRST_SLOPE - slope)
        offset_error: float = -OFFSET_FIRMNESS * offset
        slope_information: float = SLOPE_FIRMNESS
        offset_information: float = OFFSET_FIRMNESS
        joint_information: float = 0
        log_odds: float
        sign: cython.int
        for sign, own in ((-1, ham), (1, spam)):
            weight: float = self.fairness() * min(len(ham), len(spam)) / max(len(own), 1)
            for log_odds in own:
                log_odds += mix
                margin: float = sign * (slope * log_odds + offset)
                if margin > 9:
                    continue
                right: float = logistic(margin)
                # A label that is very unlikely is more likely a slip, and then says nothing.
                trusted: float = right / (right + mislabelled * (1 - right))
                error: float = weight * (trusted - right) * sign
                information: float = weight * right * (1 - right)
                slope_error += error * log_odds
                offset_error += error
                slope_information += information * log_odds * log_odds
                offset_information += information
                joint_information += information * log_odds
        size: float = slope_information * offset_information - joint_information * joint_information
        slope_step = (slope_error * offset_information - offset_error * joint_information) / size
        offset_step = (offset_error * slope_information - slope_error * joint_information) / size
        # Lessons that contradict each other must not turn the scores upside down.
        self.slope = max(slope + max(-0.1, min(0.1, slope_step)), FIRST_SLOPE / 2)
        self.offset = offset + max(-0.3, min(0.3, offset_step))

    @cython.cfunc
    def _caution(self) -> float:
        """Flagged mail teaches no reply lesson, so replies hide the hardest ham from the fit."""
        ham: float = self.ham
        return 1 / (1 + REPLY_CAUTION * self.replies / (ham + 1) / (ham + REPLY_CAUTION))

    @cython.cfunc
    def _missed(self) -> float:
        """1 if all spam lessons are reports of missed spam, and the ham is a fair sample."""
        of_spam: float = self.corrected_spam / (self.spam + 1)
        of_ham: float = self.corrected_ham / (self.ham + 1)
        return of_spam - of_ham

    @cython.cfunc
    def _mix(self) -> float:
        """Takes off the tilt toward the class with more lessons. The number of reports says
        little of the mail, so the full amount is for fair samples only."""
        ratio: float = log((self.ham + 1) / (self.spam + 1))
        fair: float = (1 - max(0.0, self._missed())) * min(
            1.0, min(self.spam, self.ham) / MIX_LESSONS
        )
        # The fitted offset copes with a mild imbalance.
        excess: float = fair * max(0.0, abs(ratio) - MILD_MIX)
        return MIX * ratio - SPAM_MIX * excess if ratio < 0 else HAM_MIX * excess


@cython.ccall
def shrinkage(value: float, bound: float) -> float:
    """A factor that keeps the value under the bound, and is near 1 up to half of it."""
    share: float = value / bound
    root: float = sqrt(sqrt(1 + share * share * share * share))
    return 1 / root
