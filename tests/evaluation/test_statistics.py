import numpy as np
import pytest

from deciban.evaluation.statistics import area_above_roc, area_interval, calibration, logistic_fit


@pytest.mark.parametrize("seed", range(20))
def test_the_area_is_the_share_of_pairs_in_the_wrong_order(seed):
    dice = np.random.default_rng(seed)
    spam = np.append(dice.random(40) < 0.4, [True, False])
    scores = np.round(dice.normal(spam * 2.0, 2))
    gaps = scores[spam][:, None] - scores[~spam]
    wrong = (gaps < 0).mean() + (gaps == 0).mean() / 2
    assert area_above_roc(spam, scores) == pytest.approx(100 * wrong)


def test_the_interval_holds_the_area_and_narrows_with_more_mail():
    dice, widths = np.random.default_rng(0), []
    for size in (200, 3200):
        spam = dice.random(size) < 0.5
        scores = dice.normal(spam * 2.0, 1)
        low, high = area_interval(spam, scores)
        assert low < area_above_roc(spam, scores) < high
        widths.append(high - low)
    assert 2.5 < widths[0] / widths[1] < 6


def test_a_known_miscalibration_is_found():
    dice = np.random.default_rng(0)
    true_db = dice.normal(0, 12, 50_000)
    spam = dice.random(len(true_db)) < 1 / (1 + 10 ** (-true_db / 10))
    assert logistic_fit(spam, (true_db - 3) * 2) == pytest.approx((0.5, 3), rel=0.05)
    bands = calibration(spam, true_db)
    assert sum(band.messages for band in bands) == len(spam)
    for band in bands:
        assert abs(band.spam - band.expected_spam) < 2 * band.messages**0.5


def test_classes_that_do_not_overlap_have_no_fit():
    assert logistic_fit(np.array([False, False, True]), np.array([-3.0, 1, 2])) is None
