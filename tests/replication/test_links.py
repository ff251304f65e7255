"""Replication over a slow link, on a small Redis, and with nothing to do."""

import base64
import random
import time

from support.daemon import wait_for
from support.group import SECRET, STREAM, Link, await_counts, await_peers, events_in
from support.letters import lessons, letter


def bulky(count, size):
    """Lessons whose stored copies take about `size` bytes each."""
    noise = random.Random(0).randbytes
    return [
        ("ham", letter("ham", n, base64.encodebytes(noise(size)).decode())) for n in range(count)
    ]


def test_a_new_host_catches_up_on_two_megabits_a_second(server, join):
    first = join()
    first.learn_all(bulky(200, 8000))
    wait_for(lambda: len(events_in(server)) == 200)
    with Link(server, 2e6) as link:
        far = join(redis=link.url)
        await_counts([far], 0, 200)
        assert far.metric("deciban_errors_total", kind="replication") == 0
        assert link.bytes["received"] < 1.5 * 200 * 8000

        link.bytes["received"] = 0
        far.stop()
        far.start()
        wait_for(lambda: far.status()["replication"]["lag_seconds"] == 0)
        assert link.bytes["received"] < 100_000


def test_a_host_publishes_a_large_import_over_a_slow_link(server, join):
    near = join()
    with Link(server, 2e6) as link:
        far = join(redis=link.url)
        link.cut()
        far.learn_all(bulky(40, 30_000))
        link.mend()
        await_counts([near], 0, 40)
        assert link.bytes["sent"] < 1.5 * 40 * 30_000


def test_an_idle_host_takes_little_from_redis(server, pair, join):
    with Link(server) as link:
        hosts = await_peers([*pair, join(redis=link.url)])
        hosts[0].learn_all(bulky(3, 30_000))
        await_counts(hosts, 0, 3)
        time.sleep(1.5)
        before, began = link.bytes["received"], time.monotonic()
        time.sleep(4)
        a_day = (link.bytes["received"] - before) * 86_400 / (time.monotonic() - began)
        assert 0 < a_day < 100e6


def test_a_host_that_was_away_is_sent_only_what_it_missed(server, hosts):
    hosts[0].learn_all(lessons(300))
    await_counts(hosts, 300, 300)
    hosts[2].stop()
    hosts[0].learn_all(lessons(50, start=300))
    await_counts(hosts[:2], 350, 350)
    server.client.xtrim(STREAM, 0, approximate=False)
    hosts[2].start()
    await_counts(hosts, 350, 350)
    assert 100 <= len(events_in(server)) <= 200


def test_a_redis_at_maxmemory_recovers_by_itself(server, pair, join):
    server.client.config_set("maxmemory", server.client.info()["used_memory"] + 1_500_000)
    pair[0].learn_all(bulky(400, 8000))
    await_counts(pair, 0, 400)
    await_counts([join()], 0, 400)
    pair[1].learn("spam", SECRET)
    await_counts(pair, 1, 400)
    assert server.client.info("errorstats")["errorstat_OOM"]["count"]


def test_no_error_quotes_the_command_that_failed(server, join):
    host = join()
    wait_for(lambda: host.status()["replication"]["connected"])
    server.client.execute_command("ACL SETUSER default -xadd")
    host.learn("ham", SECRET)
    assert "xadd" in wait_for(lambda: host.status()["replication"]["error"])
    said = host.log() + host.run("status").stdout
    assert "\\x" not in said and "MAXLEN" not in said
