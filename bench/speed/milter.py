"""CPU and latency through the milter socket, one connection a message."""

from report import figure, ratio
from speed.bench import scored
from speed.load import race

TITLE = "Milter"


def measure(bench):
    for contest in bench.contests:
        mail, name = contest.mail, contest.name
        with bench.daemon(tcp=True) as on_tcp:
            contest.train_deciban(on_tcp)
            servers = {
                "deciban": contest.deciban,
                "rspamd": contest.rspamd,
                "floor": bench.floor,
                "deciban on TCP": on_tcp,
            }
            results = race(servers, mail.messages, mail.warm_up)
            assert scored(contest.deciban) == scored(on_tcp) == len(mail.messages + mail.warm_up)
        assert contest.rspamd.statistics()["actions"]["add header"], "rspamd found no spam"
        own, rspamd, floor, tcp = results.values()
        for server in ("deciban", "rspamd", "floor"):
            yield figure(f"CPU a message, ms: {server}", name, results[server].cpu)
        yield ratio("CPU, rspamd over deciban", name, rspamd.cpu / own.cpu, least=5)
        yield ratio("CPU, deciban over the floor", name, own.cpu / floor.cpu)
        for server in ("deciban", "rspamd", "floor"):
            yield figure(f"99th-percentile latency, ms: {server}", name, results[server].p99)
        yield ratio("99th percentile, rspamd over deciban", name, rspamd.p99 / own.p99, least=5)
        yield ratio("CPU, TCP over Unix socket", name, tcp.cpu / own.cpu, most=1.2)
        yield ratio("Median latency, TCP over Unix socket", name, tcp.median / own.median, most=1.2)
