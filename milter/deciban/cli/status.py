"""Says on one screen whether deciban is working, and what is missing.

examples:
  deciban status
  deciban status --json | jq .lessons
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from deciban.cli.common import add_client_options, lesson_counts, plain, show
from deciban.client.control import Control


def configure(parser: ArgumentParser) -> None:
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    with Control(arguments.control) as control:
        status = control.ask(b"STATUS\n")
    show(arguments, status, "\n".join(f"{name:13}{plain(text)}" for name, text in _lines(status)))
    return 0


def _lines(status: dict[str, Any]) -> Iterator[tuple[str, str]]:
    uptime = timedelta(seconds=round(status["uptime_seconds"]))
    yield "daemon", f"up {uptime}, {status['workers']} workers on {status['milter']}"
    yield "lessons", lesson_counts(status["lessons"])
    wanted = status["lessons_wanted"]
    for label, count in status["lessons"].items():
        if count < wanted:
            yield "training", f"{count} of about {wanted} {label} lessons"
    yield "model", f"{status['model']}, rebuild {status['rebuild']}"
    yield "prior", f"{status['prior_db']:z.1f} dB ({status['prior']})"
    limits = ((name, status[f"{name}_db"]) for name in ("unsure", "spam", "quarantine", "reject"))
    yield (
        "thresholds",
        ", ".join(f"{name} {db}" + ("" if db == "off" else " dB") for name, db in limits),
    )
    yield "mail", _counts(status["messages"])
    yield "corrections", _counts(status["corrections"])
    yield "errors", _counts({kind: n for kind, n in status["errors"].items() if n}) or "none"
    yield (
        "storage",
        f"{status['database_bytes'] / 1e6:,.1f} MB, {status['disk_free_bytes'] / 1e9:,.1f} GB free",
    )
    age = f" or {status['max_lesson_days']:g} days" if status["max_lesson_days"] else ""
    yield (
        "expiry",
        f"past {status['max_lessons']:,} lessons{age}; {status['expired_lessons']:,} expired",
    )
    history = f"{status['history_days']:g} days, {status['history_bytes'] / 1e6:,.1f} MB"
    yield "history", history if status["history_days"] else "off"
    if group := status["replication"]:
        state = "halted" if group["halted"] else "connected" if group["connected"] else "cut off"
        yield (
            "replication",
            f"{state}, lag {group['lag_seconds']:.1f} s, {group['queued']:,} queued, "
            f"{group['peers']} other hosts",
        )
    yield from (("attention", warning) for warning in status["warnings"])


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
