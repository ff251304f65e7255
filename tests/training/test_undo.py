import gzip
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from deciban.core.delivery import Envelope
from deciban.core.message.intake import take
from deciban.store.copies import Copy, pack
from support.daemon import wait_for
from support.letters import UNSEEN, lessons, letter

SECRET = letter("ham", 999, "The safe opens with tangerine-walrus-4711.")


def rebuilt_scores(daemon):
    daemon.run("rebuild")
    return daemon.scores(UNSEEN)


def in_file(daemon, raw):
    return (
        pack(Copy.of(take(raw).message(), Envelope())) in (daemon.state / "data.mdb").read_bytes()
    )


def test_a_rebuild_depends_only_on_the_surviving_lessons(start, trained):
    other = start()
    other.learn_all(sorted(lessons(40)))
    other.learn("spam", SECRET)
    other.learn("spam", letter("ham", 3))
    other.learn("ham", letter("ham", 3))
    other.run("forget", input=SECRET)
    assert other.scores(UNSEEN) != trained.scores(UNSEEN)
    assert rebuilt_scores(other) == rebuilt_scores(trained)
    assert other.probe(SECRET) == trained.probe(SECRET)


def test_a_rebuild_follows_a_forget_by_itself_even_after_a_crash(trained):
    expected = rebuilt_scores(trained)
    for crash in (False, True):
        trained.learn("spam", SECRET)
        trained.must("FORGET", payload=SECRET)
        if crash:
            trained.kill()
            trained.start()
        wait_for(lambda: trained.status()["rebuild"] == "not needed")
        assert trained.scores(UNSEEN) == expected


def test_lessons_during_a_rebuild_are_kept(start):
    daemon, reference = start(model="bayes"), start(model="bayes")
    for each in (daemon, reference):
        each.learn_all(lessons(1500))
    with ThreadPoolExecutor() as pool:
        rebuild = pool.submit(daemon.must, "REBUILD")
        wait_for(lambda: daemon.status()["rebuild"] == "running", pause=0)
        for each in (daemon, reference):
            for number in range(8):
                each.learn("spam", letter("spam", 5000 + number))
                each.learn("spam", letter("ham", number))
                each.must("FORGET", payload=letter("spam", number))
        rebuild.result()
    assert daemon.scores(UNSEEN) == pytest.approx(reference.scores(UNSEEN))


def test_forgotten_text_leaves_commands_backups_and_the_file(trained):
    trained.reload(keep_recent_hours=1)
    digest = trained.learn("ham", SECRET)["digest"]
    trained.probe(SECRET, "Q1")
    assert "tangerine" in trained.run("explain", "--id", "Q1", "--top", 999).stdout
    trained.learn_all(lessons(5, start=100))
    assert in_file(trained, SECRET)
    trained.run("forget", "--digest", digest)
    assert digest not in trained.run("lessons").stdout
    assert "tangerine" not in trained.run("explain", "--id", "Q1", "--top", 999).stdout
    with gzip.open(trained.must("BACKUP")["backup"]) as backup:
        assert b"tangerine" not in backup.read()
    trained.reload(compact_hours=0.0001)
    wait_for(lambda: "compacted" in trained.log())
    assert not in_file(trained, SECRET) and in_file(trained, letter("ham", 1))
    trained.learn("spam", letter("spam", 555))
    assert all(trained.workers_agree(letter("spam", 555)) for _ in range(9))


@pytest.mark.parametrize("selector", ["--by", "--since"])
def test_rollback_undoes_a_poisoning(trained, selector):
    clean, began = rebuilt_scores(trained), time.time()
    poison = [("spam", letter("ham", number)) for number in range(30, 60)]
    trained.learn_all(poison, user="mallet@example.org")
    selection = (selector, "Mallet@example.org" if selector == "--by" else f"@{began}")

    dry = json.loads(trained.run("rollback", *selection, "--dry-run", "--json").stdout)
    assert (dry["undone"], dry["removed"], dry["restored"]) == (30, 20, 10)
    poisoned = rebuilt_scores(trained)
    assert poisoned != clean

    done = json.loads(trained.run("rollback", *selection, "--json").stdout)
    assert trained.scores(UNSEEN) == clean
    trained.run("restore", done["backup"])
    assert trained.scores(UNSEEN) == poisoned
    trained.run("rollback", *selection)
    assert trained.scores(UNSEEN) == clean


def test_rollback_spares_a_lesson_that_another_user_gave_too(daemon):
    daemon.learn("ham", SECRET, user="first")
    assert daemon.learn("ham", SECRET, user="second")["result"] == "already"
    daemon.run("rollback", "--by", "first")
    assert daemon.status()["lessons"] == {"spam": 0, "ham": 1}


def test_reset_asks_first_and_keeps_a_backup(trained):
    before = rebuilt_scores(trained)
    for answer in (b"", b"no\n"):
        assert trained.run("reset", input=answer, check=False).returncode == 1
    assert trained.scores(UNSEEN) == before
    backup = json.loads(trained.run("reset", "--json", input=b"yes\n").stdout)["backup"]
    assert trained.probe(UNSEEN[0])["X-Spam-Score"] == "0.0"
    trained.run("restore", backup)
    assert trained.scores(UNSEEN) == before


def test_restore_into_another_daemon(start, trained):
    file, other = trained.folder / "lessons.backup", start()
    trained.run("backup", file)
    assert file.stat().st_mode & 0o777 == 0o600
    other.learn("ham", SECRET)
    other.run("restore", file)
    assert other.scores(UNSEEN) == rebuilt_scores(trained)
    assert other.must("LESSONS", limit=99) == trained.must("LESSONS", limit=99)
    assert other.learn("ham", letter("ham", 0))["result"] == "already"


def test_a_damaged_backup_changes_nothing(trained):
    file = trained.folder / "lessons.backup"
    trained.run("backup", file)
    good = file.read_bytes()
    lines = gzip.decompress(good).splitlines(keepends=True)
    trained.learn("ham", SECRET)
    before = trained.scores(UNSEEN)
    for bad, words in [
        (b"", "damaged"),
        (good[: len(good) // 2], "damaged"),
        (good[:-3], "damaged"),
        (good[:900] + bytes([good[900] ^ 1]) + good[901:], "damaged"),
        (good[:-6] + bytes([good[-6] ^ 1]) + good[-5:], "damaged"),
        (gzip.compress(b"".join(lines[:-1])), "damaged"),
        (gzip.compress(b"".join(lines[:1] + lines[2:])), "damaged"),
        (SECRET, "not a deciban backup"),
        (gzip.compress(b"".join(lines).replace(b'"version":2', b'"version":3')), "newer"),
    ]:
        file.write_bytes(bad)
        result = trained.run("restore", file, check=False)
        assert result.returncode == 1 and words in result.stderr
    assert trained.scores(UNSEEN) == before
    assert trained.status()["lessons"] == {"spam": 40, "ham": 41}


def test_backups_are_pruned_by_kind(trained):
    kept = trained.must("RESET", "yes")["backup"]
    daily = [trained.must("BACKUP")["backup"] for _ in range(9)]
    assert sorted(map(str, (trained.state / "backups").iterdir())) == [kept, *daily[2:]]
