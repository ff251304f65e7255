"""Scoring and learning a Maildir from the command line, by the clock."""

import statistics

from peers import Bogofilter, Rspamd
from report import figure, ratio
from speed.mail import files
from speed.usage import seconds

TITLE = "Maildirs"

_ROUNDS = 3
_SCORE_TARGETS = {"spamassassin": 1, "modern": 2, "signup": 2}
_LEARN_TARGETS = {"modern": 1}


def measure(bench):
    for contest in bench.contests:
        name, maildir = contest.name, contest.mail.unseen_maildir
        daemon, bogofilter = contest.deciban, contest.bogofilter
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

        rounds = [_training_seconds(bench, contest) for _ in range(_ROUNDS)]
        rates = {
            server: len(contest.mail.lessons) / statistics.median(each[server] for each in rounds)
            for server in rounds[0]
        }
        for server, rate in rates.items():
            yield figure(f"Learned a second: {server}", name, rate, "{:,.0f}")
        for server, least in (("rspamd", None), ("bogofilter", _LEARN_TARGETS.get(name))):
            gain = rates["deciban"] / rates[server]
            yield ratio(f"Learning, deciban over {server}", name, gain, least=least)


def _training_seconds(bench, contest):
    with bench.daemon() as daemon, Rspamd() as rspamd:
        return {
            "deciban": contest.train_deciban(daemon),
            "rspamd": contest.train_rspamd(rspamd),
            "bogofilter": contest.train_bogofilter(Bogofilter(bench.new_folder())),
        }
