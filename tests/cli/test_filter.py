"""`deciban filter`, and the stamping of headers that it shares with spamd."""

import os
import subprocess

import pytest

from deciban.core.stamping import stamped, start_of_body
from support.daemon import DECIBAN, wait_for
from support.letters import letter

SPAM = letter("spam", 999) + b"X-Spam-Flag: NO \0\xff\r\n\n\nno line end"


def filtered(control, raw, *options):
    environment = os.environ | {"DECIBAN_CONTROL": control}
    command = [DECIBAN, "filter", *options]
    return subprocess.run(command, input=raw, capture_output=True, env=environment, check=True)


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (
            b"A: b\nx-own : 0\n\tmore\nX-Owner: c\n\nX-Own: d",
            b"X-Own: 1\nA: b\nX-Owner: c\n\nX-Own: d",
        ),
        (b"A: b\r\nX-Own: 0\r\n\r\nc", b"X-Own: 1\r\nA: b\r\n\r\nc"),
        (b"From a now\nA: b\n\nc", b"From a now\nX-Own: 1\nA: b\n\nc"),
        (b"From : a\n\nc", b"X-Own: 1\nFrom : a\n\nc"),
        (b"A: b\nbroken\nX-Own: 0\n\nc", b"X-Own: 1\nA: b\nbroken\n\nc"),
        (b"\nX-Own: body", b"X-Own: 1\n\nX-Own: body"),
        (b" no headers", b"X-Own: 1\n\n no headers"),
        (b"A: b", b"X-Own: 1\nA: b"),
        (b"", b"X-Own: 1\n"),
    ],
)
def test_stamping(raw, expected):
    end = start_of_body(raw) or len(raw)
    assert stamped(raw[:end], [("X-Own", "1")], ["X-Own"]) + raw[end:] == expected


def test_the_message_gets_the_milters_headers_and_a_place_in_the_history(trained):
    trained.reload(spam_db=3, reject_db=3)
    done = filtered(trained.control, b"X-Spam-Flag: NO\n" + SPAM, "--to", "ann@example.org")
    (found,) = wait_for(lambda: trained.must("HISTORY", to="ann@example.org")["messages"])
    assert (found["verdict"], found["action"]) == ("spam", "accept")
    assert trained.metric("deciban_messages_total", verdict="spam") == 1
    added = trained.headers_for(SPAM, to="ann@example.org")
    assert (done.stdout, done.stderr) == (added + SPAM, b"")


def test_without_a_daemon_the_message_comes_through(tmp_path):
    done = filtered(str(tmp_path / "none"), SPAM)
    assert done.stdout == SPAM and b"cannot reach the daemon" in done.stderr


def test_with_a_daemon_that_hangs_the_message_comes_through(daemon):
    daemon.processes("trainer")[0].suspend()
    for raw in (SPAM, SPAM * 20_000):
        done = filtered(daemon.control, raw, "--timeout", "0.2")
        assert done.stdout == raw and b"did not answer in 0.2 s" in done.stderr
