"""Runs both models, bogofilter and rspamd over the same mail; prints Markdown tables."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from deciban.core.message.lines import read_headers, start_of_message
from deciban.evaluation.statistics import area_above_roc, area_interval, logistic_fit
from peers import Bogofilter, Rspamd
from report import Figure, figure, table
from support import trials
from support.corpora import stream
from support.disguises import LEAST_STILL_CAUGHT

_AREA_TARGETS = dict(zip(trials.STREAMS, (0.200, 0.750, 0.081, 0.048, 0.042), strict=True))
_FLAGGED_TARGETS = dict(zip(trials.STREAMS, (0.0067, 0.0071, 0.002, 0.002, 0.002), strict=True))
_AUTHSERV_IDS = ("mx.example.com",)
_FEW_LESSONS = ((3, 3), (10, 10), (30, 30), (50, 3), (50, 10), (150, 20))
_BOOKKEEPING = re.compile(r"(?i)x-spam.*|(x-)?status|content-length|lines|x-keywords|x-uidl?")
_BOGOFILTER_HAM, _BOGOFILTER_SPAM = 0.45, 0.99
_RSPAMD_SPAM = 4
_FEEDBACK = {"errors": "Errors alone taught", "mislabelled": "3% mislabelled"}


def as_it_arrived(path):
    """Without what a filter or a mailbox added, which would give the label away."""
    raw, kept = path.read_bytes(), []
    body, _ = read_headers(raw, start_of_message(raw), lambda *header: kept.append(header))
    lines = (b"%b:%b\n" % (n.encode(), v) for n, v in kept if not _BOOKKEEPING.fullmatch(n))
    return b"".join([*lines, b"\n", raw[body:]])


def bogofilter_online(name, feedback):
    mail, scores = stream(name), []
    with tempfile.TemporaryDirectory() as folder:
        peer, file = Bogofilter(Path(folder, "words")), Path(folder, "message")
        for (spam, path), slip in zip(mail, trials.slips(len(mail)), strict=True):
            file.write_bytes(as_it_arrived(path))
            scores += peer.scores([file]) if scores else [0.52]
            right = scores[-1] >= _BOGOFILTER_SPAM if spam else scores[-1] < _BOGOFILTER_HAM
            if feedback != "errors" or not right:
                said_spam = spam != (slip and feedback == "mislabelled")
                peer.learn("spam" if said_spam else "ham", [file])
    return np.array(scores)


def rspamd_online(name):
    scores = []
    with Rspamd() as peer:
        for spam, path in stream(name):
            raw = as_it_arrived(path)
            scores.append(peer.score(raw))
            peer.learn("spam" if spam else "ham", raw)
    return np.array(scores)


def contenders(name, feedback, peers):
    """Each filter's name, its scores, and which of them it flags."""
    for model in ("corrected", "bayes") if feedback == "all" else ("corrected",):
        scores = trials.online(name, feedback, model)
        yield f"`{model}`", scores, trials.is_flagged(scores)
    if peers:
        scores = bogofilter_online(name, feedback)
        yield "bogofilter", scores, scores >= _BOGOFILTER_SPAM
    if peers and feedback == "all":
        scores = rspamd_online(name)
        yield "rspamd", scores, scores >= _RSPAMD_SPAM


def every_message_taught(name, peers):
    spam, counts = trials.labels(trials.letters(name)), []
    for who, scores, flagged in contenders(name, "all", peers):
        own = who == "`corrected`"
        area, target = area_above_roc(spam, scores), _AREA_TARGETS[name] if own else None
        yield figure(f"(1−ROCA)%, {who}", name, area, "{:.3f}", most=target)
        if own:
            yield Figure(
                "its 95% interval", name, "{:.3f}–{:.3f}".format(*area_interval(spam, scores))
            )
            slope, intercept = trials.fit_once_trained(spam, scores)
        counts.append((who, "{} / {}".format(*trials.errors(spam, flagged))))
    yield from (Figure(f"Ham flagged / spam missed, {who}", name, text) for who, text in counts)
    yield Figure("Calibration: slope", name, f"{slope:.2f}", "0.8–1.25", 0.8 <= slope <= 1.25)
    yield Figure("Calibration: intercept, dB", name, f"{intercept:+.1f}")


