"""Runs deciban beside rspamd, bogofilter and a milter that does nothing; prints Markdown tables."""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from report import machine, table
from speed import (
    bulk,
    growth,
    history,
    lesson,
    limits,
    milter,
    postfix,
    soak,
    spamd,
    upgrade,
    workers,
)
from speed.bench import STREAMS, Bench

# In this order: `lesson` teaches the mail that the sections before it score as unseen.
SECTIONS = {
    "milter": milter,
    "workers": workers,
    "postfix": postfix,
    "spamd": spamd,
    "bulk": bulk,
    "limits": limits,
    "lesson": lesson,
    "history": history,
    "growth": growth,
    "upgrade": upgrade,
    "soak": soak,
}
_LONG = ("history", "growth", "upgrade", "soak")


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        metavar="SECTION",
        help=f"{', '.join(SECTIONS)} (default: all but the last {len(_LONG)})",
    )
    parser.add_argument("--quick", action="store_true", help="a tenth of the mail: rough figures")
    parser.add_argument("--stream", action="append", choices=STREAMS, help="default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    chosen = arguments.sections or set(SECTIONS) - set(_LONG)
    missed = False
    print(machine())
    with tempfile.TemporaryDirectory(prefix="deciban-bench-") as folder, ExitStack() as stack:
        share = 0.1 if arguments.quick else 1
        bench = Bench(Path(folder), stack, share, arguments.stream or STREAMS)
        for name in filter(chosen.__contains__, SECTIONS):
            began = time.monotonic()
            try:
                figures = list(SECTIONS[name].measure(bench))
            except pytest.skip.Exception as reason:
                print(f"{name}: not measured: {reason}", file=sys.stderr)
                missed = True
                continue
            print(f"\n### {SECTIONS[name].TITLE}\n\n{table(figures)}", flush=True)
            print(f"({name} took {time.monotonic() - began:.0f} s)", file=sys.stderr)
            missed |= any(figure.met is False for figure in figures)
    return int(missed)


sys.exit(main())
