"""Three daemons side by side, with a thousand to a hundred thousand lessons."""

import itertools
import statistics
from contextlib import ExitStack

from report import figure, ratio
from speed.load import race
from speed.mail import varied
from speed.usage import cpu_seconds, private_megabytes, seconds, settle

TITLE = "Growth"

_SIZES = (1000, 10_000, 100_000)
_SINGLE_LESSONS = 300


def measure(bench):
    bench.dismiss()
    with ExitStack() as stack:
        daemons, lessons = {}, varied(bench.lessons, seed=3)
        for size in map(bench.scaled, _SIZES):
            daemon = daemons[f"{size:,} lessons"] = stack.enter_context(bench.daemon())
            daemon.learn_all(itertools.islice(lessons, size))
            assert sum(daemon.status()["lessons"].values()) == size, "the lessons are not distinct"
            settle(daemon)
        for contest in bench.contests[:2]:
            results = race(daemons, contest.mail.messages, contest.mail.warm_up)
            costs = {column: result.cpu for column, result in results.items()}
            yield from _flat(f"CPU a message on {contest.name}", costs)
        rounds = [
            [seconds(daemon.learn, *lesson) * 1000 for daemon in daemons.values()]
            for lesson in itertools.islice(lessons, bench.scaled(_SINGLE_LESSONS))
        ]
        medians = map(statistics.median, zip(*rounds, strict=True))
        yield from _flat("Median LEARN", dict(zip(daemons, medians, strict=True)))
        for column, daemon in daemons.items():
            yield figure(
                "Private memory, MB", column, private_megabytes(daemon), "{:.0f}", most=200
            )
            yield figure("Database, MB", column, daemon.status()["database_bytes"] / 1e6, "{:,.0f}")
            before = cpu_seconds(daemon)
            daemon.must("REBUILD")
            yield figure("CPU of a rebuild, s", column, cpu_seconds(daemon) - before, "{:.1f}")
            settle(daemon)
            memory = private_megabytes(daemon)
            yield figure("Private memory after the rebuild, MB", column, memory, "{:.0f}", most=200)
            daemon.kill()


def _flat(label, costs):
    first, *later = costs
    for column, cost in costs.items():
        yield figure(f"{label}, ms", column, cost)
    for column in later:
        yield ratio(f"{label}, over the first", column, costs[column] / costs[first], most=1.25)
