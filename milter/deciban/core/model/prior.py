# cython: language_level=3
"""The prior: the odds of spam before a message is read."""

import math
from typing import Annotated, Literal

import cython
import numpy as np
from msgspec import Meta, Struct, field
from numpy.typing import ArrayLike

PriorSetting = Annotated[float, Meta(gt=0, lt=1)] | Literal["training", "traffic"]

_WIDEST_DB = 30
EVIDENCE_BINS = 2 * _WIDEST_DB + 1
_LIKELIHOOD_RATIOS = 10 ** (np.arange(-_WIDEST_DB, _WIDEST_DB + 1) / 10)

_MEMORY_MESSAGES = 5000
_MOST_DB_A_MESSAGE = 0.01
_LOWEST_SHARE, _HIGHEST_SHARE = 0.2, 0.8
# As if this many messages of each class had been seen, so that a few cannot swing the estimate.
_PSEUDO_MESSAGES = 50
# With fewer of either class, the evidence leans to the other, and the estimate would follow it.
_LESSONS_TO_JUDGE_TRAFFIC = 10


def decibels(share: float) -> float:
    return 10 * math.log10(share / (1 - share))


def evidence_bin(evidence_db: float) -> int:
    return max(0, min(EVIDENCE_BINS - 1, round(evidence_db) + _WIDEST_DB))


def can_judge_traffic(spam: int, ham: int) -> bool:
    return min(spam, ham) >= _LESSONS_TO_JUDGE_TRAFFIC


class Traffic(Struct):
    """Estimates the share of spam in arriving mail from the evidence alone, without labels."""

    prior_db: float = 0.0
    histogram: list[float] = field(default_factory=lambda: [0.0] * EVIDENCE_BINS)

    def observe(self, counts: ArrayLike) -> None:
        """Takes the messages since the last call, counted by `evidence_bin`."""
        fresh = np.asarray(counts, float)
        messages = float(fresh.sum())
        histogram = np.array(self.histogram) * math.exp(-messages / _MEMORY_MESSAGES) + fresh
        self.histogram = histogram.tolist()
        # Expectation-maximisation: the share that equals the mean posterior that it gives.
        counted = cython.declare(cython.double[::1], histogram)
        ratios = cython.declare(cython.double[::1], _LIKELIHOOD_RATIOS)
        share: float = 0.5
        i: cython.Py_ssize_t
        for _ in range(50):
            spam: float = _PSEUDO_MESSAGES
            total: float = 2 * spam
            for i in range(ratios.shape[0]):
                spam += counted[i] * ratios[i] * share / (ratios[i] * share + 1 - share)
                total += counted[i]
            share = spam / total
        target = decibels(max(_LOWEST_SHARE, min(_HIGHEST_SHARE, share)))
        most = _MOST_DB_A_MESSAGE * messages
        self.prior_db += max(-most, min(most, target - self.prior_db))


def prior_db(setting: PriorSetting, spam: int, ham: int, traffic: Traffic) -> float:
    """The prior, given how many lessons of each class there are."""
    if not isinstance(setting, str):
        # With spam alone taught, all mail looks like spam, and a push would flag it.
        return decibels(min(setting, 0.5) if spam and not ham else setting)
    if setting == "traffic":
        return traffic.prior_db if can_judge_traffic(spam, ham) else 0.0
    return decibels(spam / (spam + ham)) if spam and ham else 0.0
