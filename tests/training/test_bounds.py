"""Storage stays bounded, and what a bound takes can be had back."""

import os
import time
from pathlib import Path

import lmdb
import pytest

from support.daemon import patched, wait_for
from support.letters import lessons, letter


def days_ahead(days):
    return patched(f"""
        import time
        time.time_ns = lambda real=time.time_ns: real() + {days} * 86_400 * 10**9
        time.time = lambda: time.time_ns() / 1e9
    """)


def restart(daemon, command):
    daemon.stop()
    daemon.command = list(command)
    daemon.start()


def stored(daemon, section):
    with lmdb.open(str(daemon.state), readonly=True, max_dbs=9) as env, env.begin() as txn:
        return [value for _, value in txn.cursor(env.open_db(section, txn, create=False))]


def test_what_an_import_pushes_out_is_in_a_backup(start):
    daemon = start(model="bayes", max_lessons=100, keep_backups=1)
    daemon.learn_all(lessons(10), user="sales")
    for first in (100, 200, 300):
        daemon.learn_all(lessons(60, start=first))
        wait_for(lambda: sum(daemon.status()["lessons"].values()) <= 100)
    assert len(daemon.must("LESSONS", by="sales")["lessons"]) == 20
    daemon.reload(max_lessons=1000)
    for backup in daemon.state.glob("backups/before-expiry-*"):
        daemon.run("restore", "--add", backup)
    assert daemon.status()["lessons"] == {"spam": 190, "ham": 190}


def test_a_start_with_the_clock_far_ahead_expires_nothing(start):
    daemon = start(model="bayes", max_lesson_days=365)
    daemon.learn_all(lessons(250))
    daemon.learn("spam", letter("spam", 999), user="sales")
    backup = Path(daemon.must("ROLLBACK", by="sales")["backup"])
    restart(daemon, days_ahead(400))
    daemon.must("REBUILD")
    assert daemon.status()["lessons"] == {"spam": 250, "ham": 250} and backup.exists()
    daemon.reload(max_lesson_days=0.5)
    wait_for(lambda: daemon.status()["lessons"] == {"spam": 200, "ham": 200})


def test_backups_dated_in_the_future_crowd_out_no_real_one(start):
    daemon = start(keep_backups=2)
    first = Path(daemon.must("BACKUP")["backup"])
    for year in (2090, 2091):
        first.with_name(f"daily-{year}0101T000000.000000Z.backup").touch()
    second = Path(daemon.must("BACKUP")["backup"])
    assert set(first.parent.iterdir()) == {first, second}


def test_rolled_back_text_leaves_the_backups_in_time(trained):
    daily, old = (Path(trained.must(*words)["backup"]) for words in (["BACKUP"], ["RESET", "yes"]))
    recent = Path(trained.must("RESET", "yes")["backup"])
    for path in (daily, old):
        os.utime(path, (time.time() - 31 * 86_400,) * 2)
    restart(trained, trained.command)
    wait_for(lambda: not old.exists())
    assert daily.exists() and recent.exists()


def test_teachers_who_agree_share_one_copy(daemon):
    raw = letter("spam", 1, os.urandom(3000).hex())
    for number in range(30):
        daemon.learn("spam", raw, user=f"user{number}")
    daemon.must("FORGET", payload=raw, user="user0")
    copies = stored(daemon, b"copies")
    assert len(copies) == 29 and sum(map(len, copies)) < 5000
    daemon.must("REBUILD")
    assert daemon.status()["damaged_lessons"] == 0


def test_old_tombstones_go(start):
    daemon = start(command=days_ahead(-100))
    for label, raw in lessons(10):
        daemon.learn(label, raw)
        daemon.must("FORGET", payload=raw)
    assert len(stored(daemon, b"events")) == 20
    restart(daemon, patched("from deciban.training import clock; clock._MOST_AT_A_START *= 999"))
    wait_for(lambda: not stored(daemon, b"events"))


@pytest.mark.parametrize("error", ["ZeroDivisionError()", "OSError(13, 'Permission denied')"])
def test_only_a_full_disk_is_blamed_on_the_disk(start, error):
    daemon = start(
        command=patched(f"""
            from deciban.core.classifier import Classifier
            def fail(*_): raise {error}
            Classifier.change = fail
        """)
    )
    reply = daemon.ask("LEARN", "spam", payload=letter("spam", 1))
    assert not reply["ok"] and "room" not in reply["error"]
    assert daemon.status()["lessons"]["spam"] == 0


def test_no_worker_waits_for_the_disk_during_a_compaction(start):
    daemon = start(
        command=patched("""
            import fcntl, os, sys
            from deciban.store import database
            def sync(path):
                with open(sys.argv[-1].replace("deciban.toml", "state/swap.lock"), "a") as guard:
                    fcntl.flock(guard, fcntl.LOCK_SH | fcntl.LOCK_NB)
                os.write(2, b"synced with the guard free\\n")
            database.sync = sync
        """)
    )
    before = daemon.log().count("guard free")
    daemon.must("COMPACT")
    assert daemon.log().count("guard free") == before + 2
