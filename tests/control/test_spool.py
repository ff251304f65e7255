"""Lessons that wait on disk while the daemon is down."""

import os
from pathlib import Path

import pytest

from deciban.client import spool as client
from deciban.client.control import request_line
from deciban.errors import UnreachableError
from support.daemon import wait_for
from support.letters import letter

TRAINERS, ACCOUNT = 61002, 62000
SPAM = letter("spam", 1)

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="acting as others needs root: use sudo")


@pytest.fixture
def daemon(start):
    """Not started."""
    daemon = start(started=False, trainer_group=str(TRAINERS), user_lessons_per_day=3)
    daemon.configure(spool_dir=str(daemon.folder / "spool"))
    folder(daemon).mkdir(parents=True)
    folder(daemon).parent.chmod(0o750)
    folder(daemon).chmod(0o3777)
    return daemon


def folder(daemon):
    return Path(daemon.settings["spool_dir"], "lessons")


def move(daemon, label, raw, user="sales"):
    command = ("learn", label, "--user", user, "--spool", folder(daemon).parent)
    return daemon.run(*command, input=raw).stdout


def leave(daemon, name, raw, owner=None, line=None):
    path = folder(daemon) / name
    path.write_bytes((line or request_line("LEARN", "spam", len(raw), user="sales")) + raw)
    if owner:
        os.chown(path, owner, -1)
    return path


def drained(daemon):
    wait_for(lambda: not os.listdir(folder(daemon)))
    return {label: daemon.status()["lessons"][label] for label in ("spam", "ham")}


def test_lessons_wait_and_the_last_move_wins(daemon):
    for label, raw in (("spam", SPAM), ("ham", SPAM), ("spam", letter("spam", 2))):
        assert move(daemon, label, raw) == "1 spooled\n"
    assert {file.stat().st_mode & 0o777 for file in folder(daemon).iterdir()} == {0o640}
    assert drained(daemon.start()) == {"spam": 1, "ham": 1}
    assert move(daemon, "ham", SPAM) == "1 already\n"


def test_a_new_lesson_goes_after_those_that_wait(daemon):
    daemon.start()
    leave(daemon, "1", SPAM)
    assert daemon.learn("ham", SPAM, user="sales")["result"] == "relabelled"
    assert drained(daemon) == {"spam": 0, "ham": 1}


def test_a_clock_that_was_set_back_does_not_change_the_order(daemon):
    leave(daemon, "9" * 19, SPAM)
    move(daemon, "ham", SPAM)
    assert drained(daemon.start()) == {"spam": 0, "ham": 1}


def test_a_daemon_that_does_not_answer_loses_nothing(daemon):
    (trainer,) = daemon.start().processes("trainer")
    trainer.suspend()
    assert move(daemon, "spam", SPAM + b"long\n" * 200_000) == "1 spooled\n"
    trainer.resume()
    assert drained(daemon) == {"spam": 1, "ham": 0}


@needs_root
def test_a_lesson_has_the_rights_of_its_files_owner(daemon):
    leave(daemon, "1", SPAM, owner=ACCOUNT)
    assert drained(daemon.start()) == {"spam": 0, "ham": 0}
    assert "may not use deciban" in daemon.log()

    os.chown(folder(daemon).parent, -1, TRAINERS)
    daemon.stop()
    for number in range(5):
        leave(daemon, str(number), letter("spam", number), owner=ACCOUNT)
    assert drained(daemon.start()) == {"spam": 3, "ham": 0}
    lessons = daemon.must("LESSONS")["lessons"]
    assert {(lesson["uid"], lesson["user"]) for lesson in lessons} == {(ACCOUNT, "sales")}


@needs_root
def test_another_daemons_spool_is_left_alone(daemon):
    os.chown(folder(daemon), ACCOUNT, -1)
    waiting = leave(daemon, "1", SPAM)
    assert daemon.start().learn("ham", SPAM)["result"] == "learned"
    assert waiting.exists()


def test_only_whole_lessons_in_ordinary_files_count(daemon):
    daemon.start().learn("ham", letter("ham", 1))
    daemon.stop()
    leave(daemon, "1", b"", line=b"RESET yes\n")
    leave(daemon, "2", SPAM[:50], line=request_line("LEARN", "spam", len(SPAM)))
    os.mkfifo(folder(daemon) / "3")
    (folder(daemon) / "4").symlink_to(leave(daemon, "../a", letter("spam", 4)))
    (folder(daemon) / "5").hardlink_to(leave(daemon, "../b", letter("spam", 5)))
    os.utime(leave(daemon, ".6.partial", letter("spam", 6)), (0, 0))
    leave(daemon, "7", SPAM)
    assert drained(daemon.start()) == {"spam": 1, "ham": 1}
    assert daemon.log().count("spool: refused") == 5

    (folder(daemon) / "8").mkdir()
    assert daemon.learn("spam", SPAM, user="sales")["result"] == "already"


def test_the_spool_is_bounded_for_each_user_and_account(daemon, monkeypatch):
    monkeypatch.setattr(client, "MOST_FOR_A_USER", (2, 1000))
    monkeypatch.setattr(client, "MOST_FOR_AN_ACCOUNT", (3, 10_000))

    def keep(user, size=10):
        client.spool(daemon.settings["spool_dir"], user, bytes(size), UnreachableError("down"))

    keep("a")
    with pytest.raises(UnreachableError, match=r"lesson is lost.*one user"):
        keep("a", 1000)
    keep("A")
    with pytest.raises(UnreachableError, match="one user"):
        keep("a")
    keep("b")
    with pytest.raises(UnreachableError, match="one account"):
        keep("c")
    assert len(os.listdir(folder(daemon))) == 3


def test_without_a_spool_the_loss_is_reported(daemon):
    done = daemon.run("learn", "spam", "--spool", daemon.folder / "none", input=SPAM, check=False)
    assert done.returncode == 69 and "The lesson is lost" in done.stderr
