"""Half a million messages while users teach and write, with lessons and history at their limits."""

import itertools

from report import Figure, figure
from speed.load import encode, play
from speed.mail import USERS, varied
from speed.usage import private_megabytes

TITLE = "Soak"

_MESSAGES = 500_000
_STORED_LESSONS = 2000
_HISTORY_MB = 100
# In each round, so many messages pass, of which a user sends one, and somebody teaches one.
_ROUND = 50
_STAGES = 5
_SAMPLES_A_STAGE = 10
_SLACK = 1.15


def measure(bench):
    bench.dismiss()
    lessons, stored = varied(bench.lessons, seed=4), bench.scaled(_STORED_LESSONS)
    rounds_a_sample = bench.scaled(_MESSAGES) // (_STAGES * _SAMPLES_A_STAGE * _ROUND)
    passed, peaks, teachers = 0, {}, itertools.cycle([None, *USERS])
    with bench.daemon(max_lessons=stored, history_mb=bench.scaled(_HISTORY_MB)) as daemon:
        daemon.learn_all(itertools.islice(lessons, stored))
        daemon.run("allow", "example.net"), daemon.run("block", "example.com", "--for", USERS[0])
        messages = [raw for contest in bench.contests for raw in contest.mail.messages]
        incoming = itertools.cycle(encode(daemon, messages))
        outgoing = itertools.cycle(encode(daemon, messages[::5], login=USERS[0]))
        for _ in range(_STAGES):
            samples = []
            for _ in range(_SAMPLES_A_STAGE):
                for lesson in itertools.islice(lessons, rounds_a_sample):
                    scripts = [*itertools.islice(incoming, _ROUND - 1), next(outgoing)]
                    passed += len(play(daemon, scripts))
                    daemon.learn(*lesson, user=next(teachers))
                samples.append(_sample(daemon))
            peaks[f"{passed:,}"] = {
                name: max(each[name] for each in samples) for name in samples[0]
            }
        counted = daemon.metric("deciban_messages_total")
        failures = daemon.metric("deciban_errors_total") + daemon.metric("deciban_restarts_total")
        dropped = daemon.metric("deciban_history_dropped_total")
    # The first stage fills caches and free lists; the second is the mark for the last.
    _, mark, *_, last = peaks
    for column, values in peaks.items():
        for name, value in values.items():
            most = peaks[mark][name] * _SLACK if column == last else None
            yield figure(name, column, value, "{:,.0f}", most=most)
    yield Figure("Messages counted", last, f"{counted:,.0f}", f"{passed:,}", counted == passed)
    yield figure("Errors and restarts", last, failures, "{:.0f}", most=0)
    yield figure("Messages that the history missed", last, dropped, "{:.0f}", most=0)


def _sample(daemon):
    status = daemon.status()
    return {
        "Private memory, MB": private_megabytes(daemon),
        "Open descriptors": sum(process.num_fds() for process in daemon.processes()),
        "Database, MB": status["database_bytes"] / 1e6,
        "History, MB": status["history_bytes"] / 1e6,
    }
