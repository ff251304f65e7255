import grp
import os
import pwd
from contextlib import contextmanager

import pytest

from deciban.control.syntax import SYNTAX
from support.letters import letter

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="acting as others needs root: use sudo")

ADMINS, TRAINERS, MTA = 61001, 61002, 61003
SPAM = letter("spam", 999)


@pytest.fixture
def daemon(start):
    return start(admin_group=str(ADMINS), trainer_group=str(TRAINERS), milter_group=str(MTA))


@contextmanager
def acting_as(uid, gid, *groups):
    own = os.getgroups()
    try:
        os.setgroups(groups)
        os.setegid(gid)
        os.seteuid(uid)
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.setgroups(own)


def as_trainer(daemon, *words, uid=62000, **options):
    with acting_as(uid, uid, TRAINERS):
        return daemon.ask(*words, **options)


def test_the_mta_may_send_mail_and_nothing_else(daemon):
    with acting_as(62000, MTA):
        assert daemon.probe(SPAM)
        for words, payload in (
            (["LEARN", "spam"], SPAM * 9999),
            (["SCORE"], SPAM),
            (["HELP"], None),
        ):
            reply = daemon.ask(*words, payload=payload)
            assert reply["code"] == "denied" and str(TRAINERS) in reply["error"]
    assert daemon.status()["lessons"] == {"spam": 0, "ham": 0}


def test_a_trainer_may_learn_and_score_only(daemon):
    assert as_trainer(daemon, "LEARN", "spam", payload=SPAM)["ok"]
    assert as_trainer(daemon, "SCORE", payload=SPAM)["ok"]
    for verb in set(SYNTAX) - {"LEARN", "SCORE", "FORGET", "HELP"}:
        assert as_trainer(daemon, verb)["code"] == "denied"
    assert as_trainer(daemon, "LEARN", "ham", id="Q1")["code"] == "denied"


def test_an_admin_may_do_everything(daemon):
    with acting_as(62000, ADMINS):
        assert daemon.ask("RESET", "yes")["ok"]


def test_groups_by_name(start):
    nobody = pwd.getpwnam("nobody")
    daemon = start(trainer_group=grp.getgrgid(nobody.pw_gid).gr_name)
    with acting_as(nobody.pw_uid, nobody.pw_gid):
        daemon.learn("spam", SPAM, user="Sales@example.org")
    (lesson,) = daemon.must("LESSONS")["lessons"]
    assert (lesson["uid"], lesson["account"]) == (nobody.pw_uid, "nobody")
    assert lesson["user"] == "sales@example.org"


def test_a_trainer_forgets_only_its_own_lessons(daemon):
    daemon.learn("ham", SPAM)
    assert as_trainer(daemon, "FORGET", payload=SPAM)["code"] == "denied"
    as_trainer(daemon, "LEARN", "spam", payload=SPAM, user="sales")
    assert as_trainer(daemon, "FORGET", payload=SPAM, uid=62001)["code"] == "denied"
    assert as_trainer(daemon, "FORGET", payload=SPAM, user="office")["code"] == "denied"
    assert as_trainer(daemon, "FORGET", payload=SPAM, user="sales")["result"] == "forgotten"
    assert daemon.status()["lessons"] == {"spam": 0, "ham": 1}


def test_a_users_lessons_are_capped_across_restarts(daemon):
    daemon.reload(user_lessons_per_day=3)

    def teach(number, user):
        return as_trainer(daemon, "LEARN", "spam", payload=letter("spam", number), user=user)

    assert [teach(number, "sales")["ok"] for number in range(4)] == [True, True, True, False]
    assert teach(0, "sales")["result"] == "already"
    assert daemon.metric("deciban_capped_lessons_total") == 1
    assert "capped by=sales" in daemon.log()
    daemon.kill()
    daemon.start()
    assert "cap of 3 lessons a day" in teach(4, "SALES")["error"]
    assert teach(4, "office")["ok"]
    assert daemon.learn("spam", letter("spam", 5), user="sales")["result"] == "learned"
