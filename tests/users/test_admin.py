"""Addresses, barring and erasing, through the daemon."""

import asyncio
import json

import pytest

from deciban.config_file import settings_from
from deciban.core.entries import Fact
from deciban.core.events import DAY, Teacher
from deciban.core.users.correspondents import CORRESPONDENT, SENT
from deciban.core.users.rules import RULE
from deciban.monitoring.counters import Counters
from deciban.store.database import prepare
from deciban.training.trainer import Trainer
from deciban.users import entries
from support.daemon import wait_for
from support.letters import UNSEEN, lessons
from support.post import deliver, from_sender, send
from support.redis import RedisServer

ANN, BOB, SALES = "ann@example.org", "bob@example.org", "sales@example.org"


def news(number, address="news@shop.example"):
    return from_sender(address, "ham", 1000 + number, "List-Unsubscribe: <mailto:a@shop.example>\n")


def test_logins_and_aliases_are_learned_from_deliveries(host):
    host.learn("ham", news(0))
    for number, recipient in ((1, "Sales+Web@Example.org"), (2, ANN)):
        deliver(host, news(number), recipient)
        host.learn("spam", news(number), user="Ann")
    addresses = (ANN, "ANN+x@example.org", SALES, BOB, "ann@example.net")
    assert [deliver(host, news(3), each).flagged for each in addresses] == [1, 1, 1, 0, 0]
    assert SALES in host.run("rules", "--aliases").stdout
    host.run("alias", SALES, "ann", "--remove")
    host.run("alias", "info@example.org", "ann")
    assert [deliver(host, news(3), each).flagged for each in (SALES, "info@example.org")] == [0, 1]


def test_a_contradicted_user_is_named_and_can_be_barred(host):
    host.must("REBUILD")
    before = host.scores(UNSEEN)
    host.learn_all((("spam", news(n, f"a@firm{n}.example")) for n in range(40)), user=ANN)
    wait_for(lambda: host.status()["rebuild"] == "not needed")
    assert host.scores(UNSEEN) == before
    assert f"the rest contradict 40 lessons of {ANN}" in host.run("status").stdout
    assert host.run("lessons", "--by", ANN, "--limit", 99).stdout.count("PERSONAL") == 40
    assert host.metric("deciban_contradicted_lessons", user=ANN) == 40

    host.learn_all(lessons(5, start=500), user=BOB)
    for user in (ANN, BOB):
        host.run("bar", user)
    host.learn_all(lessons(5, start=600), user=BOB)
    assert host.scores(UNSEEN) == before
    assert host.status()["contradicted_users"] == {}
    assert deliver(host, news(50, "a@firm3.example"), ANN).flagged
    assert host.run("rules").stdout.count("bar ") == 2
    host.run("bar", BOB, "--remove")
    assert host.scores(UNSEEN) != before


def test_rules_and_lessons_reach_a_group_and_one_command_erases_a_user(start, tmp_path):
    with RedisServer(tmp_path) as server:
        one, two = hosts = [start(redis=server.url, workers=1) for _ in range(2)]
        wait_for(lambda: one.status()["replication"]["peers"])
        one.learn_all(lessons(20))
        one.must("REBUILD")
        before = one.scores(UNSEEN)
        for host in hosts:
            for number, recipient in enumerate((ANN, SALES, BOB)):
                deliver(host, news(number), recipient)
        one.learn("spam", news(0), user="ann")
        one.learn("spam", news(1), user="ann")
        send(one, "ann", "pat@supplier.example", sender=ANN)
        one.run("block", "offers.example", "--for", ANN)
        one.run("block", "offers.example", "--for", BOB)
        wait_for(lambda: len(two.must("RULES")["rules"]) == 2)
        wait_for(lambda: two.must("ERASE", "dry-run", user="ann")["correspondents"])
        wait_for(lambda: two.status()["lessons"]["spam"] == 22)
        assert two.must("SCORE", payload=news(5), to=SALES)["verdict"] == "spam"

        assert one.run("erase", ANN, input=b"no\n", check=False).returncode == 1
        erased = json.loads(one.run("erase", ANN, "--yes", "--json").stdout)
        counts = [erased[name] for name in ("lessons", "rules", "correspondents", "history")]
        assert (counts, erased["addresses"]) == ([2, 1, 1, 2], [ANN, SALES])
        for host in hosts:
            wait_for(lambda host=host: len(host.must("HISTORY")["messages"]) == 1)
            wait_for(lambda host=host: host.status()["lessons"]["spam"] == 20)
            host.must("REBUILD")
            assert host.scores(UNSEEN) == before
            assert host.must("HISTORY")["messages"][0]["to"] == [BOB]
            assert [rule["scope"] for rule in host.must("RULES")["rules"]] == [BOB]
            assert host.must("RULES", "aliases")["rules"] == []
            host.must("COMPACT")
            assert b"pat@supplier" not in (host.state / "data.mdb").read_bytes()


@pytest.mark.parametrize(("days", "most", "left"), [(0, 99, 41), (70, 99, 21), (0, 10, 19)])
def test_entries_from_traffic_expire_and_rules_do_not(tmp_path, monkeypatch, days, most, left):
    async def survivors():
        prepare(tmp_path)
        trainer = Trainer(settings_from({"state_dir": str(tmp_path)}), Counters(1))
        facts = [Fact(kind, str(n), "1", ANN) for kind in (SENT, CORRESPONDENT) for n in range(20)]
        for fact in (Fact(RULE, "shop.example", "block", ""), *facts):
            entries.put(trainer, fact, Teacher(0, "root"))
        now = trainer.clock.now()
        monkeypatch.setattr(trainer.clock, "now", lambda: now + days * DAY)
        monkeypatch.setattr(entries, "MOST_OF_A_KIND", most)
        await entries.expire_entries(trainer)
        trainer.batch.commit()
        return trainer.log.kinds

    kinds = asyncio.run(survivors())
    assert (kinds.total(), kinds[RULE]) == (left, 1)
