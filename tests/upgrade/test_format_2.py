"""What release 0.2.0 stored opens, whole, in this one.

Never make the files in format-2/ anew: they stand for what users have on their disks. A daemon with
model `bayes` was taught docs/examples. Two users disagreed on one message, one answered another, a
third was forgotten and a fourth relabelled, and the admin made two rules. The stream of this format
is in tests/replication/recorded.
"""

import json
import lzma
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("format-2")
EXPECTED = json.loads((STORED / "expected.json").read_text())
DISPUTED = (STORED / "disputed.eml").read_bytes()
SALES, OFFICE = "sales@example.org", "office@example.org"


def from_database(start, **settings):
    daemon = start(started=False, **settings)
    daemon.state.mkdir(0o700)
    for name in ("data.mdb", "history.sqlite"):
        (daemon.state / name).write_bytes(lzma.decompress((STORED / f"{name}.xz").read_bytes()))
    return daemon.start()


def from_backup(start, **settings):
    daemon = start(**settings)
    daemon.run("restore", STORED / "lessons.backup")
    return daemon


def assert_as_expected(name, rows):
    """Later releases may add fields."""
    assert [{key: row[key] for key in EXPECTED[name][0]} for row in rows] == EXPECTED[name]


@pytest.mark.parametrize("model", ["bayes", "corrected"])
@pytest.mark.parametrize("opened", [from_database, from_backup])
def test_it_has_the_same_lessons_rules_and_correspondents(start, opened, model):
    daemon = opened(start, model=model)
    daemon.must("REBUILD")
    assert_as_expected("lessons", daemon.must("LESSONS")["lessons"])
    assert_as_expected("rules", map(json.loads, daemon.run("rules", "--json").stdout.splitlines()))
    assert json.loads(daemon.run("erase", "--dry-run", "--json", SALES).stdout)["correspondents"]
    assert daemon.status()["damaged_lessons"] == 0
    assert daemon.learn("spam", DISPUTED, user=SALES)["result"] == "already"


def test_each_user_keeps_their_own_label(start):
    daemon = from_backup(start)
    sales, office = (daemon.must("SCORE", payload=DISPUTED, to=to) for to in (SALES, OFFICE))
    assert sales["verdict"] == "spam" != office["verdict"]


def test_the_history_opens(start):
    daemon = from_database(start, history_days=100_000)
    assert_as_expected("history", daemon.must("HISTORY")["messages"])
    assert len(daemon.must("HISTORY", to=OFFICE)["messages"]) == 1
