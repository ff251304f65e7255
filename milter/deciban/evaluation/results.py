"""The figures of one run, as data and as text."""

from collections import Counter

import numpy as np
from msgspec import Struct

from deciban.core.judgement import Verdict, shown
from deciban.core.policy import Policy
from deciban.evaluation import statistics
from deciban.evaluation.statistics import Band, Labels, Numbers

_THRESHOLDS_DB = (10.0, 15.0, 20.0, 30.0)


class Errors(Struct):
    """If spam began at this threshold."""

    threshold_db: float
    ham_flagged: int
    spam_missed: int


class Results(Struct):
    area_percent: float
    area_interval: tuple[float, float]
    ham: dict[Verdict, int]
    """How many had each verdict."""
    spam: dict[Verdict, int]
    errors: list[Errors]
    slope: float | None
    intercept_db: float | None
    calibration: list[Band]


def results_of(spam: Labels, scores: Numbers, policy: Policy) -> Results:
    def verdicts(own: Numbers) -> dict[Verdict, int]:
        counts = Counter(map(policy.verdict, own.tolist()))
        return {verdict: counts[verdict] for verdict in ("ham", "unsure", "spam")}

    rounded = np.array([shown(score) for score in scores.tolist()])
    errors = [
        Errors(db, int((rounded[~spam] >= db).sum()), int((rounded[spam] < db).sum()))
        for db in sorted({*_THRESHOLDS_DB, policy.unsure_db, policy.spam_db})
    ]
    slope, intercept_db = statistics.logistic_fit(spam, scores) or (None, None)
    return Results(
        statistics.area_above_roc(spam, scores),
        statistics.area_interval(spam, scores),
        verdicts(scores[~spam]),
        verdicts(scores[spam]),
        errors,
        slope,
        intercept_db,
        statistics.calibration(spam, scores),
    )


def headline(results: Results) -> str:
    low, high = results.area_interval
    return f"(1-ROCA)%: {results.area_percent:.3f} (95% interval {low:.3f} to {high:.3f})"


def as_text(results: Results, policy: Policy) -> str:
    ham, spam = sum(results.ham.values()), sum(results.spam.values())
    lines = [headline(results), "", f"{'Threshold':18}{'Ham flagged':>20}{'Spam missed':>20}"]
    names = {policy.unsure_db: "unsure, ", policy.spam_db: "spam, "}
    for row in results.errors:
        name = f"{names.get(row.threshold_db, '')}{row.threshold_db:g} dB"
        lines.append(
            f"{name:18}{_part(row.ham_flagged, ham):>20}{_part(row.spam_missed, spam):>20}"
        )
    lines += ["", f"{'Score in dB':18}{'Messages':>10}{'Spam foretold':>15}{'Spam found':>15}"]
    for band in results.calibration:
        shares = f"{band.expected_spam / band.messages:15.2%}{band.spam / band.messages:15.2%}"
        lines.append(f"{_band_name(band):18}{band.messages:10,}{shares}")
    if results.slope is not None:
        fit = f"slope {results.slope:.2f}, intercept {results.intercept_db:z.1f} dB"
        lines.append(f"Logistic fit: {fit} (ideally 1 and 0)")
    return "\n".join(lines)


def _part(count: int, whole: int) -> str:
    return f"{count:,} ({count / whole:.2%})"


def _band_name(band: Band) -> str:
    if band.from_db is None:
        return f"under {band.to_db}"
    return f"{band.from_db} and up" if band.to_db is None else f"{band.from_db} to {band.to_db}"
