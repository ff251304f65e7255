"""Nothing around the daemon can hold mail up, or keep it from starting."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from deciban.addresses import host_and_port
from deciban.client.mta import Mta, greeting_steps, message_steps
from deciban.monitoring.log import RateLimitedLog
from support.daemon import wait_for
from support.letters import letter

SPAM = letter("spam", 999)


def socket_pair():
    return [end.detach() for end in socket.socketpair()]


@pytest.mark.parametrize("channel", [os.pipe, socket_pair, os.openpty])
def test_mail_flows_while_nobody_reads_the_log(start, channel):
    daemon, (reader, writer) = start(False), channel()
    (daemon.folder / "log").touch()
    command = [*daemon.command, "serve", "--config", daemon.config]
    daemon.process = subprocess.Popen(command, stderr=writer, start_new_session=True)
    with ExitStack() as stack:
        stack.callback(os.close, reader)
        stack.callback(os.close, writer)
        wait_for(daemon.answers)
        mta = stack.enter_context(Mta(daemon.address, timeout=10))
        mta.present(greeting_steps())
        assert all(mta.present(message_steps(SPAM, "Q" * 500)).added for _ in range(400))
        daemon.learn("spam", SPAM)
        assert "log lines were dropped" in daemon.run("status").stdout
        assert daemon.metric("deciban_errors_total", kind="log") > 0
        assert os.get_blocking(writer)

        def loss_is_logged():
            lines = os.read(reader, 1 << 20)
            mta.present(message_steps(SPAM))
            return b"lines of this log could not be written" in lines

        wait_for(loss_is_logged)


def test_a_flood_of_log_lines_is_cut_short_and_counted(capfd, monkeypatch):
    limited = RateLimitedLog(lines=3, seconds=60)
    for now in [1000] * 50 + [1061]:
        monkeypatch.setattr("time.monotonic", lambda now=now: now)
        limited("refused")
    last = "refused (47 such lines were left out before this one)"
    assert capfd.readouterr().err.splitlines() == ["refused"] * 3 + [last]


def test_a_probe_does_not_hide_that_all_mail_is_skipped(daemon):
    def warned():
        return "all mail so far was skipped" in daemon.run("status").stdout

    daemon.run("probe", input=SPAM)
    assert not warned()
    with Mta(daemon.address) as mta:
        mta.present([*greeting_steps("127.0.0.1"), *message_steps(SPAM, "Q1")])
    assert warned()
    daemon.probe(SPAM, "Q2")
    assert not warned()


def test_idle_clients_of_the_metrics_hold_little_and_lock_nobody_out(daemon):
    (trainer,) = daemon.processes("trainer")
    descriptors, threads = trainer.num_fds(), trainer.num_threads()
    with ExitStack() as stack:
        for _ in range(300):
            idle = socket.create_connection(host_and_port(daemon.settings["metrics"]))
            stack.enter_context(idle).sendall(b"GET /metr")
        daemon.learn("spam", SPAM)
        assert daemon.metric("deciban_stored_lessons") == 1
        wait_for(lambda: trainer.num_fds() < descriptors + 40, seconds=5)
        wait_for(lambda: trainer.num_threads() < threads + 40, seconds=5)
    assert "Traceback" not in daemon.log()


def test_the_score_histogram_is_whole_when_openmetrics_is_asked_for(daemon):
    daemon.probe(SPAM)
    with closing(HTTPConnection(daemon.settings["metrics"])) as web:
        web.request("GET", "/metrics", headers={"Accept": "application/openmetrics-text"})
        page = web.getresponse().read().decode()
    assert "deciban_score_decibels_count 1.0" in page and "deciban_score_decibels_sum" in page


SLOW_WORKERS = """
import sys, time
from deciban.cli.main import main
from deciban.daemon import supervisor
run = supervisor.run_worker
supervisor.run_worker = lambda *arguments: ({first}, run(*arguments))
sys.exit(main())
"""


def start_with_workers_that_first(start, tmp_path, first):
    manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    manager.bind(f"\0{tmp_path}")
    command = [sys.executable, "-c", SLOW_WORKERS.format(first=first)]
    daemon = start(False, command=command, environment={"NOTIFY_SOCKET": f"@{tmp_path}"})
    daemon.spawn()
    return daemon, manager


def test_readiness_waits_for_the_workers(start, tmp_path):
    first = "time.sleep(1), print('starting', flush=True)"
    daemon, manager = start_with_workers_that_first(start, tmp_path, first)
    with manager:
        manager.settimeout(60)
        assert manager.recv(99) == b"READY=1"
    assert daemon.log().count("starting") == 2


def test_workers_that_cannot_start_fail_the_start(start, tmp_path):
    daemon, manager = start_with_workers_that_first(start, tmp_path, "sys.exit(3)")
    with manager, pytest.raises(BlockingIOError):
        assert daemon.process.wait(30) == 1
        manager.recv(99, socket.MSG_DONTWAIT)
    assert "a worker could not start (status 3)" in daemon.log()


def test_a_client_whose_name_is_not_utf8_cannot_flood_the_log(daemon):
    for _ in range(50):
        with Mta(daemon.address) as mta:
            client = (b"C", b"\xff\0" + b"4\0\x19" + b"192.0.2.1\0")
            assert mta.present([client, (b"H", b"\xff\0"), *message_steps(SPAM)]).added
    assert daemon.log().count("UnicodeDecodeError") <= 20 and "Traceback" not in daemon.log()


def test_the_milter_listens_on_ipv6(start):
    try:
        with socket.create_server(("::1", 0), family=socket.AF_INET6) as trial:
            port = trial.getsockname()[1]
    except OSError:
        pytest.skip("this machine has no IPv6 on its loopback device")
    assert start(milter=f"inet:[::1]:{port}").probe(SPAM)
