import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from support.daemon import free_port, wait_for
from support.damage import damage_copy
from support.group import (
    SECRET,
    STREAM,
    assert_agree,
    await_counts,
    await_peers,
    events_in,
    in_stream,
)
from support.letters import UNSEEN, lessons, letter
from support.redis import RedisServer


def test_lessons_relabels_and_forgets_reach_every_host(hosts):
    for number, (label, raw) in enumerate(lessons(15)):
        assert hosts[number % 3].learn(label, raw)["queued"] is False
    await_counts(hosts, 15, 15)
    assert all(float(host.probe(UNSEEN[1])["X-Spam-Score"]) > 0 for host in hosts)
    assert hosts[1].learn("spam", letter("ham", 0))["result"] == "relabelled"
    hosts[2].must("FORGET", payload=letter("ham", 1))
    await_counts(hosts, 16, 13)
    assert_agree(hosts)
    assert "replication  connected, lag 0.0 s, 0 queued, 2 other" in hosts[0].run("status").stdout


def test_opposite_labels_at_the_same_moment(hosts):
    mail = [raw for _, raw in lessons(30)]

    def teach(host, label):
        return [host.learn(label, raw) for raw in mail]

    with ThreadPoolExecutor() as pool:
        list(pool.map(teach, hosts[:2], ["spam", "ham"]))
    assert_agree(hosts)
    assert sum(hosts[2].status()["lessons"].values()) == 60


def test_rollback_reset_and_restore_reach_every_host(hosts):
    hosts[0].learn_all(lessons(10))
    await_counts(hosts, 10, 10)
    hosts[1].learn_all((("spam", letter("ham", n)) for n in range(5, 15)), user="sales")
    await_counts(hosts, 20, 5)
    hosts[2].run("rollback", "--by", "sales")
    await_counts(hosts, 10, 10)
    backup = hosts[1].must("RESET", "yes")["backup"]
    wait_for(lambda: all(host.score(UNSEEN[0]) == 0 for host in hosts))
    hosts[0].run("restore", backup)
    await_counts(hosts, 10, 10)
    assert_agree(hosts)


def test_with_redis_down_lessons_are_queued_and_survive_a_crash(server, hosts):
    hosts[0].learn_all(lessons(10))
    await_counts(hosts, 10, 10)
    server.kill()
    wait_for(lambda: all(host.metric("deciban_replication_connected") == 0 for host in hosts))
    assert "queued" in hosts[0].run("learn", "ham", input=SECRET).stdout
    hosts[1].learn_all(lessons(5, start=10))
    hosts[2].must("FORGET", payload=letter("ham", 0))
    assert hosts[0].metric("deciban_replication_queued") == 1
    assert hosts[0].metric("deciban_replication_lag_seconds") > 0
    assert all(host.probe(SECRET) for host in hosts)
    hosts[1].kill()
    hosts[1].start()
    server.start()
    await_counts(hosts, 15, 15)
    assert_agree(hosts)


def test_a_full_redis_is_one_error_and_loses_nothing(server, hosts):
    server.client.config_set("maxmemory", 1)
    hosts[0].learn_all(lessons(5))
    wait_for(lambda: hosts[0].status()["replication"]["lag_seconds"] > 2)
    assert "maxmemory" in hosts[0].run("status").stdout
    assert hosts[0].metric("deciban_errors_total", kind="replication") == 1
    server.client.config_set("maxmemory", 0)
    await_counts(hosts, 5, 5)


def test_a_redis_that_hangs_delays_nothing(server, hosts):
    server.process.send_signal(signal.SIGSTOP)
    hosts[0].learn_all(lessons(5))
    assert hosts[0].probe(SECRET)
    wait_for(lambda: not hosts[0].status()["replication"]["connected"])
    server.process.send_signal(signal.SIGCONT)
    await_counts(hosts, 5, 5)


def test_a_host_killed_mid_stream_and_a_new_one_catch_up_past_a_short_stream(start, server):
    def join():
        return start(redis=server.url, redis_max_entries=100, workers=1)

    hosts = [join(), join()]
    with ThreadPoolExecutor() as pool:
        teaching = pool.submit(hosts[0].learn_all, lessons(600))
        wait_for(lambda: hosts[1].status()["lessons"]["ham"])
        hosts[1].kill()
        teaching.result()
    hosts[0].must("FORGET", payload=letter("ham", 0))
    hosts[1].start()
    hosts.append(join())
    await_counts(hosts, 600, 599)
    assert_agree(hosts)
    assert server.client.xlen(STREAM) <= 100


def test_trained_hosts_found_a_group_and_an_old_reset_wipes_nothing(start, server):
    first, second = start(), start()
    first.learn_all(lessons(20))
    second.learn("ham", SECRET)
    second.must("RESET", "yes")
    second.learn_all(lessons(5, start=20))
    for host in (first, second):
        host.stop()
        host.configure(redis=server.url)
        host.start()
    hosts = [first, second, start(redis=server.url)]
    await_counts(hosts, 25, 25)
    assert_agree(hosts)


