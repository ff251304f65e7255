"""The promises of docs/users.md on real mail, through the milter. bench/users.py has more."""

import pytest

from support import user_trials as trials
from support.post import AUTHSERV_ID
from support.site import Mail, Site


@pytest.fixture
def site(start):
    return start(prior="traffic", authserv_ids=[AUTHSERV_ID], workers=1)


def test_newsletters_that_one_user_junks(site):
    for flagged in trials.newsletters(site):
        assert flagged[trials.ANN] >= 90
        assert flagged[trials.BOB] == 0
        assert flagged[trials.CAT] <= 3


@pytest.mark.parametrize(("spam", "points"), [(False, 0.3), (True, 2)])
def test_500_wrong_lessons_by_one_user(daemon, spam, points):
    harm = trials.wrong_lessons(daemon, "enron-mostly-ham", spam, taught=600, measured=700)
    assert max(harm.at_once, harm.rebuilt) <= harm.before + points
    assert min(harm.own_flipped, harm.own_restored) >= 99


def test_a_user_can_correct_an_import_of_unlike_mail():
    site = Site()
    for spam, raw in trials.shuffled("enron-mostly-ham", 400):
        site.teach(Mail(raw), spam)
    good = [Mail(raw) for spam, raw in trials.shuffled("signup", 500) if not spam]
    rescued = [mail for mail in good[:150] if site.judge(mail).verdict != "ham"]
    later = good[150:]
    before = sum(site.flags(mail, trials.BOB) for mail in later)
    for mail in rescued:
        site.teach(mail, False, trials.ANN)
        if site.classifier.take_alarm():
            site.rebuild()
    assert before >= 5
    assert sum(site.flags(mail, trials.BOB) for mail in later) <= 1
    assert site.classifier.contradicted.named(site.time) == {}


def test_one_report_of_a_campaign_protects_everybody(site):
    assert trials.campaigns(site, "signup", reporters=1) >= 90


def test_a_site_learns_from_reports_and_replies_alone(site):
    caught, flagged = trials.first_week(site, "enron-mostly-spam", seed=0)
    assert caught >= 80
    # One message is 0.23% of this stream's ham. bench/users.py takes the mean of several seeds.
    assert flagged <= 1
