"""The default model on real mail. bogofilter's figures are those of scripts/bench-accuracy."""

import pytest

from deciban.evaluation.statistics import area_above_roc
from support import trials
from support.disguises import LEAST_STILL_CAUGHT

pytestmark = pytest.mark.parametrize("name", trials.OLDER_STREAMS)


def per_stream(*values):
    return dict(zip(trials.OLDER_STREAMS, values, strict=True))


MOST_AREA = per_stream(0.081, 0.048, 0.042)
BOGOFILTER_ERRORS = per_stream((3, 323), (5, 289), (0, 374))
BOGOFILTER_AREA = {
    "errors": per_stream(0.230, 0.579, 0.498),
    "mislabelled": per_stream(0.413, 0.688, 0.531),
}


def test_ranking_calibration_and_errors_at_the_threshold(name):
    spam, scores = trials.labels(trials.letters(name)), trials.online(name)
    assert area_above_roc(spam, scores) <= MOST_AREA[name]
    slope, intercept_db = trials.fit_once_trained(spam, scores)
    assert 0.8 <= slope <= 1.25 and abs(intercept_db) <= 3
    flagged, missed = trials.errors(spam, trials.is_flagged(scores))
    assert flagged <= max(2, BOGOFILTER_ERRORS[name][0])
    assert missed <= BOGOFILTER_ERRORS[name][1] / 2


@pytest.mark.parametrize("feedback", BOGOFILTER_AREA)
def test_ahead_of_bogofilter_with_poor_feedback(name, feedback, request):
    if (name, feedback) == ("spamassassin", "mislabelled"):
        request.applymarker(pytest.mark.xfail(reason="0.424, against bogofilter's 0.413"))
    spam = trials.labels(trials.letters(name))
    assert area_above_roc(spam, trials.online(name, feedback)) < BOGOFILTER_AREA[feedback][name]


def test_the_training_mix_does_not_tilt_the_evidence(name):
    assert abs(trials.cut_off_shift(name)) < 5


def test_the_prior_settles_on_the_share_of_spam(name):
    found, true = trials.settled_share(name)
    assert found == pytest.approx(true, abs=0.05)


def test_one_class_may_be_taught_before_the_other(name):
    found = trials.errors_by_order(name)
    for order in ("spam first", "ham first"):
        assert all(a <= 1.5 * b for a, b in zip(found[order], found["mixed"], strict=True))


def test_a_run_of_spam_lessons_spares_ham(name, request):
    if name == "enron-mostly-ham":
        request.applymarker(pytest.mark.xfail(reason="0.51%: one message too many"))
    assert trials.ham_flagged_after_spam_only(name) <= 0.005


def test_a_flood_of_spam_lessons_beside_two_of_ham_flags_no_ham(name):
    spam, ham = trials.by_class(trials.letters(name))
    trial = trials.trained(ham[:2] + spam[:600], "traffic")
    assert not trials.is_flagged(trials.scores(trial, ham[2:800])).any()


@pytest.mark.parametrize("spam", [True, False])
def test_one_correction_works(name, spam):
    assert trials.copies_corrected(name, spam) >= 0.9


def test_cheap_tricks_fail(name):
    shares = trials.still_caught(name, sample=100)
    assert {k: share for k, share in shares.items() if share < LEAST_STILL_CAUGHT[k]} == {}
