"""Messages a second through a real Postfix, which has no way out and discards what it accepts."""

import re
import statistics
from collections import Counter, defaultdict
from functools import partial

from peers import Rspamd
from report import figure
from speed.bench import scored
from speed.load import in_parallel
from speed.usage import seconds
from support.daemon import wait_for
from support.mailserver import RECIPIENT, SENDER
from support.postfix import Postfix
from support.sandbox import Sandbox

TITLE = "Through Postfix"

_CLIENTS = 4
_ROUNDS = 3
_MESSAGES = 1000
_ALONE = 15


def measure(bench):
    Rspamd.fetch()
    for contest in bench.contests:
        with Sandbox("postfix") as sandbox, sandbox.network():
            yield from _measure(bench, contest, sandbox)


def _measure(bench, contest, sandbox):
    messages = contest.mail.messages
    messages = messages[:: max(len(messages) // _MESSAGES, 1)]
    messages = [re.sub(rb"\r?\n", b"\r\n", raw) for raw in messages]
    postfix = Postfix(sandbox, local_transport="discard:", milter_default_action="tempfail")
    with bench.daemon(tcp=True) as daemon, Rspamd(tcp=True) as rspamd:
        contest.set_up_site(daemon)
        contest.train_rspamd(rspamd)
        milters = {
            "no milter": "",
            "deciban": daemon.milter,
            "rspamd": "inet:{}:{}".format(*rspamd.address),
        }
        spent, waits = Counter(), defaultdict(list)
        for turn in range(_ROUNDS):
            batch = messages[turn::_ROUNDS]
            for name, milter in milters.items():
                postfix.restart(smtpd_milters=milter)
                send = partial(_send, postfix)
                in_parallel(send, [[b"Subject: warming up\r\n\r\nHello.\r\n"] * 5] * _CLIENTS)
                spent[name] += in_parallel(send, [batch[n::_CLIENTS] for n in range(_CLIENTS)])
                wait_for(lambda: not postfix.queue())
                waits[name] += [seconds(send, [raw]) * 1000 for raw in batch[:_ALONE]]
        assert min(scored(daemon), rspamd.statistics()["scanned"]) >= len(messages)
    for name in milters:
        rate = len(messages) / spent[name]
        yield figure(f"Messages a second: {name}", contest.name, rate, "{:,.0f}")
    # Only a real MTA, which leaves Nagle's algorithm on, shows a stall on delayed ACKs.
    for name, times in waits.items():
        label = f"Median SMTP session with one client, ms: {name}"
        yield figure(label, contest.name, statistics.median(times), "{:.1f}")


def _send(postfix, messages):
    for raw in messages:
        with postfix.smtp() as session:
            session.sendmail(SENDER, [RECIPIENT], raw)
