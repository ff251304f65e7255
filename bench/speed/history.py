"""The history with a thousand messages and with a million, and the commands that use it."""

import itertools
import random
import signal
import time

from msgspec.structs import replace

from deciban.config_file import settings_from
from deciban.core.delivery import Delivery
from deciban.core.judgement import Judgement, Terms
from deciban.core.message.intake import take
from deciban.core.model.registry import MODELS
from deciban.history.history import History
from deciban.history.queue import Queue
from deciban.history.records import Received, received
from deciban.monitoring.counters import Counters
from report import figure, ratio
from speed.load import encode, play, race
from speed.mail import envelope_for
from speed.usage import median_ms, settle

TITLE = "History and commands"

_SIZES = (1000, 1_000_000)
# The default holds under a million, as the newest quarter keep their tokens.
_HISTORY_MB = 2500
_SENDERS = 50_000
_RECORDS_A_STEP = 500


def measure(bench):
    contest = bench.contests[0]
    records = [_record(raw) for raw in contest.mail.messages[::5]]
    for size in map(bench.scaled, _SIZES):
        column, daemon = f"{size:,} messages", bench.daemon(history_mb=_HISTORY_MB)
        settings = settings_from(daemon.settings)
        _fill(settings, records, size)
        with daemon:
            daemon.learn_all(contest.mail.lessons[::5])
            settle(daemon)
            megabytes = daemon.status()["history_bytes"] / 1e6
            yield figure("File, MB", column, megabytes, "{:,.0f}", most=settings.history_mb)
            yield from _searches(daemon, column, size)
            yield from _commands(daemon, column, size, contest.mail.unseen)
    yield _with_the_trainer_stopped(bench, contest)


def _record(raw):
    intake, model = take(raw), MODELS["corrected"]
    delivery = Delivery(intake.message(), envelope_for(raw))
    judgement = Judgement(Terms(), "ham", "accept", 20, model.features(delivery))
    return received("", intake.identity(), delivery, judgement, model, False)


def _fill(settings, records, size):
    """As the trainer does, but without scoring each message, which would take ten minutes."""
    settings.state.mkdir(0o700)
    queue, dice = Queue(0), random.Random(0)
    history = History(settings, queue, Counters(0).trainer)
    for number, record in zip(range(size), itertools.cycle(records)):
        author = f"news@sender{number % _SENDERS}.example"
        headers = record.judged.headers | {"from": author, "message-id": f"<{number}@example>"}
        judged = replace(
            record.judged,
            time=time.time(),
            queue_id=f"Q{number}",
            content=dice.randbytes(16),
            headers=headers,
        )
        assert queue.lanes[0].put(Received(judged, record.tokens))
        if number % _RECORDS_A_STEP == 0:
            history.catch_up()
    history.catch_up()


def _searches(daemon, column, size):
    assert daemon.must("HISTORY", **{"from": "sender0.example"})["messages"][-1]["id"] == "Q0"
    for label, options, most in (
        ("a rare sender", {"from": "news@sender0.example"}, 100),
        ("a recipient", {"to": "user7@example.org"}, 100),
        ("the site's whole domain", {"to": "example.org"}, 100),
        ("both, with no match", {"from": "nobody.example", "to": "example.org"}, 100),
        ("a subject, with no match", {"subject": "no such subject"}, None),
    ):
        wait = median_ms(daemon.must, "HISTORY", rounds=3, **options)
        yield figure(f"HISTORY by {label}, ms", column, wait, "{:,.1f}", most=most)


def _commands(daemon, column, size, unseen):
    lessons, rules = iter(unseen), (f"sender{number}.example" for number in itertools.count())
    for label, function in {
        "LEARN": lambda: daemon.learn(*next(lessons)),
        "`deciban history --to`": lambda: daemon.run("history", "--to", "user7@example.org"),
        "`deciban explain --id`": lambda: daemon.run("explain", "--id", f"Q{size - 1}"),
        "`deciban explain` of a file": lambda: daemon.run("explain", input=unseen[-1][1]),
        "`deciban allow`": lambda: daemon.run("allow", next(rules)),
    }.items():
        yield figure(f"{label}, ms", column, median_ms(function), "{:,.1f}")


def _with_the_trainer_stopped(bench, contest):
    with bench.daemon() as stopped, bench.daemon() as running:
        for daemon in (stopped, running):
            daemon.learn_all(contest.mail.lessons[::5])
        [trainer] = stopped.processes("trainer")
        trainer.send_signal(signal.SIGSTOP)
        # Fills the queue, so that the race also sees records dropped.
        play(stopped, encode(stopped, contest.mail.messages))
        servers = {"stopped": stopped, "running": running}
        without, usual = race(servers, contest.mail.messages, contest.mail.warm_up).values()
    label = "Milter's median latency, trainer stopped over running"
    return ratio(label, "1,000 messages", without.median / usual.median, most=1.1)