def test_forgotten_text_leaves_redis_and_an_absent_host_does_not_bring_it_back(server, hosts):
    hosts[0].learn("ham", SECRET)
    await_counts(hosts, 0, 1)
    assert in_stream(server)
    hosts[2].kill()
    hosts[1].must("FORGET", payload=SECRET)
    wait_for(lambda: not in_stream(server))
    hosts[2].start()
    await_counts(hosts, 0, 0)
    assert_agree(hosts)
    wait_for(lambda: not in_stream(server))


@pytest.mark.parametrize("version", ["3", "2", "1"])
def test_an_unreadable_entry_halts_replication_but_not_scoring(server, hosts, version):
    entry = server.client.xadd(STREAM, {"format": version, "event": "?", "copy": ""})
    wait_for(lambda: all(host.metric("deciban_replication_halted") for host in hosts))
    hosts[0].learn_all(lessons(3))
    wait_for(lambda: len(events_in(server)) == 7)
    assert f"halted: entry {entry.decode()}" in hosts[1].run("status").stdout
    assert hosts[1].status()["lessons"] == {"spam": 0, "ham": 0}
    assert hosts[1].metric("deciban_errors_total", kind="replication") == 1
    assert all(host.probe(SECRET) for host in hosts)
    server.client.xdel(STREAM, entry)
    await_counts(hosts, 3, 3)
    wait_for(lambda: hosts[1].metric("deciban_replication_halted") == 0)


def test_a_sentinel_failover_that_loses_entries_loses_no_lesson(start, tmp_path):
    with ExitStack() as stack:
        master = stack.enter_context(RedisServer(tmp_path))
        replica = stack.enter_context(RedisServer(tmp_path, f"replicaof 127.0.0.1 {master.port}"))
        wait_for(lambda: replica.client.info()["master_link_status"] == "up")
        watch = (
            f"sentinel monitor mail 127.0.0.1 {master.port} 1",
            "sentinel down-after-milliseconds mail 1500",
            "sentinel failover-timeout mail 3000",
        )
        sentinel = stack.enter_context(RedisServer(tmp_path, *watch, sentinel=True))
        wait_for(lambda: sentinel.client.sentinel_slaves("mail"))
        url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}/mail"
        hosts = [start(redis=url, workers=1) for _ in range(3)]
        hosts[0].learn_all(lessons(10))
        await_counts(hosts, 10, 10)

        # These lessons reach only the master, and the last host is away.
        hosts[2].kill()
        replica.client.config_set("masterauth", "wrong")
        master.client.client_kill_filter(_type="replica")
        hosts[1].learn_all(lessons(10, start=10))
        await_counts(hosts[:2], 20, 20)
        assert replica.client.xlen(STREAM) < master.client.xlen(STREAM)
        master.kill()
        hosts[0].learn_all(lessons(10, start=20))
        hosts[2].start()
        await_counts(hosts, 30, 30)
        assert_agree(hosts)


def test_tls_and_a_password_from_a_file(start, tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext"
    subprocess.run(
        [*request.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    tls = (f"tls-port {port}", f"tls-cert-file {certificate}", f"tls-key-file {key}")
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfopen-sesame\r\n")
    with RedisServer(tmp_path, *tls, "tls-auth-clients no", password="open-sesame"):
        url = f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}"
        hosts = [start(redis=url, redis_password_file=str(tmp_path / "password")) for _ in range(2)]
        hosts[0].learn("ham", SECRET)
        await_counts(hosts, 0, 1)
        outsider = start(redis=url)
        assert "uthentication" in wait_for(lambda: outsider.status()["replication"]["error"])
        assert "open-sesame" not in hosts[0].log() + hosts[0].run("status", "--json").stdout


def test_a_damaged_copy_is_mended_from_another_host(server, pair):
    first, second = pair
    first.learn_all(lessons(5))
    digest = first.learn("ham", SECRET)["digest"]
    await_counts(pair, 5, 6)
    second.stop()
    damage_copy(second.state, digest)
    second.start().must("REBUILD")
    assert digest in second.log()
    wait_for(lambda: second.status()["damaged_lessons"] == 0)
    assert_agree(pair)


def test_a_copy_that_no_host_can_send_is_not_asked_for_again(server, join):
    first = join()
    first.learn_all(lessons(5))
    digest = first.learn("ham", SECRET)["digest"]
    first.stop()
    damage_copy(first.state, digest)
    server.client.flushall()
    hosts = await_peers([first.start(), join()])
    await_counts(hosts[1:], 5, 5)
    wait_for(lambda: not any(host.status()["replication"]["lag_seconds"] for host in hosts))
    length = server.client.xlen(STREAM)
    time.sleep(3)
    assert server.client.xlen(STREAM) == length and len(events_in(server)) == 10
    assert first.status()["damaged_lessons"] == 1


def test_hosts_that_never_rest_are_in_step_all_the_same(server, pair):
    done = threading.Event()

    def teach(host, start):
        count = 0
        while not done.wait(0.02):
            host.learn("ham", letter("ham", start + count))
            count += 1
        return count

    with ThreadPoolExecutor() as pool:
        teaching = [pool.submit(teach, host, 10**5 * n) for n, host in enumerate(pair)]
        time.sleep(3)
        reply = pair[0].ask("ROLLBACK", by="nobody")
        done.set()
    assert reply["ok"], reply
    await_counts(pair, 0, sum(each.result() for each in teaching))
