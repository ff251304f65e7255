"""Half a million messages while lessons arrive, with the store at its limit."""

import itertools

from report import Figure, figure
from speed.load import encode, play
from speed.mail import varied
from speed.usage import pss_megabytes

TITLE = "Soak"

_MESSAGES = 500_000
_STORED_LESSONS = 2000
_MESSAGES_A_LESSON = 25
_STAGES = 5
_SAMPLES_A_STAGE = 10
_SLACK = 1.15


def measure(bench):
    bench.dismiss()
    lessons, stored = varied(bench.lessons, seed=4), bench.scaled(_STORED_LESSONS)
    lessons_a_sample = bench.scaled(_MESSAGES) // (_STAGES * _SAMPLES_A_STAGE * _MESSAGES_A_LESSON)
    sent, peaks = 0, {}
    with bench.daemon(max_lessons=stored) as daemon:
        daemon.learn_all(itertools.islice(lessons, stored))
        messages = [raw for contest in bench.contests for raw in contest.mail.messages]
        scripts = itertools.cycle(encode(daemon, messages))
        for _ in range(_STAGES):
            samples = []
            for _ in range(_SAMPLES_A_STAGE):
                for lesson in itertools.islice(lessons, lessons_a_sample):
                    sent += len(play(daemon, itertools.islice(scripts, _MESSAGES_A_LESSON)))
                    daemon.learn(*lesson)
                samples.append(_sample(daemon))
            peaks[f"{sent:,}"] = {name: max(each[name] for each in samples) for name in samples[0]}
        counted = daemon.metric("deciban_messages_total")
        failures = daemon.metric("deciban_errors_total") + daemon.metric("deciban_restarts_total")
    # The first stage fills caches and free lists; the second is the mark for the last.
    _, mark, *_, last = peaks
    for column, values in peaks.items():
        for name, value in values.items():
            most = peaks[mark][name] * _SLACK if column == last else None
            yield figure(name, column, value, "{:,.0f}", most=most)
    yield Figure("`deciban_messages_total`", last, f"{counted:,.0f}", f"{sent:,}", counted == sent)
    yield figure("Errors and restarts", last, failures, "{:.0f}", most=0)


def _sample(daemon):
    return {
        "Memory (PSS), MB": pss_megabytes(daemon),
        "of which not mapped files, MB": pss_megabytes(daemon, "Pss_Anon"),
        "Open descriptors": sum(process.num_fds() for process in daemon.processes()),
        "Database, MB": daemon.status()["database_bytes"] / 1e6,
    }
