"""Three hosts under seeded random use and failures, against a plain reference in memory.

DECIBAN_TEST_SEEDS=20 runs more seeds than the suite's one.
"""

import os
import random
import shutil
import threading
from contextlib import ExitStack

import pytest

from deciban.errors import UnreachableError
from support.daemon import wait_for
from support.group import STREAM, Link, assert_agree, await_peers, backups_of, records_in
from support.letters import letter

SEEDS = int(os.environ.get("DECIBAN_TEST_SEEDS", "1"))
STEPS = 150
MESSAGES = [letter("ham", number) for number in range(12)]
USERS = ["", "sales@example.org", "office@example.org"]
SENDERS = ["a.example.net", "b.example.net"]
LABELS = {"spam", "ham"}


class Reference:
    """What each user may now be saying of each message, and what must not be lost.

    A wide erasure or a restore has one right result only if the hosts agreed when it was given.
    """

    def __init__(self):
        self.allowed = {}
        self.acknowledged = {}
        self.rules = {}

    def learn(self, key, label):
        self.allowed[key], self.acknowledged[key] = {label}, label

    def forget(self, digest, user):
        for key in self.allowed:
            if key[0] == digest and user in ("", key[1]):
                self.allowed[key] = {None}
                self.acknowledged.pop(key, None)

    def erase(self, exact, user=None):
        for key in self.allowed:
            if user in (None, key[1]) and self.allowed[key] != {None}:
                self.allowed[key] = {None} if exact else {None, *LABELS}
        if user is None:
            self.rules = {k: {None} if exact else v | {None} for k, v in self.rules.items()}

    def restore(self, exact, words, rules):
        for key, label in words.items():
            gone = self.allowed[key] == {None}
            self.allowed[key] = {label} if exact and gone else self.allowed[key] | LABELS
        for key, value in rules.items():
            self.rules[key] |= {value}

    def check(self, words, rules):
        for key, allowed in self.allowed.items():
            assert words.get(key) in allowed, key
        for key, allowed in self.rules.items():
            assert rules.get(key) in allowed, key
        assert words.keys() <= self.allowed.keys() and rules.keys() <= self.rules.keys()
        self.allowed = {key: {words.get(key)} for key in self.allowed}
        self.rules = {key: {rules.get(key)} for key in self.rules}


def words_in(records):
    return {(r["digest"], r["user"]): r["label"] for r in records if r["kind"] == "teaching"}


def rules_in(records):
    return {(r["name"], r["user"]): r["value"] for r in records if r.get("entry") == "rule"}


