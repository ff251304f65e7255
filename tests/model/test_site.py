"""The default model on real mail, taught as little as a real site teaches it."""

import pytest

from deciban.evaluation.statistics import area_above_roc
from support import trials


@pytest.mark.parametrize(("name", "area", "missed"), [("signup", 0.2, 38), ("strangers", 0.75, 22)])
def test_todays_mail_with_every_message_taught(name, area, missed):
    spam, scores = trials.labels(trials.letters(name)), trials.online(name)
    assert area_above_roc(spam, scores) <= area
    errors = trials.errors(spam, trials.is_flagged(scores))
    assert errors[0] <= 1 and errors[1] <= missed


@pytest.mark.parametrize(
    ("name", "most_flagged", "most_missed"),
    [("signup", 0.012, 0.25), ("enron-mostly-ham", 0.003, 0.14)],
)
def test_the_site_replay(name, most_flagged, most_missed):
    """The limits allow for the luck of so few seeds."""
    flagged, missed = trials.error_shares(*trials.site_replay(name, range(3)))
    assert flagged <= most_flagged and missed <= most_missed


def test_replies_are_ham_enough():
    flagged, missed = trials.error_shares(*trials.first_week("enron-mostly-spam", range(2)))
    assert flagged <= 0.003 and missed <= 0.2


@pytest.mark.parametrize("feedback", ["all", "users", "errors"])
def test_a_rebuild_changes_few_verdicts(feedback):
    assert trials.changed_by_a_rebuild("enron-mostly-spam", feedback) <= 0.02


@pytest.mark.parametrize("name", ["signup", "enron-mostly-ham"])
def test_lopsided_training_spares_ham(name):
    assert trials.errors_after_few_lessons(name, 50, 3)[0] <= 0.01


def test_made_up_thread_headers_free_no_spam():
    assert trials.caught_with_thread_headers("signup") >= 0.9
