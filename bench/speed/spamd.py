"""The ways in besides the milter: spamd beside SpamAssassin's own, and `deciban filter`."""

import resource
import subprocess

import psutil

from report import figure, ratio
from speed.usage import cpu_seconds
from support import spamd
from support.daemon import DECIBAN
from support.sandbox import Sandbox, wait_for

TITLE = "spamd and filter"

_SOCKET = "/run/spamd.sock"
_LARGE = b"Subject: large\n\n" + b"some words of a long report, on line after line\n" * 220_000


class SpamAssassin:
    """With its stock rules, no network tests, and no Bayes training to look up."""

    def __init__(self, sandbox):
        options = ("--local", "--nouser-config", "--username=nobody", "--syslog=stderr")
        sandbox.start("spamd", *options, f"--socketpath={_SOCKET}", log="/var/log/spamd")
        wait_for(
            lambda: "server successfully spawned" in sandbox.read("/var/log/spamd"),
            lambda: sandbox.read("/var/log/spamd"),
            seconds=120,
        )
        self.settings = {"spamd": f"unix:{sandbox.path(_SOCKET)}"}

    def processes(self):
        return [each for each in psutil.Process().children(True) if "spamd" in each.name()]


def _cpu_ms(server, verb, messages):
    before = cpu_seconds(server)
    for raw in messages:
        assert spamd.ask(server, verb, raw)[1]["Spam"]
    return (cpu_seconds(server) - before) * 1000 / len(messages)


def _filter_cpu_ms(daemon, messages):
    def spent():
        own = resource.getrusage(resource.RUSAGE_CHILDREN)
        return own.ru_utime + own.ru_stime + cpu_seconds(daemon)

    before = spent()
    for raw in messages:
        command = [DECIBAN, "filter", "--control", daemon.control]
        assert b"X-Spam-Score" in subprocess.check_output(command, input=raw)
    return (spent() - before) * 1000 / len(messages)


def measure(bench):
    with Sandbox("spamassassin", "spamc", "spamd") as sandbox:
        peer = SpamAssassin(sandbox)
        for contest in bench.contests:
            messages, name = contest.mail.messages, contest.name
            some = messages[:: len(messages) // 50 + 1]
            with bench.daemon(spamd=f"unix:{bench.new_folder()}.sock") as daemon:
                contest.train_deciban(daemon)
                _cpu_ms(daemon, "PROCESS", contest.mail.warm_up)
                for verb in ("CHECK", "PROCESS"):
                    yield figure(f"CPU, ms: {verb}", name, _cpu_ms(daemon, verb, messages))
                own, theirs = (_cpu_ms(server, "PROCESS", some) for server in (daemon, peer))
                yield figure("CPU, ms: PROCESS by SpamAssassin", name, theirs)
                yield ratio("SpamAssassin over deciban, on the same mail", name, theirs / own)
                yield figure("CPU, ms: filter", name, _filter_cpu_ms(daemon, some))
                large = [_LARGE] * 5
                yield figure("CPU, ms: PROCESS of 10 MB", name, _cpu_ms(daemon, "PROCESS", large))
                yield figure("CPU, ms: filter of 10 MB", name, _filter_cpu_ms(daemon, large))
