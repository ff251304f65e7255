"""One lesson at a time, the commands that Dovecot runs, and mail during an import."""

import itertools
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from report import figure, ratio
from speed.load import encode, p99, play
from speed.mail import LABELS, varied, write_maildir
from speed.usage import seconds, settle, written_bytes

TITLE = "Single lessons"

# Enough that the whole table is written anew among them.
_LESSONS = 2000
_COMMANDS = 30
_IMPORTED = 2000
_ROUNDS = 3


def measure(bench):
    for contest in bench.contests:
        yield from _during_an_import(bench, contest)
        yield from _one_at_a_time(bench, contest)
        yield from _commands(contest)


def _during_an_import(bench, contest):
    daemon, quiet, busy = contest.deciban, [], []
    scripts = encode(daemon, contest.mail.messages)
    lessons = varied(contest.mail.lessons, seed=1)
    for turn in range(_ROUNDS):
        batch = scripts[turn::_ROUNDS]
        label = LABELS[turn % 2]
        imported = (raw for each, raw in lessons if each == label)
        maildir = write_maildir(
            bench.new_folder(), itertools.islice(imported, bench.scaled(_IMPORTED))
        )
        settle(daemon)
        quiet += play(daemon, batch)
        with ThreadPoolExecutor() as pool:
            running = pool.submit(daemon.run, "learn", label, maildir)
            for runs in itertools.takewhile(
                lambda _, r=running: not r.done(), itertools.cycle(batch)
            ):
                busy += play(daemon, [runs])
            running.result()
    growth = p99(busy) / p99(quiet)
    yield ratio(
        "Milter's 99th percentile, during an import over idle", contest.name, growth, most=3
    )


def _one_at_a_time(bench, contest):
    daemon, rspamd, name = contest.deciban, contest.rspamd, contest.name
    lessons = contest.mail.unseen[:: max(len(contest.mail.unseen) // bench.scaled(_LESSONS), 1)]
    settle(daemon)
    written = -written_bytes(daemon)
    rounds = [(seconds(daemon.learn, *each), seconds(rspamd.learn, *each)) for each in lessons]
    settle(daemon)
    written += written_bytes(daemon)
    own, peer = (statistics.median(each) * 1000 for each in zip(*rounds, strict=True))
    yield figure("Median LEARN, ms: deciban, synced", name, own)
    yield figure("Median LEARN, ms: rspamd, not synced", name, peer)
    yield ratio("LEARN, deciban over rspamd", name, own / peer, most=5)
    kilobytes = written / len(lessons) / 1000
    yield figure("Written to disk a lesson, KB", name, kilobytes, "{:,.0f}", most=64)


def _commands(contest):
    daemon = contest.deciban
    bare = [sys.executable, "-c", "pass"]
    rounds = [
        (
            seconds(subprocess.run, bare, input=b"", capture_output=True),
            seconds(daemon.run, "score", input=raw),
            seconds(daemon.run, "learn", label, input=raw),
        )
        for label, raw in itertools.islice(varied(contest.mail.unseen[::20], seed=2), _COMMANDS)
    ]
    python, score, learn = map(statistics.median, zip(*rounds, strict=True))
    yield figure("`python -c pass`, ms", contest.name, python * 1000, "{:.1f}")
    yield ratio("`deciban score` of one message, over that", contest.name, score / python, most=4)
    yield ratio("`deciban learn` of one message, over that", contest.name, learn / python, most=4)
