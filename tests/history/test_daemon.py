"""The history through the milter and the commands."""

import json
import signal

import pytest

from deciban.history.history import FILE_NAME
from support.daemon import patched, wait_for
from support.letters import lessons, letter

SPAM = letter("spam", 999, "The safe opens with tangerine-walrus-4711.")


def history(daemon, *words):
    return [
        json.loads(line) for line in daemon.run("history", "--json", *words).stdout.splitlines()
    ]


def test_it_lists_what_the_headers_said(trained):
    headers = trained.probe(SPAM, "Q1")
    trained.probe(letter("ham", 999), "Q2")
    author = SPAM.split()[1].decode()
    (message,) = history(trained, "--from", author, "--since", "today")
    assert (message["id"], message["verdict"], message["action"]) == ("Q1", "spam", "accept")
    assert f"{message['score_db']:.1f}" == headers["X-Spam-Score"]
    assert sum(message["terms"].values()) == pytest.approx(message["score_db"])
    assert [m["id"] for m in history(trained, "--to", message["to"][0])] == ["Q2", "Q1"]
    assert [m["id"] for m in history(trained, "--verdict", "HAM")] == ["Q2"]
    assert history(trained, "--until", "1h") == history(trained, "--action", "reject") == []
    heads, _, row = trained.run("history").stdout.splitlines()
    assert row.index(message["from"]) == heads.index("FROM")


def test_it_holds_no_body_text_and_only_the_daemon_can_read_it(trained):
    trained.probe(SPAM, "Q1")
    subject = history(trained)[0]["subject"]
    file = trained.state / FILE_NAME
    assert subject.encode() in file.read_bytes() and b"tangerine" not in file.read_bytes()
    assert "tangerine" not in trained.run("explain", "--id", "Q1", "--top", 999).stdout
    assert file.stat().st_mode & 0o077 == 0


def test_text_from_mail_cannot_drive_the_terminal(daemon):
    daemon.probe(b"Subject: =?utf-8?q?a=1B[2J=0Ab=C2=9B?=\n\nhello", "Q1")
    lines = daemon.run("history").stdout.split("\n")
    assert len(lines) == 3 and "[2J" in lines[1] and lines[1].isprintable()


@pytest.mark.parametrize("hours", [0, 1])
@pytest.mark.parametrize("model", ["corrected", "bayes"])
def test_a_lesson_by_id_is_the_lesson_of_the_file(start, model, hours):
    by_id, by_file = (start(model=model, keep_recent_hours=hours) for _ in range(2))
    for daemon in (by_id, by_file):
        daemon.learn_all(lessons(20))
        delivered_db = float(daemon.probe(SPAM, "Q1")["X-Spam-Score"])
    by_id.run("learn", "ham", "--id", "Q1")
    by_file.learn("ham", SPAM)
    for daemon in (by_id, by_file):
        daemon.must("REBUILD")
        lesson = daemon.must("LESSONS")["lessons"][0]
        assert lesson["source"] == "correction"
        assert lesson["earlier_db"] == pytest.approx(delivered_db, abs=0.051)
    assert by_id.score(SPAM) == pytest.approx(by_file.score(SPAM))
    assert by_id.must("FORGET", payload=SPAM)["result"] == "forgotten"


def test_queue_ids_repeat_and_are_no_message_ids(daemon):
    daemon.probe(SPAM, "Q1")
    daemon.probe(b"Message-ID: <Q1>\nSubject: shadow\n\nhello", "Q2")
    daemon.probe(b"Message-ID: <a b/../c@example.org>\nSubject: odd\n\nhello", "Q3")
    for identifier, label in (("Q1", "spam"), ("<Q1>", "ham"), ("a b/../c@example.org", "ham")):
        assert daemon.must("LEARN", label, id=identifier)["result"] == "learned"
    assert daemon.learn("spam", SPAM)["result"] == "already"
    for identifier in ("Q4", "", "<>", "Q1/9"):
        assert "no message" in daemon.ask("LEARN", "spam", id=identifier)["error"]

    daemon.probe(letter("ham", 5), "Q1")
    assert "2 different messages" in daemon.ask("EXPLAIN", id="Q1")["error"]
    newest, other, *_ = history(daemon)
    assert (newest["id"], other["ref"]) == ("Q1", "Q3")
    daemon.must("LEARN", "ham", id=newest["ref"])
    assert daemon.learn("ham", letter("ham", 5))["result"] == "already"


def test_reset_clears_it_and_a_setting_turns_it_off(daemon):
    daemon.probe(SPAM, "Q1")
    daemon.must("RESET", "yes")
    assert history(daemon) == []
    daemon.reload(history_days=0)
    daemon.probe(SPAM, "Q2")
    for request in (daemon.ask("HISTORY"), daemon.ask("LEARN", "spam", id="Q2")):
        assert "history_days" in request["error"]
    assert not (daemon.state / FILE_NAME).exists()


def test_with_the_trainer_stopped_mail_flows_and_what_does_not_fit_is_counted(start):
    small_queue = patched("from deciban.history import queue; queue.LANE_BYTES = 20_000")
    daemon = start(command=small_queue, workers=1)
    (trainer,) = daemon.processes("trainer")
    trainer.send_signal(signal.SIGSTOP)
    assert all("X-Spam-Score" in daemon.probe(SPAM, f"Q{number}") for number in range(100))
    trainer.send_signal(signal.SIGCONT)
    dropped = wait_for(lambda: daemon.metric("deciban_history_dropped_total"))
    assert len(history(daemon, "--limit", "200")) == 100 - dropped > 0
