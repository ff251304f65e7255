"""No host's restore, reset or expiry costs the group a lesson."""

import gzip
import json
import shutil
import time

import pytest

from support.daemon import wait_for
from support.group import (
    SECRET,
    STREAM,
    Link,
    assert_agree,
    await_counts,
    await_peers,
    backups_of,
    records_in,
    taught,
)
from support.letters import lessons, letter


def as_format_1(backup):
    opening, *lines = (
        json.loads(line) for line in gzip.decompress(backup.read_bytes()).split(b"\n")[:-1]
    )
    old = {"kind", "digest", "label", "time_ns", "uid", "account", "user", "message", "teachings"}
    lines = [{key: value for key, value in line.items() if key in old} for line in lines]
    lines.insert(0, {"format": opening["format"], "version": 1})
    backup.write_bytes(gzip.compress("".join(json.dumps(line) + "\n" for line in lines).encode()))


@pytest.mark.parametrize("order", ["in step", "cut off", "alone, twice", "format 1"])
def test_mending_one_host_from_an_old_backup_leaves_the_others_alone(server, join, order):
    with Link(server) as link:
        healthy, mended = hosts = await_peers([join(), join(redis=link.url)])
        healthy.learn_all(lessons(10))
        healthy.learn("spam", SECRET, user="sales")
        await_counts(hosts, 11, 10)
        backup = mended.folder / "old.backup"
        mended.run("backup", backup)
        healthy.learn_all(lessons(20, start=10))
        healthy.learn("spam", letter("ham", 0))
        healthy.must("FORGET", payload=letter("ham", 1))
        healthy.must("ROLLBACK", by="sales")
        expected = taught(healthy)

        mended.kill()
        shutil.rmtree(mended.state)
        if order == "cut off":
            link.cut()
        if order == "format 1":
            as_format_1(backup)
        mended.configure(redis="" if order.startswith("alone") else link.url)
        mended.start()
        for _ in range(1 + order.endswith("twice")):
            said = mended.run("restore", backup).stdout
        assert ("left out 2" in said) == (order in ("in step", "format 1"))
        if order.startswith("alone"):
            mended.stop()
            mended.configure(redis=link.url)
            mended.start()
        link.mend()
        assert_agree(hosts)
        assert taught(healthy) == expected


def test_restore_adds_in_a_group_and_replaces_when_asked(pair):
    first, second = pair
    first.learn_all(lessons(5))
    backup = first.must("BACKUP")["backup"]
    first.must("FORGET", payload=letter("ham", 0))
    first.learn_all(lessons(3, start=5))
    await_counts(pair, 8, 7)
    assert "added 1 " in second.run("restore", backup).stdout
    await_counts(pair, 8, 8)
    second.run("restore", "--replace", backup)
    await_counts(pair, 5, 5)
    first.run("restore", *backups_of(first, "before-remote-erasure"))
    await_counts(pair, 8, 8)
    assert_agree(pair)
    assert len(taught(first)) == 16


def test_undoing_a_rollback_keeps_the_order_of_the_users(pair):
    first, second = pair
    for label, user in (("ham", "office"), ("spam", "sales"), ("ham", "press")):
        first.learn(label, SECRET, user=user)
    before = taught(first)
    first.must("ROLLBACK", by="sales")
    second.run("restore", *wait_for(lambda: backups_of(second)))
    assert_agree(pair)
    assert taught(first) == before and first.status()["lessons"] == {"spam": 0, "ham": 1}


def test_a_lagging_host_refuses_to_erase(server, join):
    first = join()
    first.learn_all(lessons(200))
    first.must("BACKUP")
    backup = backups_of(first)[0].read_bytes()
    with Link(server, 100_000) as link:
        slow = join(redis=link.url)
        wait_for(lambda: slow.status()["lessons"]["ham"])
        assert "still catching up" in slow.ask("RESTORE", "replace", payload=backup)["error"]
        link.cut()
        for words in ("reset", "--yes"), ("rollback", "--since", "1h"), ("erase", "sales", "--yes"):
            refused = slow.run(*words, check=False)
            assert refused.returncode == 1 and "cannot use Redis" in refused.stderr
        assert slow.must("ROLLBACK", "dry-run", since=0)["undone"]
    assert first.status()["lessons"] == {"spam": 200, "ham": 200}


def test_a_host_backs_up_what_a_reset_takes_that_only_it_had(server, join):
    with Link(server) as link:
        first, away = hosts = await_peers([join(), join(redis=link.url)])
        away.learn_all(lessons(2))
        await_counts(hosts, 2, 2)
        link.cut()
        digest = away.learn("ham", SECRET)["digest"]
        assert digest not in str(records_in(first.must("RESET", "yes")["backup"]))

        # Without its backup, the host does not follow.
        (away.state / "backups").write_text("in the way")
        link.mend()
        wait_for(lambda: "cannot write a backup" in str(away.status()["warnings"]))
        assert away.status()["lessons"] == {"spam": 2, "ham": 3}
        (away.state / "backups").unlink()
        away.stop()
        away.start()
        await_counts(hosts, 0, 0)
        assert digest in str(records_in(*backups_of(away)))


def test_each_host_keeps_just_what_an_expiry_takes(pair):
    first, second = pair
    first.learn_all(lessons(30))
    await_counts(pair, 30, 30)
    everything = {row[0] for row in taught(second)}
    first.reload(max_lessons=40)
    await_counts(pair, 19, 19)
    kept = {r["digest"] for path in backups_of(second, "before-expiry") for r in records_in(path)}
    assert kept == everything - {row[0] for row in taught(second)}


def test_a_host_that_has_missed_a_rollback_expires_nothing_until_it_has_caught_up(server, join):
    with Link(server) as link:
        first, away = hosts = await_peers([join(), join(redis=link.url)])
        first.learn_all(lessons(15), source="correction")
        first.learn_all(lessons(15, start=15), user="sales")
        await_counts(hosts, 30, 30)
        link.cut()
        first.must("ROLLBACK", by="sales")
        server.client.xtrim(STREAM, 0, approximate=False)
        away.reload(max_lessons=40)
        time.sleep(2.5)
        link.mend()
        assert_agree(hosts)
        assert first.status()["lessons"] == {"spam": 15, "ham": 15}
        assert "expired" not in away.log()


def test_a_reset_by_a_host_that_has_left_the_group_stays_its_own(server, pair):
    first, second = pair
    first.learn_all(lessons(5))
    await_counts(pair, 5, 5)
    for redis in ("", server.url):
        second.stop()
        second.configure(redis=redis)
        second.start()
        if not redis:
            second.must("RESET", "yes")
    assert_agree(pair)
    assert first.status()["lessons"] == {"spam": 5, "ham": 5}


def test_erasing_a_user_leaves_no_backup_on_any_host(pair):
    pair[0].learn("ham", SECRET, user="sales")
    await_counts(pair, 0, 1)
    pair[0].must("ERASE", "yes", user="sales")
    await_counts(pair, 0, 0)
    assert [backups_of(host) for host in pair] == [[], []]
