import gzip
import json
import os

import pytest

from deciban.core.events import DAY
from support.daemon import wait_for
from support.letters import lessons, letter

SPAM = letter("spam", 999)


def listed(daemon, *words):
    return [
        json.loads(line) for line in daemon.run("lessons", "--json", *words).stdout.splitlines()
    ]


@pytest.mark.parametrize("model", ["corrected", "bayes"])
def test_a_lesson_that_the_others_contradict_is_pointed_out(start, model):
    daemon = start(model=model)
    daemon.learn_all(lessons(100))
    digest = daemon.learn("ham", SPAM, user="sales")["digest"]
    assert [entry["digest"] for entry in listed(daemon, "--doubtful")] == [digest]
    assert [entry["digest"] for entry in listed(daemon, "--by", "sales", "--since", "1h")] == [
        digest
    ]
    assert "for sales  DOUBTFUL" in daemon.run("lessons", "--limit", "1").stdout


def test_text_from_mail_cannot_drive_the_terminal(daemon):
    daemon.learn("spam", b"Subject: =?utf-8?q?a=1B[2J=0Ab=C2=9B?=\n\nhello")
    output = daemon.run("lessons").stdout
    assert "[2J" in output and all(line.isprintable() for line in output.split("\n"))
    assert output.count("\n") == 2


def test_teaching_by_id_is_off_by_default_and_says_so(daemon):
    daemon.probe(SPAM, "Q1")
    assert "keep_recent_hours" in daemon.run("learn", "spam", "--id", "Q1", check=False).stderr
    assert not (daemon.state / "recent").exists()


def test_teaching_by_queue_id_or_message_id(start):
    daemon, ham = start(keep_recent_hours=1), b"Message-ID: <a b/../c@example.org>\n\nhello\n"
    daemon.probe(SPAM, "Q1")
    daemon.probe(ham, "Q2")
    assert daemon.run("learn", "spam", "--id", "Q1").stdout == "1 learned\n"
    daemon.run("learn", "ham", "--id", "a b/../c@example.org")
    assert [daemon.learn(*pair)["result"] for pair in (("spam", SPAM), ("ham", ham))] == [
        "already"
    ] * 2
    assert "no message" in daemon.ask("LEARN", "spam", id="Q3")["error"]

    daemon.probe(ham + b"and a spammer's link\n", "Q4")
    assert "use the queue id" in daemon.ask("LEARN", "spam", id="a b/../c@example.org")["error"]

    daemon.kill()
    for file in (daemon.state / "recent").iterdir():
        os.utime(file, (0, 0))
    daemon.start()
    wait_for(lambda: not any((daemon.state / "recent").iterdir()))


def test_the_oldest_of_the_larger_class_expire(start):
    daemon = start(model="bayes")
    daemon.learn_all(("ham", letter("ham", number)) for number in range(10))
    daemon.learn("spam", letter("ham", 0))
    daemon.learn_all(("spam", letter("spam", number)) for number in range(150))
    daemon.reload(max_lessons=100)
    wait_for(lambda: daemon.status()["expired_lessons"])
    assert daemon.status()["lessons"] == {"ham": 9, "spam": 86}
    assert "past 100 lessons; 65 expired" in daemon.run("status").stdout
    assert daemon.metric("deciban_expired_lessons_total") == 65
    assert daemon.learn("spam", letter("spam", 149))["result"] == "already"
    assert daemon.learn("spam", letter("spam", 0))["result"] == "learned"


def test_expiry_by_age(start):
    daemon = start(model="bayes")
    daemon.learn_all(lessons(50) + [("spam", letter("spam", n)) for n in range(50, 300)])
    with gzip.open(daemon.must("BACKUP")["backup"]) as file:
        records = [json.loads(line) for line in file]
    for record in records[1:-1]:
        record["time_ns"] -= 40 * DAY
    aged = gzip.compress("".join(json.dumps(record) + "\n" for record in records).encode())
    daemon.must("RESTORE", payload=aged)
    daemon.reload(max_lesson_days=30)
    wait_for(lambda: daemon.status()["lessons"] == {"spam": 200, "ham": 50})
