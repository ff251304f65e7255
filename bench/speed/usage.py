"""What a server costs, summed over its processes and their threads."""

import re
import statistics
import time
from contextlib import suppress
from pathlib import Path

import psutil

_QUIET_SECONDS = 0.3
_QUIET_SHARE = 0.03


def cpu_seconds(server, role=""):
    total = 0
    for process in server.processes():
        with suppress(OSError, psutil.NoSuchProcess):
            if not process.name().endswith(role):
                continue
            times = process.cpu_times()
            # Linux's clock of a whole process counts nanoseconds, where /proc counts ticks.
            total += time.clock_gettime(~process.pid << 3 | 2)
            total += times.children_user + times.children_system
    return total


def private_megabytes(server):
    """Leaves out mapped files, whose pages the kernel can take back."""
    totals = (Path(f"/proc/{each.pid}/smaps_rollup").read_text() for each in server.processes())
    return sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): *(\d+)", "".join(totals)))) * 1024 / 1e6


def written_bytes(server):
    """As given to write calls. `write_bytes` counts a whole folio, up to 2 MB, for one page."""
    return sum(process.io_counters().write_chars for process in server.processes())


def settle(*servers):
    """Waits until the background work that earlier lessons set off is over."""
    while True:
        before = sum(map(cpu_seconds, servers))
        time.sleep(_QUIET_SECONDS)
        if sum(map(cpu_seconds, servers)) - before < _QUIET_SECONDS * _QUIET_SHARE:
            return


def seconds(function, *arguments, **options):
    began = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - began


def median_ms(function, *arguments, rounds=7, **options):
    return statistics.median(seconds(function, *arguments, **options) for _ in range(rounds)) * 1000
