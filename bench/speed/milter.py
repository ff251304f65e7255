"""CPU and latency through the milter socket, one connection a message."""

from report import figure, ratio
from speed.bench import scored
from speed.load import race

TITLE = "Milter"


def measure(bench):
    for contest in bench.contests:
        mail, name, daemon = contest.mail, contest.name, contest.deciban
        servers = {"deciban": daemon, "rspamd": contest.rspamd, "floor": bench.floor}
        results = race(servers, mail.messages, mail.warm_up)
        assert scored(daemon) == len(mail.messages + mail.warm_up)
        assert not daemon.metric("deciban_history_dropped_total")
        assert contest.rspamd.statistics()["actions"]["add header"], "rspamd found no spam"
        own, rspamd, _ = results.values()
        yield figure("CPU a message, ms: deciban", name, own.cpu)
        yield figure("of which its trainer, for the history", name, own.trainer)
        for server in ("rspamd", "floor"):
            yield figure(f"CPU a message, ms: {server}", name, results[server].cpu)
        yield ratio("CPU, rspamd over deciban", name, rspamd.cpu / own.cpu, least=3)
        for server, result in results.items():
            yield figure(f"99th-percentile latency, ms: {server}", name, result.p99)
        yield ratio("99th percentile, rspamd over deciban", name, rspamd.p99 / own.p99, least=3)
