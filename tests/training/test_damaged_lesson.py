"""One damaged stored message is skipped, named, counted and removable."""

import lzma
from pathlib import Path

import pytest

from support.damage import PAGE, damage_copy, overwrite, pages_holding, stored
from support.group import SECRET, records_in
from support.letters import UNSEEN, lessons

FORMAT_1 = Path(__file__).parents[1] / "upgrade/format-1/data.mdb.xz"


@pytest.fixture
def hurt(daemon):
    """A daemon with 10 spam and 11 ham, of which SECRET is damaged."""
    daemon.learn_all(lessons(9))
    daemon.learn_all(lessons(1, start=9), user="sales")
    daemon.must("REBUILD")
    daemon.without = daemon.scores(UNSEEN)
    daemon.digest = daemon.learn("ham", SECRET)["digest"]
    daemon.sound = daemon.must("BACKUP")["backup"]
    daemon.stop()
    damage_copy(daemon.state, daemon.digest)
    return daemon.start()


def assert_named(daemon, digest):
    assert daemon.status()["damaged_lessons"] == 1
    assert digest in daemon.run("status").stdout and daemon.log().count(f"lesson {digest}") == 1
    rows = daemon.must("LESSONS")["lessons"]
    assert [row["digest"] for row in rows if row["damaged"]] == [digest]


def test_backup_rebuild_and_rollback_go_on_without_it(hurt):
    assert hurt.digest in hurt.run("backup", hurt.folder / "new.backup").stderr
    assert len(records_in(hurt.folder / "new.backup")) == 20
    hurt.must("REBUILD")
    # It still takes a place in the order of the rebuild.
    assert hurt.scores(UNSEEN) == pytest.approx(hurt.without, abs=0.5)
    assert hurt.must("ROLLBACK", by="sales")["undone"] == 2
    hurt.must("COMPACT")
    assert_named(hurt, hurt.digest)


@pytest.mark.parametrize("way", ["digest", "file", "reset", "rollback"])
def test_it_can_be_removed(hurt, way):
    hurt.must("REBUILD")
    hurt.run(
        *{
            "digest": ("forget", "--digest", hurt.digest),
            "file": ("forget",),
            "reset": ("reset", "--yes"),
            "rollback": ("rollback", "--since", "1h"),
        }[way],
        input=SECRET,
    )
    assert hurt.status()["damaged_lessons"] == 0
    assert hurt.digest not in str(hurt.must("LESSONS"))


@pytest.mark.parametrize("way", ["learn", "--add", "--replace"])
def test_it_can_be_mended(hurt, way):
    hurt.must("REBUILD")
    hurt.learn("ham", SECRET) if way == "learn" else hurt.run("restore", way, hurt.sound)
    assert len(records_in(hurt.must("BACKUP")["backup"])) == 21
    assert hurt.status()["damaged_lessons"] == 0
    assert hurt.scores(UNSEEN) != pytest.approx(hurt.without, abs=0.5)


def test_a_lost_page_of_messages_costs_only_those(daemon):
    daemon.learn_all(lessons(150))
    backup = daemon.must("BACKUP")["backup"]
    daemon.must("REBUILD")
    expected = daemon.scores(UNSEEN)
    daemon.must("COMPACT")
    daemon.stop()
    data, copies = daemon.state / "data.mdb", list(stored(daemon.state, b"copies").values())
    for page in pages_holding(data, copies[100][20:60]):
        overwrite(data, page * PAGE, bytes(PAGE))
    daemon.start()
    assert 0 < daemon.status()["damaged_lessons"] < 15
    assert "the database was damaged" in daemon.log()
    daemon.run("restore", "--add", backup)
    assert daemon.status()["damaged_lessons"] == 0 and daemon.scores(UNSEEN) == expected


@pytest.mark.parametrize("structure", [False, True])
def test_it_does_not_stop_the_upgrade_of_a_format_1_database(start, structure):
    daemon = start(started=False)
    daemon.state.mkdir(0o700)
    data = daemon.state / "data.mdb"
    data.write_bytes(lzma.decompress(FORMAT_1.read_bytes()))
    teachings = [key for key, event in stored(daemon.state, b"events").items() if event[1] == 1]
    digest = next(k[:16] for k in teachings if sum(t[:16] == k[:16] for t in teachings) == 1).hex()
    if structure:
        for page in pages_holding(data, max(stored(daemon.state, b"patches").values())[:64]):
            overwrite(data, page * PAGE, bytes(16))
    damage_copy(daemon.state, digest)
    daemon.start()
    assert ("the database was damaged" in daemon.log()) == structure
    assert daemon.status()["damaged_lessons"] == 1 and digest in daemon.run("status").stdout
    (backup,) = daemon.state.glob("backups/before-upgrade-*")
    assert len(records_in(backup)) == len(teachings) - 1
    daemon.run("forget", "--digest", digest)
    assert daemon.status()["damaged_lessons"] == 0
