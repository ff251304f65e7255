"""What a run's scores say of a filter."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.core.model.corrected.arithmetic import DECIBELS_PER_NAT

Labels = NDArray[np.bool_]
"""True for spam."""
Numbers = NDArray[np.float64]

_RESAMPLES = 1000
_BAND_EDGES_DB = (-np.inf, -30, -20, -10, -5, 0, 5, 10, 20, 30, np.inf)


class Band(NamedTuple):
    """The messages that scored from `from_db` up to `to_db`. None stands for no limit."""

    from_db: float | None
    to_db: float | None
    messages: int
    expected_spam: float
    """The number of spam that their scores foretold."""
    spam: int


def counts_by_score(spam: Labels, scores: Numbers) -> tuple[Numbers, Numbers]:
    """How many ham and how many spam have each distinct score, from the lowest."""
    _, ranks = np.unique(scores, return_inverse=True)
    return np.bincount(ranks, ~spam).astype(float), np.bincount(ranks, spam).astype(float)


def area_above_roc(spam: Labels, scores: Numbers) -> float:
    """(1-ROCA)%: the chance that a ham scores above a spam, with ties counted half."""
    return _area(*counts_by_score(spam, scores))


def area_interval(spam: Labels, scores: Numbers) -> tuple[float, float]:
    """95%, from resampling each class. Seeded, so that a run can be repeated."""
    dice, counts = np.random.default_rng(0), counts_by_score(spam, scores)
    areas = [
        _area(*(dice.multinomial(int(own.sum()), own / own.sum()) for own in counts))
        for _ in range(_RESAMPLES)
    ]
    low, high = np.percentile(areas, [2.5, 97.5])
    return float(low), float(high)


def _area(ham: NDArray[np.number], spam: NDArray[np.number]) -> float:
    spam_below = np.cumsum(spam) - spam / 2
    return float(100 * (ham * spam_below).sum() / (ham.sum() * spam.sum()))


def chance_of_spam(scores: Numbers) -> Numbers:
    chances: Numbers = 0.5 + 0.5 * np.tanh(scores / DECIBELS_PER_NAT / 2)
    return chances


def calibration(spam: Labels, scores: Numbers) -> list[Band]:
    bands = []
    for low, high in pairwise(_BAND_EDGES_DB):
        inside = (low <= scores) & (scores < high)
        if inside.any():
            low_db, high_db = (edge if np.isfinite(edge) else None for edge in (low, high))
            expected = float(chance_of_spam(scores[inside]).sum())
            bands.append(
                Band(low_db, high_db, int(inside.sum()), expected, int(spam[inside].sum()))
            )
    return bands


def logistic_fit(spam: Labels, scores: Numbers) -> tuple[float, float] | None:
    """The true odds in dB are about slope * score + intercept; ideally 1 and 0.

    None if the classes do not overlap, since then no slope is steep enough.
    """
    if spam.all() or not spam.any():
        return None
    if scores[spam].min() >= scores[~spam].max() or scores[~spam].min() >= scores[spam].max():
        return None
    inputs = np.column_stack([scores, np.ones_like(scores)])
    fit = np.zeros(2)
    for _ in range(50):
        chances = chance_of_spam(inputs @ fit)
        curvature = (inputs.T * (chances * (1 - chances))) @ inputs / DECIBELS_PER_NAT
        fit += np.linalg.lstsq(curvature, inputs.T @ (spam - chances))[0]
    return float(fit[0]), float(fit[1])
