"""Three daemons and a Redis on this machine: how fast lessons spread, and what that costs.

PYTHONPATH=tests .venv/bin/python bench/replication.py
"""

import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from support.corpora import stream
from support.daemon import Daemon, wait_for
from support.group import Link
from support.redis import RedisServer

SINGLE_LESSONS = 200
MISSED_LESSONS = 1000
SCORED = 500
SLOW_BITS_A_SECOND = 2e6
IDLE_SECONDS = 20


def stored(host):
    return sum(host.status()["lessons"].values())


def seconds_until_level(hosts, began):
    wait_for(lambda: len({stored(host) for host in hosts}) == 1, seconds=600, pause=0.005)
    return time.perf_counter() - began


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def median_scoring_ms(host, mail):
    times = []
    for _, raw in mail[:SCORED]:
        began = time.perf_counter()
        host.probe(raw)
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def measure(folder, stack):
    mail = [("spam" if spam else "ham", path.read_bytes()) for spam, path in stream("modern")]
    single, missed = mail[:SINGLE_LESSONS], mail[-MISSED_LESSONS:]
    bulk = mail[SINGLE_LESSONS:-MISSED_LESSONS]
    server = stack.enter_context(RedisServer(folder))

    def join(name, url=server.url):
        return stack.enter_context(Daemon(folder / name, redis=url))

    hosts = [join(name) for name in "abc"]

    delays = []
    for number, lesson in enumerate(single):
        hosts[number % 3].learn(*lesson)
        delays.append(1000 * seconds_until_level(hosts, time.perf_counter()))
    yield (
        "From a lesson's reply until all hosts have it",
        f"{statistics.median(delays):.0f} ms median, {max(delays):.0f} ms at worst",
    )

    trainer, before = hosts[1].processes("trainer"), stored(hosts[1])
    cpu, began = cpu_seconds(trainer), time.perf_counter()
    hosts[0].learn_all(bulk)
    seconds = seconds_until_level(hosts, began)
    lessons = stored(hosts[1]) - before
    yield "Lessons a second, taught at one host and applied on all", f"{lessons / seconds:,.0f}"
    cpu_ms = 1000 * (cpu_seconds(trainer) - cpu) / lessons
    yield "A host's CPU for another host's lesson", f"{cpu_ms:.1f} ms"
    size = server.client.memory_usage("deciban:lessons", samples=0)
    yield "Redis memory an entry", f"{size / server.client.xlen('deciban:lessons') / 1000:.1f} KB"

    hosts[2].kill()
    hosts[0].learn_all(missed)
    seconds_until_level(hosts[:2], 0)
    behind, began = stored(hosts[0]) - before - lessons, time.perf_counter()
    hosts[2].start()
    seconds = seconds_until_level(hosts, began)
    yield f"Start and catch-up of a host that missed {behind:,} lessons", f"{seconds:.1f} s"

    server.client.flushall()
    began = time.perf_counter()
    hosts.append(join("d"))
    seconds = seconds_until_level(hosts, began)
    yield f"A new host gets {stored(hosts[0]):,} lessons, Redis being empty", f"{seconds:.1f} s"

    hosts.pop().kill()
    server.client.flushall()
    link, began = stack.enter_context(Link(server, SLOW_BITS_A_SECOND)), time.perf_counter()
    hosts.append(join("e", link.url))
    seconds = seconds_until_level(hosts, began)
    yield "The same over 2 Mbit/s", f"{seconds:.0f} s, and {link.bytes['received'] / 1e6:.0f} MB"

    wait_for(lambda: not any(host.status()["replication"]["lag_seconds"] for host in hosts))
    time.sleep(IDLE_SECONDS / 4)
    before = link.bytes["received"]
    time.sleep(IDLE_SECONDS)
    a_day = (link.bytes["received"] - before) * 86_400 / IDLE_SECONDS
    yield "What one of four idle hosts reads from Redis", f"{a_day / 1e6:.0f} MB a day"

    median_scoring_ms(hosts[0], mail)
    up = median_scoring_ms(hosts[0], mail)
    server.kill()
    down = median_scoring_ms(hosts[0], mail)
    yield "Median time to score, with Redis up and down", f"{up:.2f} ms and {down:.2f} ms"


def main():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        print("| What | Measured |\n|---|---|")
        for what, figure in measure(Path(folder), stack):
            print(f"| {what} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
