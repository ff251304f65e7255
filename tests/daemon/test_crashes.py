"""kill -9 at 200 random moments, while lessons and mail keep coming."""

import itertools
import random
import threading
import time
from contextlib import suppress

import psutil
import pytest

from deciban.errors import UnreachableError
from support.daemon import wait_for
from support.letters import UNSEEN, letter


class Load:
    """Learns, relabels, forgets, rebuilds and compacts, and notes what was acknowledged."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.running = True
        self.possible = {}
        """For each message, the labels that it may have now. None stands for "not taught"."""
        self.scored = 0
        self.failures = []
        self.threads = [threading.Thread(target=self.repeat, args=(f,)) for f in self.jobs()]
        for thread in self.threads:
            thread.start()

    def jobs(self):
        return self.teacher(0), self.teacher(1), self.send_mail, self.maintain

    def repeat(self, job):
        while self.running:
            try:
                job()
            except UnreachableError:
                time.sleep(0.01)
            except Exception as error:
                self.failures.append(error)

    def teacher(self, parity):
        chance, numbers, own = random.Random(parity), itertools.count(parity, 2), []

        def teach():
            time.sleep(0.01)
            label = chance.choice(["spam", "ham"])
            if own and chance.random() < 0.2:
                raw, label = chance.choice(own), chance.choice([label, None])
            else:
                own.append(raw := letter(label, next(numbers)))
            self.possible.setdefault(raw, {None}).add(label)
            self.daemon.must(*(("LEARN", label) if label else ("FORGET",)), payload=raw)
            self.possible[raw] = {label}

        return teach

    def send_mail(self):
        assert "X-Spam-Score" in self.daemon.probe(UNSEEN[0])
        self.scored += 1
        time.sleep(0.002)

    def maintain(self):
        time.sleep(0.2)
        self.daemon.must(random.choice(["REBUILD", "COMPACT"]))

    def stop(self):
        self.running = False
        for thread in self.threads:
            thread.join()


@pytest.mark.parametrize("model", ["corrected", "bayes"])
def test_no_acknowledged_lesson_is_lost(start, model):
    daemon, chance = start(model=model), random.Random(model)
    load = Load(daemon)
    try:
        for _ in range(100):
            time.sleep(chance.uniform(0, 0.4))
            victim = chance.choice(["trainer", "worker", "supervisor", "all"])
            if victim in ("trainer", "worker"):
                with suppress(psutil.NoSuchProcess):
                    chance.choice(wait_for(lambda role=victim: daemon.processes(role))).kill()
                wait_for(daemon.answers)
            else:
                daemon.kill() if victim == "all" else daemon.process.kill()
                daemon.process.wait()
                daemon.start()
    finally:
        load.stop()
    assert load.failures == [] and load.scored > 100 and len(load.possible) > 100

    survived = daemon.scores(UNSEEN)
    labels = {entry["digest"]: entry["label"] for entry in in_force(daemon)}
    reference, taught = start(model=model), []
    digests = [reply["digest"] for reply in reference.learn_all(("ham", r) for r in load.possible)]
    for digest, (raw, possible) in zip(digests, load.possible.items(), strict=True):
        assert labels.get(digest) in possible
        taught += [(labels[digest], raw)] if digest in labels else []
    assert len(taught) == len(labels) == sum(daemon.status()["lessons"].values())
    reference.must("RESET", "yes")
    reference.learn_all(taught)
    for each in (daemon, reference):
        each.must("REBUILD")
    expected = reference.scores(UNSEEN)
    assert daemon.scores(UNSEEN) == pytest.approx(expected)
    assert [daemon.probe(raw) for raw in UNSEEN] == [reference.probe(raw) for raw in UNSEEN]
    if model == "bayes":
        # Its counts are exact, so a lesson that was half applied would have shown.
        assert survived == pytest.approx(expected)


def in_force(daemon):
    return [entry for entry in daemon.must("LESSONS", limit=10**6)["lessons"] if entry["in_force"]]
