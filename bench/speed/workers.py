"""One worker against two, each kept busy by several clients."""

import os
from collections import Counter
from functools import partial

from report import figure, ratio
from speed.load import encode, in_parallel, play
from speed.usage import cpu_seconds

TITLE = "Workers"

_CLIENTS = 4
_ROUNDS = 3


def measure(bench):
    # The clients need cores of their own before throughput can show the gain.
    room = len(os.sched_getaffinity(0)) >= 4
    for contest in bench.contests:
        name, spent, cpu = contest.name, Counter(), Counter()
        with bench.daemon(workers=1) as single:
            contest.set_up_site(single)
            scripts = encode(single, contest.mail.messages)
            shares = [scripts[client::_CLIENTS] for client in range(_CLIENTS)]
            play(single, encode(single, contest.mail.warm_up))
            for workers, daemon in [(1, single), (2, contest.deciban)] * _ROUNDS:
                cpu[workers] -= cpu_seconds(daemon)
                spent[workers] += in_parallel(partial(play, daemon), shares)
                cpu[workers] += cpu_seconds(daemon)
        for workers, label in ((1, "one worker"), (2, "two workers")):
            rate = _ROUNDS * len(scripts) / spent[workers]
            yield figure(f"Messages a second: {label}", name, rate, "{:,.0f}")
        gain = spent[1] / spent[2]
        yield ratio("Throughput, two over one", name, gain, least=1.6 if room else None)
        yield ratio(
            "CPU a message, two over one", name, cpu[2] / cpu[1], most=None if room else 1.2
        )
