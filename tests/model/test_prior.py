import numpy as np
import pytest

from deciban.core.model.prior import EVIDENCE_BINS, Traffic, decibels, evidence_bin, prior_db
from support.daemon import wait_for
from support.letters import lessons, letter


def counted(evidence):
    return np.bincount([evidence_bin(db) for db in evidence], minlength=EVIDENCE_BINS)


def calibrated_evidence(share, count):
    """Normal log-odds are calibrated when their variance is twice their mean."""
    chance = np.random.default_rng(0)
    sign = np.where(chance.random(count) < share, 1, -1)
    return chance.normal(2 * sign, 2) * 10 / np.log(10)


@pytest.mark.parametrize("share", [0.25, 0.5, 0.7])
def test_traffic_finds_the_share_even_from_weak_evidence(share):
    traffic = Traffic()
    for batch in np.split(calibrated_evidence(share, 6000), 60):
        traffic.observe(counted(batch))
    assert 1 / (1 + 10 ** (-traffic.prior_db / 10)) == pytest.approx(share, abs=0.03)


def test_a_flood_moves_it_slowly_and_only_so_far():
    traffic = Traffic()
    traffic.observe(counted([60] * 100))
    assert 0 < traffic.prior_db <= 1
    traffic.observe(counted([60] * 100_000))
    assert traffic.prior_db == pytest.approx(decibels(0.8))


def test_settings():
    traffic = Traffic(prior_db=3)
    assert prior_db(0.1, 0, 0, traffic) == pytest.approx(-9.542, abs=1e-3)
    assert prior_db("training", 10, 1, traffic) == pytest.approx(10)
    assert prior_db("traffic", 100, 10, traffic) == 3
    assert prior_db("traffic", 100, 9, traffic) == 0
    assert prior_db("traffic", 10, 0, traffic) == prior_db("training", 10, 0, traffic) == 0


def test_a_high_fixed_prior_waits_for_the_first_ham(start):
    daemon = start(prior=0.9)
    daemon.learn_all(("spam", letter("spam", number)) for number in range(30))
    assert "X-Spam-Flag" not in daemon.probe(letter("ham", 0))
    daemon.learn("ham", letter("ham", 1))
    assert daemon.status()["prior_db"] == pytest.approx(decibels(0.9))


def test_the_daemon_follows_its_traffic_and_remembers_it(start):
    daemon = start(prior="traffic")
    daemon.learn_all(lessons(40))
    for number in range(300):
        daemon.probe(letter("ham", 1000 + number))
    wait_for(lambda: daemon.status()["prior_db"] < -2)
    assert "prior=-" in daemon.probe(letter("ham", 0))["X-Spam-Status"]
    daemon.stop()
    assert daemon.start().metric("deciban_prior_decibels") < -2
