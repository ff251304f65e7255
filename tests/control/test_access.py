import grp
import os
import pwd
import resource
from contextlib import ExitStack

import pytest

from deciban.client.control import Control
from deciban.control.server import MOST_CLIENTS
from deciban.control.syntax import SYNTAX
from support.accounts import acting_as
from support.daemon import wait_for
from support.letters import lessons, letter

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="acting as others needs root: use sudo")

ADMINS, TRAINERS, MTA = 61001, 61002, 61003
SPAM = letter("spam", 999)


@pytest.fixture
def daemon(start):
    return start(admin_group=str(ADMINS), trainer_group=str(TRAINERS), milter_group=str(MTA))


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
    for verb in set(SYNTAX) - {"LEARN", "SCORE", "FILTER", "FORGET", "HELP"}:
        assert as_trainer(daemon, verb)["code"] == "denied"
    assert as_trainer(daemon, "LEARN", "ham", id="Q1")["code"] == "denied"


def test_only_the_daemon_may_speak_for_another_account(daemon):
    assert as_trainer(daemon, "LEARN", "spam", payload=SPAM, peer="0:admin")["code"] == "denied"
    assert as_trainer(daemon, "STATUS", peer="0:admin")["code"] == "denied"
    assert daemon.status()["lessons"]["spam"] == 0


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


def test_an_account_cannot_beat_the_cap_by_inventing_users(daemon):
    daemon.reload(user_lessons_per_day=3, account_lessons_per_day=5)

    def teach(number, uid=62000):
        raw = letter("spam", number)
        return as_trainer(daemon, "LEARN", "spam", payload=raw, user=f"user{number}", uid=uid)

    assert [teach(number)["ok"] for number in range(6)] == [True] * 5 + [False]
    daemon.kill()
    daemon.start()
    assert "account_lessons_per_day" in teach(7)["error"]
    assert teach(7, uid=62001)["ok"]


def test_reversing_or_taking_back_ones_own_lesson_is_never_capped(daemon):
    daemon.reload(user_lessons_per_day=1, account_lessons_per_day=1)
    for label in ["spam", "ham"] * 10:
        assert as_trainer(daemon, "LEARN", label, payload=SPAM, user="sales")["ok"]
    assert len(daemon.must("LESSONS")["lessons"]) == 8
    assert as_trainer(daemon, "FORGET", payload=SPAM, user="sales")["result"] == "forgotten"


def test_a_user_named_like_the_account_forgets_no_other_users_lessons(daemon):
    as_trainer(daemon, "LEARN", "spam", payload=SPAM, user="sales")
    assert as_trainer(daemon, "FORGET", payload=SPAM, user="62000")["code"] == "denied"
    assert daemon.status()["lessons"]["spam"] == 1


def test_a_flood_of_lessons_pushes_out_only_itself_and_can_be_undone(daemon):
    daemon.learn_all(lessons(20))
    daemon.reload(max_lessons=200)
    with acting_as(62000, 62000, TRAINERS):
        daemon.learn_all(lessons(200, start=1000), user="flood")
    wait_for(lambda: sum(daemon.status()["lessons"].values()) <= 200)
    daemon.must("ROLLBACK", by="flood")
    assert daemon.status()["lessons"] == {"spam": 20, "ham": 20}


def test_idle_clients_of_one_account_lock_out_no_other(daemon):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with ExitStack() as clients:
        with acting_as(62000, 62000, TRAINERS):
            for _ in range(MOST_CLIENTS):
                clients.enter_context(Control(daemon.control))
            assert "connected already" in daemon.ask("HELP")["error"]
        assert daemon.status()
        assert as_trainer(daemon, "HELP", uid=62001)["ok"]


def test_an_account_without_rights_cannot_flood_the_log(daemon):
    with acting_as(62000, 62000):
        for _ in range(200):
            assert daemon.ask("HELP")["code"] == "denied"
    assert 0 < daemon.log().count("may not use") <= 10
