"""While Redis is down, the last word on a message still prevails."""

import pytest

from support.daemon import wait_for
from support.group import SECRET, assert_agree, await_counts, taught
from support.letters import letter


def cut_off(server, hosts):
    server.kill()
    wait_for(lambda: not any(host.status()["replication"]["connected"] for host in hosts))


@pytest.mark.parametrize("user", [None, "sales"])
def test_teaching_again_prevails_over_a_label_that_has_not_arrived(server, pair, user):
    first, second = pair
    first.learn("ham", SECRET, user=user)
    await_counts(pair, 0, 1)
    cut_off(server, pair)
    second.learn("spam", SECRET, user=user)
    for _ in range(3):
        reply = first.learn("ham", SECRET, user=user)
        assert (reply["result"], reply["queued"]) == ("already", True)
    assert len(taught(first)) == 1
    first.kill()
    first.start()
    server.start()
    assert_agree(pair)
    assert second.status()["lessons"] == {"spam": 0, "ham": 1}


def test_teaching_again_prevails_over_a_forget_that_has_not_arrived(server, pair):
    first, second = pair
    first.learn("ham", SECRET)
    await_counts(pair, 0, 1)
    cut_off(server, pair)
    second.must("FORGET", payload=SECRET)
    first.learn("ham", SECRET)
    server.start()
    assert_agree(pair)
    assert len(taught(second)) == 1


def test_forgetting_a_lesson_that_has_not_arrived(server, pair):
    first, second = pair
    cut_off(server, pair)
    second.learn("spam", SECRET)
    assert first.must("FORGET", payload=SECRET)["queued"]
    assert first.status()["replication"]["queued"] == 1
    server.start()
    assert_agree(pair)
    assert taught(second) == []


def test_the_label_that_it_overruled_does_not_come_back_when_it_expires(server, pair):
    first, second = pair
    first.learn("ham", SECRET)
    await_counts(pair, 0, 1)
    cut_off(server, pair)
    second.learn("spam", SECRET)
    first.learn("ham", SECRET)
    first.learn_all(("ham", letter("ham", number)) for number in range(20))
    server.start()
    assert_agree(pair)
    first.reload(max_lessons=20)
    wait_for(lambda: first.status()["expired_lessons"])
    assert first.status()["lessons"] == {"spam": 0, "ham": 18}
