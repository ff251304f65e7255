"""Plays the MTA, one connection a message, from packets that were encoded beforehand."""

import itertools
import multiprocessing
import statistics
import time
from collections import defaultdict
from typing import NamedTuple

from deciban.client.mta import Mta, message_steps, script
from speed.mail import envelope_for
from speed.usage import cpu_seconds, settle

_queue_ids = itertools.count()


class Result(NamedTuple):
    """All in milliseconds a message."""

    cpu: float
    trainer: float
    """The trainer's part of `cpu`."""
    median: float
    p99: float


def encode(server, messages, login=""):
    with Mta(server.address) as mta:
        return [script(_steps(raw, login), mta.flags) for raw in messages]


def _steps(raw, login):
    envelope = envelope_for(raw)
    family = "6" if ":" in envelope.client else "4"
    yield b"D", b"Cj\0localhost\0"
    yield b"C", f"{envelope.client_name}\0{family}\0\x19{envelope.client}\0".encode()
    yield b"H", f"{envelope.helo}\0".encode()
    queue_id = f"{next(_queue_ids):010X}"
    for command, data in message_steps(raw, queue_id, envelope.recipients, login):
        yield command, f"<{envelope.sender}>\0".encode() if command == b"M" else data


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
    trainers = {name: cpu_seconds(server, "trainer") for name, server in servers.items()}
    waits = defaultdict(list)
    for start in range(0, len(messages), turn):
        for name, server in servers.items():
            waits[name] += play(server, scripts[name][start : start + turn])
    # The trainer writes the history a moment later.
    settle(*servers.values())
    return {
        name: Result(
            (cpu_seconds(server) - before[name]) * 1000 / len(messages),
            (cpu_seconds(server, "trainer") - trainers[name]) * 1000 / len(messages),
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