class World:
    def __init__(self, chance, server, hosts, links):
        self.chance, self.server, self.hosts, self.links = chance, server, hosts, links
        self.reference, self.backups, self.lost_backups = Reference(), [], []
        self.dead, self.cut, self.redis_up, self.agreed = set(), set(), True, False
        self.digests = {}

    def any_host(self, connected=False):
        away = self.dead | self.cut if connected else self.dead
        return self.chance.choice([host for host in self.hosts if host not in away] or [None])

    def learn(self):
        raw, user = self.chance.choice(MESSAGES), self.chance.choice(USERS)
        label = self.chance.choice(sorted(LABELS))
        self.digests[raw] = self.any_host().learn(label, raw, user=user or None)["digest"]
        self.reference.learn((self.digests[raw], user), label)

    def forget(self):
        raw, user = self.chance.choice(MESSAGES), self.chance.choice(USERS)
        self.any_host().must("FORGET", payload=raw, user=user or None)
        self.reference.forget(self.digests.get(raw), user)

    def rule(self):
        sender, user = self.chance.choice(SENDERS), self.chance.choice(USERS)
        value = self.chance.choice(["allow", "block"])
        self.any_host().must(value.upper(), sender=sender, **{"for": user or None})
        self.reference.rules[sender, user] = {value}

    def wide(self, *words, **options):
        """None if it was refused, else whether its result is certain. A kill may interrupt it."""
        if self.chance.random() < 0.4:
            self.settle()
        host = self.any_host(connected=True)
        if not host or not self.redis_up:
            return None
        killer = threading.Timer(self.chance.uniform(0.1, 0.6), host.kill)
        if killed := self.chance.random() < 0.25:
            killer.start()
        try:
            reply = host.ask(*words, **options)
        except UnreachableError:
            assert killed
            reply = {"ok": True}
        if killed:
            killer.join()
            host.start()
        assert reply["ok"] or (not self.agreed and "nothing was changed" in reply["error"]), reply
        return self.agreed and not killed if reply["ok"] else None

    def rollback(self):
        user = self.chance.choice(USERS[1:])
        if (exact := self.wide("ROLLBACK", by=f"user:{user}")) is not None:
            self.reference.erase(exact, user)

    def reset(self):
        if (exact := self.wide("RESET", "yes")) is not None:
            self.reference.erase(exact)

    def backup(self):
        self.backups.append(self.snapshot(self.any_host(), f"{len(self.backups)}.backup"))

    def restore(self):
        if not self.backups:
            return
        file, mode = self.chance.choice(self.backups), self.chance.choice(["add", "replace"])
        if (exact := self.wide("RESTORE", mode, payload=file.read_bytes())) is not None:
            if mode == "replace":
                self.reference.erase(exact)
            self.reference.restore(exact, words_in(records_in(file)), rules_in(records_in(file)))

    def expire(self):
        self.settle()
        host = self.any_host()
        if (before := self.teachings(host)) > 8:
            host.reload(max_lessons=before - 3)
            wait_for(lambda: self.teachings(host) < before)
            host.reload(max_lessons=10_000)
            for allowed in self.reference.allowed.values():
                allowed.add(None)

    def lose_a_database(self):
        """The manual's remedy, which must change nothing."""
        self.settle()
        host = self.any_host()
        host.kill()
        self.lost_backups += [record for path in backups_of(host) for record in records_in(path)]
        shutil.rmtree(host.state)
        host.start()
        if self.backups:
            host.must("RESTORE", payload=self.chance.choice(self.backups).read_bytes())

    def kill_or_start(self):
        host = self.chance.choice(self.hosts)
        if host in self.dead:
            host.start()
            self.dead.remove(host)
        elif len(self.dead) < 2:
            host.kill()
            self.dead.add(host)

    def cut_or_mend(self):
        host, link = self.chance.choice(list(zip(self.hosts, self.links, strict=True)))
        link.mend() if host in self.cut else link.cut()
        self.cut ^= {host}

    def upset_redis(self):
        if not self.redis_up:
            self.server.start()
            self.redis_up = True
        elif (how := self.chance.randrange(3)) == 0:
            self.server.kill()
            self.redis_up = False
        elif how == 1:
            self.server.client.flushall()
        else:
            self.server.client.xtrim(STREAM, 0, approximate=False)

    def snapshot(self, host, name="now.backup"):
        pieces = host.must("BACKUP")["backup"]
        return shutil.move(pieces, host.folder / name)

    def teachings(self, host):
        return len(host.must("LESSONS", limit=10**6)["lessons"])

    def settle(self):
        if not self.redis_up:
            self.upset_redis()
        for host, link in zip(self.hosts, self.links, strict=True):
            link.mend()
            if host in self.dead:
                host.start()
        self.dead, self.cut = set(), set()
        wait_for(self.same_records, pause=0.2)
        records = records_in(self.snapshot(self.hosts[0]))
        words = words_in(records)
        self.reference.check(words, rules_in(records))
        kept = [r for host in self.hosts for path in backups_of(host) for r in records_in(path)]
        kept = {(r.get("digest"), r["user"], r.get("label")) for r in kept + self.lost_backups}
        for key, label in self.reference.acknowledged.items():
            assert words.get(key) == label or (*key, label) in kept, key
        self.agreed = True

    def same_records(self):
        groups = [host.status()["replication"] for host in self.hosts]
        if any(g["lag_seconds"] or g["queued"] or g["peers"] < 2 or g["error"] for g in groups):
            return False
        first, *others = (records_in(self.snapshot(host)) for host in self.hosts)
        return all(records == first for records in others)


WEIGHTS = {
    World.learn: 60,
    World.forget: 7,
    World.rule: 6,
    World.backup: 4,
    World.rollback: 3,
    World.restore: 3,
    World.reset: 1,
    World.expire: 1.5,
    World.lose_a_database: 1,
    World.kill_or_start: 4,
    World.cut_or_mend: 5,
    World.upset_redis: 4,
}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_acknowledged_lesson_is_in_force_or_in_a_backup(server, join, seed):
    chance = random.Random(seed)
    with ExitStack() as stack:
        links = [stack.enter_context(Link(server)) for _ in range(3)]
        hosts = await_peers([join(redis=link.url, keep_backups=1000) for link in links])
        world = World(chance, server, hosts, links)
        steps = [*WEIGHTS, *chance.choices(list(WEIGHTS), WEIGHTS.values(), k=STEPS)]
        chance.shuffle(steps)
        for step in steps:
            print(step.__name__)
            step(world)
            world.agreed = False
        world.settle()
        assert_agree(hosts)
