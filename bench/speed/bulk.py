"""Scoring and learning a Maildir from the command line, by the clock."""

import statistics

from report import figure, ratio
from speed.mail import files
from speed.usage import seconds

TITLE = "Maildirs"

_ROUNDS = 3
_SCORE_TARGETS = {"spamassassin": 1, "modern": 2}
_LEARN_TARGETS = {"modern": 1}


def measure(bench):
    for contest in bench.contests:
        name, maildir = contest.name, contest.mail.unseen_maildir
        daemon, bogofilter, _ = contest.deciban, contest.bogofilter, contest.rspamd
        paths = files(maildir)
        assert len(daemon.run("score", maildir).stdout.splitlines()) == len(paths)
        assert len(bogofilter.scores(paths)) == len(paths)
        rounds = [
            (seconds(daemon.run, "score", maildir), seconds(bogofilter.scores, paths))
            for _ in range(_ROUNDS)
        ]
        own, peer = map(statistics.median, zip(*rounds, strict=True))
        yield figure("Scored a second: deciban", name, len(paths) / own, "{:,.0f}")
        yield figure("Scored a second: bogofilter", name, len(paths) / peer, "{:,.0f}")
        yield ratio(
            "Scoring, deciban over bogofilter", name, peer / own, least=_SCORE_TARGETS[name]
        )

        rates = {
            server: len(contest.mail.lessons) / contest.training_seconds[server]
            for server in ("deciban", "rspamd", "bogofilter")
        }
        for server, rate in rates.items():
            yield figure(f"Learned a second: {server}", name, rate, "{:,.0f}")
        for server, least in (("rspamd", 5), ("bogofilter", _LEARN_TARGETS.get(name))):
            gain = rates["deciban"] / rates[server]
            yield ratio(f"Learning, deciban over {server}", name, gain, least=least)
