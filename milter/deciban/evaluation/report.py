"""Draws a run: ROC curve, learning curve, score histogram and reliability diagram."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deciban.core.model.corrected.arithmetic import DECIBELS_PER_NAT
from deciban.core.policy import Policy
from deciban.evaluation.results import Results, headline
from deciban.evaluation.statistics import Labels, Numbers, area_above_roc, counts_by_score

_HAM, _SPAM, _GUIDE = "tab:blue", "tab:orange", "grey"
_PAGE = b'<!doctype html>\n<meta charset="utf-8">\n<title>deciban evaluate</title>\n%b'
# Errors that matter are a small share: axes are logarithmic down to here, then linear to zero.
_SMALL_PERCENT = 0.1


def draw(spam: Labels, scores: Numbers, results: Results, policy: Policy, kind: str) -> bytes:
    """`kind` is html, or a format that Matplotlib writes."""
    figure = Figure(figsize=(11, 8.5), layout="constrained")
    figure.suptitle(f"{(~spam).sum():,} ham, {spam.sum():,} spam. {headline(results)}")
    roc, learning, histogram, reliability = figure.subplots(2, 2).flat
    _roc(roc, spam, scores, results, policy)
    _learning(learning, spam, scores)
    _histogram(histogram, spam, scores, policy)
    _reliability(reliability, results)
    picture = io.BytesIO()
    figure.savefig(picture, format="svg" if kind == "html" else kind)
    data = picture.getvalue()
    return _PAGE % data[data.index(b"<svg") :] if kind == "html" else data


def _roc(axes: Axes, spam: Labels, scores: Numbers, results: Results, policy: Policy) -> None:
    ham_below, spam_below = (np.append(0, own).cumsum() for own in counts_by_score(spam, scores))
    flagged, missed = 100 - 100 * ham_below / ham_below[-1], 100 * spam_below / spam_below[-1]
    axes.plot(flagged, missed, color=_HAM)
    at_threshold = (
        100 * results.ham["spam"] / ham_below[-1],
        100 - 100 * results.spam["spam"] / spam_below[-1],
    )
    axes.plot(*at_threshold, "o", color=_SPAM, label=f"at {policy.spam_db:g} dB", clip_on=False)
    axes.set_xscale("symlog", linthresh=_SMALL_PERCENT)
    axes.set_yscale("symlog", linthresh=_SMALL_PERCENT)
    axes.set(title="ROC curve", xlabel="Ham flagged, %", ylabel="Spam missed, %")
    axes.set(xlim=(0, 100), ylim=(0, 100))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.legend()


def _learning(axes: Axes, spam: Labels, scores: Numbers) -> None:
    both_seen = max(spam.argmax(), spam.argmin()) + 1
    ends = np.linspace(both_seen, len(spam), 100).astype(int)[1:]
    axes.plot(ends, [area_above_roc(spam[:end], scores[:end]) for end in ends], color=_HAM)
    axes.set_yscale("symlog", linthresh=_SMALL_PERCENT)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(title="Learning curve", xlabel="Messages so far", ylabel="(1-ROCA)% so far")
    axes.set(xlim=(0, len(spam)), ylim=(0, 100))


def _histogram(axes: Axes, spam: Labels, scores: Numbers, policy: Policy) -> None:
    bins = np.histogram_bin_edges(scores, 60).tolist()
    axes.hist(scores[~spam], bins, color=_HAM, alpha=0.7, label="ham", log=True)
    axes.hist(scores[spam], bins, color=_SPAM, alpha=0.7, label="spam", log=True)
    axes.axvline(policy.unsure_db, color=_GUIDE, linestyle=":", label="unsure from")
    axes.axvline(policy.spam_db, color=_GUIDE, linestyle="--", label="spam from")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(title="Scores", xlabel="dB", ylabel="Messages")
    axes.legend()


def _reliability(axes: Axes, results: Results) -> None:
    messages, expected, found = np.array([band[2:] for band in results.calibration]).T
    # Half a message each way keeps the odds of a pure band finite.
    foretold_db, found_db = (
        10 * np.log10((n + 0.5) / (messages - n + 0.5)) for n in (expected, found)
    )
    margin_db = 1.96 * DECIBELS_PER_NAT * np.sqrt(1 / (found + 0.5) + 1 / (messages - found + 0.5))
    axes.axline((0, 0), slope=1, color=_GUIDE, linestyle=":", label="ideal")
    axes.errorbar(foretold_db, found_db, margin_db, fmt="o", color=_HAM, label="with 95% interval")
    axes.set(title="Reliability", xlabel="Odds of spam foretold, dB", ylabel="Odds found, dB")
    axes.legend()
