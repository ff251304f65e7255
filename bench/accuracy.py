"""Runs both models, bogofilter and rspamd over the same mail; prints Markdown tables."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from deciban.core.message.lines import read_headers, start_of_message
from deciban.evaluation.statistics import area_above_roc, area_interval
from peers import Bogofilter, Rspamd
from report import Figure, figure, table
from support import trials
from support.corpora import stream
from support.disguises import LEAST_STILL_CAUGHT

_AREA_TARGETS = dict(zip(trials.OLDER_STREAMS, (0.080, 0.100, 0.090), strict=True))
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
            slope, intercept = trials.fit_after_500(spam, scores)
        counts.append((who, "{} / {}".format(*trials.errors(spam, flagged))))
    yield from (Figure(f"Ham flagged / spam missed, {who}", name, text) for who, text in counts)
    yield Figure("Calibration: slope", name, f"{slope:.2f}", "0.8–1.25", 0.8 <= slope <= 1.25)
    yield Figure("Calibration: intercept, dB", name, f"{intercept:+.1f}")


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


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench-accuracy", description=__doc__)
    parser.add_argument("--alone", action="store_true", help="leave out the peers, which are slow")
    peers, missed = not parser.parse_args().alone, False
    for measure in (every_message_taught, feedback_as_it_comes, hard_cases):
        try:
            figures = [each for name in trials.OLDER_STREAMS for each in measure(name, peers)]
        except pytest.skip.Exception as reason:
            sys.exit(f"not measured: {reason}")
        title = measure.__name__.replace("_", " ").capitalize()
        print(f"\n### {title}\n\n{table(figures)}", flush=True)
        missed |= any(each.met is False for each in figures)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
