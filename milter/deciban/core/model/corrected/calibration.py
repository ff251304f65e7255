# cython: language_level=3
"""From the tokens' log-odds to evidence that means what it says, whatever the training mix."""

from math import sqrt

from msgspec import Struct

from deciban.core.model.corrected.arithmetic import log, logistic

# Errors on new lessons pull the log-odds toward the larger class. Counting the mix against that
# class while learning keeps the errors balanced, in whatever order the classes come. The tilt
# that remains is taken off afterwards. Both are multiples of log(ham / spam).
_MIX_WHILE_LEARNING = 1.7
_MIX_AFTERWARDS = 0.6
_LESSONS_FOR_FULL_MIX = 50

_FIRST_SLOPE = 1.05
_LEAST_SLOPE, _MOST_SLOPE = 0.85, 1.6
_MOST_OFFSET = 0.6
_LESSONS_BEFORE_FITTING = 30
_MISLABELLED = 0.003
_RECENT = 0.02
_FAIR_SHARE_EASY = 0.4
# Beyond these, a user would have had nothing to correct, whatever the traffic's prior.
_EASY_SPAM, _EASY_HAM = 6.0, -2.5
_MARGIN_FOR_CORRECTIONS = 2.0

# Just short of the default spam threshold.
_BOUND_WITHOUT_LESSONS = 4.5
_BOUND_A_LESSON = 0.6
_FULL_BOUND_UP_TO_RATIO = 12


class Calibration(Struct):
    """All that the model knows besides its table. Its fields, in order, are the summary."""

    spam: float = 0.0
    ham: float = 0.0
    sampled_spam: float = 0.0
    """Lessons that came as a fair sample of the mail, and not as corrections alone."""
    sampled_ham: float = 0.0
    slope: float = _FIRST_SLOPE
    offset: float = 0.0
    slope_information: float = 0.0
    offset_information: float = 0.0
    recent_spam: float = 0.5
    recent_easy: float = 0.5

    def ham_per_spam(self) -> float:
        return (self.sampled_ham + 1) / (self.sampled_spam + 1)

    def learning_offset(self) -> float:
        return _MIX_WHILE_LEARNING * self._mix()

    def learning_margin(self) -> float:
        """A correction stands for the easy mail that nobody teaches, so it is pushed further."""
        return _MARGIN_FOR_CORRECTIONS * (1 - self._fairness())

    def evidence(self, log_odds: float) -> float:
        evidence = self._unbounded(log_odds)
        return evidence * self._restraint(evidence)

    def gain(self, log_odds: float) -> float:
        """What each token's share of these log-odds is multiplied by in the evidence."""
        return self.slope * self._restraint(self._unbounded(log_odds))

    def log_odds_for(self, evidence: float) -> float:
        """What the tokens must say for this much evidence, once there are lessons enough."""
        return (evidence - self._unbounded(0.0)) / self.slope

    def observe(self, log_odds: float, spam: bool) -> None:
        """Takes a new lesson, with the log-odds that it had before it was learned."""
        evidence = self._unbounded(log_odds)
        if self.spam and self.ham:
            easy = evidence > _EASY_SPAM if spam else evidence < _EASY_HAM
            self.recent_easy += _RECENT * (easy - self.recent_easy)
        self.recent_spam += _RECENT * (spam - self.recent_spam)
        fairness = self._fairness()
        if fairness == 1 and min(self.spam, self.ham) >= _LESSONS_BEFORE_FITTING:
            self._fit(evidence, spam)
        if spam:
            self.spam += 1
            self.sampled_spam += fairness
        else:
            self.ham += 1
            self.sampled_ham += fairness

    def take_back(self, spam: bool) -> None:
        if spam and self.spam:
            self.sampled_spam -= self.sampled_spam / self.spam
            self.spam -= 1
        elif not spam and self.ham:
            self.sampled_ham -= self.sampled_ham / self.ham
            self.ham -= 1

    def _fit(self, evidence: float, spam: bool) -> None:
        """One Newton step of a logistic fit in which the classes weigh the same."""
        own_share = self.recent_spam if spam else 1 - self.recent_spam
        weight = min(1.0, (1 - own_share) / own_share)
        right = logistic(evidence if spam else -evidence)
        # A label that is very unlikely is more likely a slip, and then says nothing.
        trusted = right / (right + _MISLABELLED * (1 - right))
        error = weight * (trusted - right) * (1 if spam else -1)
        information = weight * right * (1 - right)
        unscaled = (evidence - self.offset) / self.slope
        self.slope_information = 0.999 * self.slope_information + information * unscaled * unscaled
        self.offset_information = 0.999 * self.offset_information + information
        slope = self.slope + error * unscaled / (50 + self.slope_information)
        offset = self.offset + error / (6 + self.offset_information)
        self.slope = max(_LEAST_SLOPE, min(_MOST_SLOPE, slope))
        self.offset = max(-_MOST_OFFSET, min(_MOST_OFFSET, offset))

    def _fairness(self) -> float:
        """0 while users teach errors alone, which would make the model seem always wrong."""
        return min(1.0, self.recent_easy / _FAIR_SHARE_EASY)

    def _unbounded(self, log_odds: float) -> float:
        mix = (_MIX_WHILE_LEARNING + _MIX_AFTERWARDS) * self._mix()
        return self.slope * (log_odds + mix) + self.offset * self._maturity()

    def _restraint(self, evidence: float) -> float:
        """Only ham lessons can show that a message is unlike ham, and the reverse. A handful
        that a flood of the other class has drowned shows little."""
        own, other = (self.spam, self.ham) if evidence > 0 else (self.ham, self.spam)
        heard = other * min(1.0, _FULL_BOUND_UP_TO_RATIO * other / max(own, 1))
        share = evidence / (_BOUND_WITHOUT_LESSONS + _BOUND_A_LESSON * heard)
        return 1 / sqrt(sqrt(1 + share * share * share * share))

    def _mix(self) -> float:
        return self._maturity() * log(self.ham_per_spam())

    def _maturity(self) -> float:
        return min(1.0, min(self.spam, self.ham) / _LESSONS_FOR_FULL_MIX)
