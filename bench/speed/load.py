"""Plays the MTA, one connection a message, from packets that were encoded beforehand."""

import multiprocessing
import statistics
import time
from collections import defaultdict
from typing import NamedTuple

from deciban.client.mta import Mta, greeting_steps, message_steps, script
from speed.usage import cpu_seconds, settle


class Result(NamedTuple):
    """All in milliseconds a message."""

    cpu: float
    median: float
    p99: float


def encode(server, messages):
    with Mta(server.address) as mta:
        return [script([*greeting_steps(), *message_steps(raw)], mta.flags) for raw in messages]


def play(server, scripts):
    """The milliseconds from connecting to the verdict, for each message."""
    waits = []
    for runs in scripts:
        began = time.perf_counter()
        with Mta(server.address) as mta:
            answer = mta.play(runs)
            waits.append((time.perf_counter() - began) * 1000)
        assert answer.action == "accept", answer
    return waits


def p99(waits):
    return statistics.quantiles(waits, n=100, method="inclusive")[98]


def race(servers, messages, warm_up, turn=50):
    """A `Result` for each name. The servers take short turns, so that noise hits all alike."""
    scripts = {name: encode(server, messages) for name, server in servers.items()}
    for server in servers.values():
        play(server, encode(server, warm_up))
    settle(*servers.values())
    before = {name: cpu_seconds(server) for name, server in servers.items()}
    waits = defaultdict(list)
    for start in range(0, len(messages), turn):
        for name, server in servers.items():
            waits[name] += play(server, scripts[name][start : start + turn])
    return {
        name: Result(
            (cpu_seconds(server) - before[name]) * 1000 / len(messages),
            statistics.median(waits[name]),
            p99(waits[name]),
        )
        for name, server in servers.items()
    }


def in_parallel(function, shares):
    """Runs `function` on each share in a process of its own. Returns the seconds that all took."""
    context = multiprocessing.get_context("fork")
    start = context.Barrier(len(shares) + 1)

    def run(share):
        start.wait()
        function(share)

    clients = [context.Process(target=run, args=(share,)) for share in shares]
    for client in clients:
        client.start()
    start.wait()
    began = time.perf_counter()
    for client in clients:
        client.join()
    assert not any(client.exitcode for client in clients), "a client failed"
    return time.perf_counter() - began
