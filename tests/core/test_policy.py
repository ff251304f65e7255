import pytest

from deciban.config_file import settings_from
from deciban.core.judgement import Judgement, Terms
from deciban.core.policy import is_exempt


def policy(**settings):
    return settings_from(settings).policy()


@pytest.mark.parametrize(
    ("score", "header", "status", "stars"),
    [
        (23.44, "23.4", "Yes", 23),
        (19.96, "20.0", "Yes", 20),
        (19.94, "19.9", "Unsure", 19),
        (-0.01, "0.0", "Unsure", 0),
        (-31.0, "-31.0", "No", 0),
        (1e9, "99999.9", "Yes", 50),
    ],
)
def test_headers(score, header, status, stars):
    judgement = Judgement(Terms(content=score), policy().verdict(score), "accept", 20)
    assert dict(judgement.headers("X-Spam-")) == {
        "X-Spam-Score": header,
        "X-Spam-Status": f"{status}, score={header} required=20.0 prior=0.0 unit=dB "
        f"content={header} sender=0.0 personal=0.0 rule=0.0",
        "X-Spam-Level": "*" * stars,
    } | ({"X-Spam-Flag": "YES"} if status == "Yes" else {})


def test_by_default_nothing_is_stopped():
    assert policy().action(Terms(0, 1e6)) == "accept"


def test_an_estimated_prior_can_only_spare_a_message():
    estimated = policy(quarantine_db=30, reject_db=40)
    assert [estimated.action(Terms(6, db)) for db in (29, 39, 40)] == [
        "accept",
        "quarantine",
        "reject",
    ]
    assert estimated.action(Terms(-6, 41)) == "quarantine"
    assert policy(reject_db=40, prior=0.8).action(Terms(6, 39)) == "reject"


def test_exempt_recipients():
    for address in ("postmaster", "abuse@example.org", "abuse+web@example.org"):
        assert is_exempt(address)
    for address in ("sales@abuse", "notabuse@example.org"):
        assert not is_exempt(address)
