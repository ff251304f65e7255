"""A very large message, and very many idle sessions."""

import re
import resource
from contextlib import ExitStack
from pathlib import Path

from deciban.client.mta import Mta, greeting_steps
from report import figure, ratio
from speed.bench import scored
from speed.load import encode, play, race
from support.mail import TOP, WORDS, attachment, html, multipart, part

TITLE = "Large messages and idle sessions"

_BYTES = 25_000_000
_REPEATS = 10
_IDLE_SESSIONS = 1000


def measure(bench):
    yield from _large(bench, bench.contests[-1])
    for contest in bench.contests:
        yield from _idle(bench, contest)


def _large(bench, contest):
    line = f"{WORDS} and {WORDS}\n"
    paragraph = f'<p style="margin:0">{line}{line}</p>\n'
    kinds = {
        "attachment": multipart(part(WORDS), attachment(_BYTES * 57 // 77)),
        "plain text": part(line * (_BYTES // len(line))),
        "HTML": html(paragraph * (_BYTES // len(paragraph))),
    }
    for kind, body in kinds.items():
        # A new worker each time: one that has read large mail has the memory at hand.
        with bench.daemon(workers=1) as daemon:
            daemon.learn_all(contest.mail.lessons[::10])
            small = [raw for raw in contest.mail.warm_up if len(raw) < 20_000]
            play(daemon, encode(daemon, small))
            [worker] = daemon.processes("worker")
            Path(f"/proc/{worker.pid}/clear_refs").write_text("5")
            before = _peak_megabytes(worker)
            play(daemon, encode(daemon, [TOP + body]))
            grown = _peak_megabytes(worker) - before
            own, floor = race(
                {"deciban": daemon, "floor": bench.floor}, [TOP + body] * _REPEATS, [], turn=1
            ).values()
            assert scored(daemon) == len(small) + 1 + _REPEATS
        yield figure(f"25 MB of {kind}: worker's peak memory, MB", "25 MB", grown, "{:.1f}", most=5)
        yield ratio(f"25 MB of {kind}: CPU over the floor's", "25 MB", own.cpu / floor.cpu, most=2)


def _peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def _idle(bench, contest):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with bench.daemon() as crowded, ExitStack() as sessions:
        contest.set_up_site(crowded)
        for _ in range(_IDLE_SESSIONS):
            sessions.enter_context(Mta(crowded.address)).present(greeting_steps())
        servers = {"alone": contest.deciban, "crowded": crowded}
        alone, among = race(servers, contest.mail.messages, contest.mail.warm_up).values()
    label, name = f"With {_IDLE_SESSIONS:,} idle sessions, over none", contest.name
    yield ratio(f"{label}: CPU a message", name, among.cpu / alone.cpu, most=1.25)
    yield ratio(f"{label}: median latency", name, among.median / alone.median, most=1.25)
