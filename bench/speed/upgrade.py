"""The first start on a database of release 0.1.0, whose command DECIBAN_OLD names."""

import itertools
import os
import time

import pytest

from report import figure
from speed.mail import varied
from speed.usage import cpu_seconds, private_megabytes, settle
from support.daemon import wait_for

TITLE = "Upgrade from 0.1.0"

_SIZES = (1000, 100_000)


def measure(bench):
    if not (old := os.environ.get("DECIBAN_OLD")):
        pytest.skip("set DECIBAN_OLD to the deciban command of release 0.1.0")
    bench.dismiss()
    for size in map(bench.scaled, _SIZES):
        with bench.daemon(command=[old]) as earlier:
            earlier.learn_all(itertools.islice(varied(bench.lessons, seed=5), size))
            earlier.stop()
        column, began = f"{size:,} lessons", time.monotonic()
        with bench.daemon(state_dir=str(earlier.state)) as daemon:
            wait_for(lambda daemon=daemon: daemon.status()["model_ready"], 3600, pause=0.2)
            yield figure("Until mail is scored, s", column, time.monotonic() - began, "{:.1f}")
            settle(daemon)
            assert sum(daemon.status()["lessons"].values()) == size
            yield figure("CPU, s", column, cpu_seconds(daemon), "{:.1f}")
            memory = private_megabytes(daemon)
            yield figure("Private memory afterwards, MB", column, memory, "{:.0f}", most=200)
