"""Nothing around the daemon can hold mail up, or keep it from starting."""

import os
import socket
import subprocess
from contextlib import ExitStack

import pytest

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