def site_replay(name, peers):
    seeds = range(20 if name in trials.MODERN_STREAMS else 8)
    spam, scores = trials.site_replay(name, seeds)
    flagged, missed = trials.error_shares(spam, scores)
    yield figure("Spam missed", name, missed, "{:.1%}")
    yield figure("Ham flagged", name, flagged, "{:.2%}", most=_FLAGGED_TARGETS[name])
    fit = "{:.2f}; {:+.0f} dB".format(*logistic_fit(spam, scores))
    yield Figure("Calibration: slope; intercept", name, fit)
    if name.startswith("enron"):
        flagged, missed = trials.error_shares(*trials.first_week(name, seeds))
        yield figure("Replies as the only ham: spam missed", name, missed, "{:.1%}", most=0.2)
        yield figure("Replies as the only ham: ham flagged", name, flagged, "{:.2%}", most=0.003)


def with_authentication(name, peers):
    if name in trials.MODERN_STREAMS:
        spam = trials.labels(trials.letters(name))
        scores = trials.online(name, authserv_ids=_AUTHSERV_IDS)
        errors = trials.errors(spam, trials.is_flagged(scores))
        text = "{:.3f}; {} / {}".format(area_above_roc(spam, scores), *errors)
        yield Figure("Every message taught", name, text)
        shares = trials.error_shares(*trials.site_replay(name, range(20), _AUTHSERV_IDS))
        yield Figure("Site replay", name, "{:.2%} / {:.1%}".format(*shares))


def little_training(name, peers):
    for lessons in (3, 10, 30, 100, 300):
        if 3 * lessons < len(trials.letters(name)):
            shares = trials.errors_after_few_lessons(name, lessons, lessons)
            yield Figure(f"{lessons} of each class", name, "{:.2%} / {:.0%}".format(*shares))
    worst = max(trials.errors_after_few_lessons(name, *few)[0] for few in _FEW_LESSONS)
    yield figure("Ham flagged, worst small or lopsided training", name, worst, "{:.2%}", most=0.01)
    for feedback in ("all", "users", "errors"):
        changed = trials.changed_by_a_rebuild(name, feedback)
        yield figure(
            f"Verdicts changed by a rebuild, {feedback}", name, changed, "{:.1%}", most=0.02
        )
    caught = trials.caught_with_thread_headers(name)
    yield figure("Still caught: made-up thread headers", name, caught, "{:.0%}", least=0.9)


def feedback_as_it_comes(name, peers):
    spam = trials.labels(trials.letters(name))
    for feedback, title in _FEEDBACK.items():
        for who, scores, flagged in contenders(name, feedback, peers):
            text = "{:.3f}; {} / {}".format(
                area_above_roc(spam, scores), *trials.errors(spam, flagged)
            )
            yield Figure(f"{title}, {who}", name, text)


def hard_cases(name, peers):
    shift = abs(trials.cut_off_shift(name))
    yield figure("Best cut-off, 10:1 against 1:10, dB", name, shift, "{:.1f}", most=5)
    shares = "{:.2f} / {:.2f}".format(*trials.settled_share(name))
    yield Figure("Share of spam: `traffic` prior / true", name, shares)
    for order, (even, threshold) in trials.errors_by_order(name).items():
        yield Figure(f"Errors at 0 dB / 20 dB, taught {order}", name, f"{even} / {threshold}")
    flagged = trials.ham_flagged_after_spam_only(name)
    yield figure("Ham flagged after a run of spam lessons", name, flagged, "{:.1%}", most=0.005)
    for label in ("spam", "ham"):
        right = trials.copies_corrected(name, label == "spam")
        yield figure(f"Copies right after one {label} lesson", name, right, "{:.0%}", least=0.9)
    for trick, share in trials.still_caught(name).items():
        least = LEAST_STILL_CAUGHT[trick]
        yield figure(f"Still caught: {trick}", name, share, "{:.0%}", least=least)


_MEASURES = {
    every_message_taught: trials.STREAMS,
    site_replay: trials.STREAMS,
    with_authentication: trials.STREAMS,
    little_training: trials.STREAMS,
    feedback_as_it_comes: trials.OLDER_STREAMS,
    hard_cases: trials.OLDER_STREAMS,
}


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench-accuracy", description=__doc__)
    parser.add_argument("--alone", action="store_true", help="leave out the peers, which are slow")
    names = [measure.__name__ for measure in _MEASURES]
    parser.add_argument("--only", action="append", choices=names, help="may be repeated")
    arguments, missed = parser.parse_args(), False
    for measure, streams in _MEASURES.items():
        if measure.__name__ not in (arguments.only or names):
            continue
        try:
            figures = [each for name in streams for each in measure(name, not arguments.alone)]
        except pytest.skip.Exception as reason:
            sys.exit(f"not measured: {reason}")
        title = measure.__name__.replace("_", " ").capitalize()
        print(f"\n### {title}\n\n{table(figures)}", flush=True)
        missed |= any(each.met is False for each in figures)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
