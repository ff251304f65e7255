"""What the first release stored opens, whole, in this one.

Never make the files in format-1/ anew: they stand for what users have on their disks. A daemon with
model `bayes` was taught docs/examples, with one label corrected and one message forgotten, and then
left the database, the backup and the listing. The database has both chunks and patches.
"""

import gzip
import itertools
import json
import lzma
import re
from pathlib import Path

import pytest

from deciban.store.database import stored_format
from support.daemon import DECIBAN, patched, wait_for

STORED = Path(__file__).with_name("format-1")
LESSONS = json.loads((STORED / "lessons.json").read_text())
SPAM = (STORED / "forgotten.eml").read_bytes()
HAM = (STORED / "relabelled.eml").read_bytes()
# What the textbook formula gives SPAM and HAM after those lessons.
BAYES_DB = [249.7556514562, -174.4768314741]


def with_database(start, **settings):
    daemon = start(started=False, **settings)
    daemon.state.mkdir(0o700)
    (daemon.state / "data.mdb").write_bytes(lzma.decompress((STORED / "data.mdb.xz").read_bytes()))
    return daemon


def from_database(start, **settings):
    return with_database(start, **settings).start()


def from_backup(start, **settings):
    daemon = start(**settings)
    daemon.run("restore", STORED / "lessons.backup")
    return daemon


def listed(daemon):
    """Without what the model makes of each lesson."""
    return [{key: entry[key] for key in LESSONS[0]} for entry in daemon.must("LESSONS")["lessons"]]


@pytest.fixture(params=[from_database, from_backup])
def opened(request, start):
    return lambda **settings: request.param(start, **settings)


def test_it_has_the_same_lessons_and_scores(opened):
    daemon = opened(model="bayes")
    assert listed(daemon) == LESSONS
    assert daemon.scores([SPAM, HAM]) == pytest.approx(BAYES_DB, abs=1e-9)
    assert daemon.probe(SPAM)["X-Spam-Flag"] == "YES"
    # This time from the stored text of the lessons, not from the stored table.
    daemon.must("REBUILD")
    assert daemon.scores([SPAM, HAM]) == pytest.approx(BAYES_DB, abs=1e-9)


def test_its_lessons_can_still_be_recognised_and_undone(opened):
    daemon = opened(model="bayes")
    assert daemon.must("ROLLBACK", by="sales@example.org")["restored"] == 1
    assert daemon.learn("spam", HAM)["result"] == "already"
    assert daemon.learn("ham", SPAM)["result"] == "learned"


def test_the_default_model_is_rebuilt_from_every_lesson(start):
    daemon, restored = from_database(start), from_backup(start)
    assert listed(daemon) == listed(restored) == LESSONS
    assert daemon.status()["lessons"] == {"spam": 4, "ham": 4}
    spam_db, ham_db = daemon.scores([SPAM, HAM])
    assert spam_db > 0 > ham_db
    assert restored.scores([SPAM, HAM]) == [spam_db, ham_db]


def test_the_upgrade_first_makes_a_backup_that_the_old_release_can_read(start):
    daemon = from_database(start)
    (backup,) = daemon.state.glob("backups/before-upgrade-*")
    made, expected = (
        [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
        for path in (backup, STORED / "lessons.backup")
    )
    assert made == expected
    assert daemon.status()["format"] == 2


def test_a_copy_from_another_sender_does_not_relabel_an_old_lesson(opened):
    forged = re.sub(rb"(?m)^From: .*", b"From: forger@example.net", HAM)
    daemon = opened(model="bayes")
    assert daemon.learn("spam", forged)["result"] == "learned"
    assert daemon.learn("ham", HAM)["result"] == "already"


KILL_AT_LINE = """
import os, signal, sys, threading
from deciban.daemon import trainer_process
left = {}
def trace(frame, event, _):
    global left
    if frame.f_code.co_filename.endswith(("store/migration.py", "deciban/files.py")):
        left -= event == "line"
        if not left:
            os.killpg(0, signal.SIGKILL)
        return trace
threading.settrace(trace)
"""


def test_a_kill_at_any_point_of_the_upgrade_loses_nothing(start):
    formats = []
    for line in itertools.count(1, 6):
        daemon = with_database(start, model="bayes", command=patched(KILL_AT_LINE.format(line)))
        daemon.spawn()
        wait_for(lambda d=daemon: d.process.poll() is not None or "ready" in d.log())
        survived = daemon.process.poll() is None
        daemon.kill()
        formats.append(stored_format(daemon.state))
        daemon.command = [DECIBAN]
        assert listed(daemon.start()) == LESSONS
        assert daemon.scores([SPAM, HAM]) == pytest.approx(BAYES_DB, abs=1e-9)
        daemon.kill()
        if survived:
            break
    assert formats.count(1) > 5 and formats[-1] == 2
