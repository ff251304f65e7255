"""Three daemons side by side, with a thousand to a hundred thousand lessons."""

import itertools
import statistics
from contextlib import ExitStack

from report import figure, ratio
from speed.load import race
from speed.mail import varied
from speed.usage import pss_megabytes, seconds, settle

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
        for contest in bench.contests:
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
            # By the last, no other daemon is left to take a share of its libraries' pages.
            most = 200 if daemon is list(daemons.values())[-1] else None
            yield figure("Memory (PSS), MB", column, pss_megabytes(daemon), "{:.0f}", most=most)
            private = pss_megabytes(daemon, "Pss_Anon")
            yield figure("of which not mapped files, MB", column, private, "{:.0f}")
            yield figure("Database, MB", column, daemon.status()["database_bytes"] / 1e6, "{:,.0f}")
            yield figure("Rebuild, s", column, seconds(daemon.must, "REBUILD"), "{:.1f}")
            settle(daemon)
            memory = pss_megabytes(daemon)
            yield figure("Memory after the rebuild, MB", column, memory, "{:.0f}", most=most)
            daemon.kill()


def _flat(label, costs):
    first, *later = costs
    for column, cost in costs.items():
        yield figure(f"{label}, ms", column, cost)
    for column in later:
        yield ratio(f"{label}, over the first", column, costs[column] / costs[first], most=1.25)
