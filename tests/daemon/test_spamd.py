"""The spamd protocol, as bytes on the socket."""

import os
import random
import time
import zlib
from contextlib import ExitStack, suppress

import pytest

from deciban.core.gtube import GTUBE
from support.daemon import free_port, wait_for
from support.letters import lessons, letter
from support.spamd import ask, connect, converse, request

SPAM, HAM = letter("spam", 999), letter("ham", 999)
FORGED = b"x-spam-flag : NO\nX-Spam-Status: No,\n\tscore=-9\n"
OK = "SPAMD/1.1 0 EX_OK"
TEACH_SPAM = {"Message_class": "spam", "Set": "local"}


@pytest.fixture
def daemon(start):
    daemon = start(False, spam_db=3)
    daemon.configure(spamd=f"unix:{daemon.folder}/spamd.sock")
    return daemon.start()


def test_verdicts_are_those_of_score(trained):
    for raw, spam in ((SPAM, True), (HAM, False)):
        line = f"{spam} ; {trained.score(raw):.1f} / 3.0"
        assert ask(trained, "CHECK", raw) == (OK, {"Spam": line}, b"")
        for verb in ("SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS"):
            status, headers, rest = ask(trained, verb, raw)
            assert (status, headers) == (OK, {"Content-length": str(len(rest)), "Spam": line})
            assert bool(rest) == (spam or verb != "REPORT_IFSPAM")
    assert ask(trained, "SYMBOLS", SPAM)[2].startswith(b"DECIBAN_SPAM,CONTENT_SPAM")
    assert trained.metric("deciban_messages_total", verdict="spam") == 7
    assert trained.metric("deciban_scoring_seconds_count") == 13


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("lines", [1, 200_000])
def test_only_the_headers_change(trained, newline, lines):
    mbox = b"From a@example.net Mon Jan  1 00:00:00 2024\n"
    mail = SPAM + b"X-Spam-Flag: NO \0\xff\n" * lines
    added = trained.headers_for(mail)
    sent, expected = (mbox + (top + mail).replace(b"\n", newline) for top in (FORGED, added))
    assert ask(trained, "PROCESS", sent)[2] == expected
    assert ask(trained, "PROCESS", zlib.compress(sent), Compress="zlib")[2] == expected
    assert ask(trained, "HEADERS", sent)[2] == b"".join(expected.partition(newline * 2)[:2])


def test_mail_is_in_the_history_and_is_never_refused(trained):
    trained.reload(reject_db=3)
    trace = b"Received: from a (a.example.net [192.0.2.1]) by mx (Postfix) with ESMTP id 4Q1; now\n"
    ask(trained, "CHECK", trace + SPAM, User="Ann@example.org")
    (found,) = wait_for(lambda: trained.must("HISTORY", to="ann@example.org")["messages"])
    assert (found["id"], found["verdict"], found["action"]) == ("4Q1", "spam", "accept")


def test_tell_teaches_and_forgets(daemon):
    assert ask(daemon, "TELL", SPAM, User="ann", **TEACH_SPAM) == (OK, {"DidSet": "local"}, b"")
    assert ask(daemon, "TELL", SPAM, User="ann", **TEACH_SPAM) == (OK, {}, b"")
    assert ask(daemon, "TELL", HAM, Message_class="ham", Set="remote") == (OK, {}, b"")
    assert daemon.status()["lessons"] == {"spam": 1, "ham": 0}
    assert ask(daemon, "TELL", SPAM, User="ann", Remove="local")[1] == {"DidRemove": "local"}
    assert daemon.status()["lessons"] == {"spam": 0, "ham": 0}


def test_tcp_scores_but_cannot_teach(start):
    daemon = start(spamd=f"inet:127.0.0.1:{free_port()}")
    assert converse(daemon, b"PING SPAMC/1.5\r\n\r\n") == b"SPAMD/1.5 0 PONG\r\n"
    assert ask(daemon, "CHECK", SPAM)[1] == {"Spam": "False ; 0.0 / 20.0"}
    assert "77 EX_NOPERM" in ask(daemon, "TELL", SPAM, **TEACH_SPAM)[0]
    assert daemon.status()["lessons"]["spam"] == 0


def test_gtube_is_spam_at_every_threshold_and_teaches_nothing(trained):
    gtube = HAM + GTUBE.encode() + b"\n"
    assert ask(trained, "CHECK", gtube)[1] == {"Spam": "True ; 1000.0 / 3.0"}
    trained.reload(spam_db=5000, reject_db=9000, prior="traffic")
    assert b"GTUBE" in ask(trained, "SYMBOLS", gtube)[2]
    assert trained.run("probe", input=gtube).stdout.splitlines()[-1].startswith("(reject)")
    trained.probe(gtube, "G1")
    wait_for(lambda: "G1" in str(trained.must("HISTORY")))
    assert "DidSet" not in ask(trained, "TELL", gtube, **TEACH_SPAM)[1]
    trained.ask("LEARN", "spam", id="G1")
    assert trained.status()["lessons"] == {"spam": 40, "ham": 40}


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (b"GET / HTTP/1.0\r\n\r\n", "must be a command"),
        (b"x" * 3_000_000, "within 4096 bytes"),
        (b"CHECK SPAMC/1.5\r\nno colon\r\n\r\n", "Name: value"),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 99, "64 headers"),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", "number of bytes"),
        (b"CHECK SPAMC/1.5\r\nContent-length: 999999999999\r\n\r\n", "over the limit"),
        (request("TELL", SPAM, **TEACH_SPAM)[:-9], "9 of the bytes"),
        (request("TELL", SPAM, Set="local"), "Message-class"),
        (request("CHECK", SPAM, User="a\x1bb"), "printable"),
        (request("CHECK", SPAM, Compress="zlib"), "not compressed"),
        (request("CHECK", zlib.compress(SPAM)[:-9], Compress="zlib"), "cut short"),
        (request("PROCESS", b"A: b\n" * 300_000 + SPAM), "headers are over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_one_clear_line(daemon, sent, words):
    (line,) = converse(daemon, sent).decode().splitlines()
    assert "76 EX_PROTOCOL" in line and words in line
    assert daemon.status()["lessons"]["spam"] == daemon.metric("deciban_messages_total") == 0


def test_a_compression_bomb_is_refused_in_bounded_memory(daemon):
    deflater = zlib.compressobj(1)
    bomb = b"".join(deflater.compress(bytes(1 << 20)) for _ in range(260)) + deflater.flush()
    assert "over the limit" in ask(daemon, "CHECK", bomb, Compress="zlib")[0]
    assert all(worker.memory_info().rss < 150 << 20 for worker in daemon.processes("worker"))


def test_idle_clients_lock_nobody_out(daemon):
    with ExitStack() as stack:
        for _ in range(400):
            stack.enter_context(connect(daemon)).sendall(b"CHECK SPAMC/1.5\r\n")
        assert daemon.probe(SPAM) and ask(daemon, "CHECK", SPAM)[0] == OK
        assert all(worker.num_fds() < 200 for worker in daemon.processes("worker"))
    assert len(daemon.log().splitlines()) < 30


def test_lessons_that_wait_for_the_trainer_hold_up_no_mail(daemon):
    (trainer,) = daemon.processes("trainer")
    trainer.suspend()
    with ExitStack() as stack:
        callers = [stack.enter_context(connect(daemon)) for _ in range(300)]
        for number, caller in enumerate(callers):
            with suppress(ConnectionError):
                caller.sendall(request("TELL", letter("spam", number), **TEACH_SPAM))
        assert ask(daemon, "CHECK", SPAM)[0] == OK
        trainer.resume()
        taught = sum(b"DidSet" in caller.recv(999) for caller in callers)
    # A caller that was cut off hears nothing, but its lesson may count.
    assert daemon.status()["lessons"]["spam"] >= max(taught, 64)


def test_a_request_in_flight_is_finished_before_stopping(daemon):
    data = request("CHECK", SPAM)
    with connect(daemon) as caller:
        caller.sendall(data[:-1])
        # Connections are accepted in order.
        ask(daemon, "PING", b"")
        daemon.process.terminate()
        wait_for(lambda: not os.path.exists(daemon.address))
        time.sleep(0.5)
        caller.sendall(data[-1:])
        assert caller.recv(99).startswith(OK.encode())
    assert daemon.process.wait(20) == 0


def test_fuzzed_requests_get_clear_replies(daemon):
    """DECIBAN_FUZZ_SECONDS makes it a long run."""
    daemon.learn_all(lessons(3))
    chance = random.Random(0)
    verbs = ["CHECK", "SYMBOLS", "REPORT", "PROCESS", "HEADERS", "TELL", "TELL", "PING", "?"]
    names = ["User", "Compress", "Set", "Remove", "Message_class", "content_length", "\0"]
    values = ["zlib", "local", "local,remote", "spam", "ham", "", "²", "9" * 999, "a b%0A", "a@b"]
    tops = [b"", b"From a\nX-Envelope-To: \xff@b, <\nReceived: from [::] id \xe9\n", b"\n", b" "]
    deadline, rounds = time.monotonic() + float(os.environ.get("DECIBAN_FUZZ_SECONDS", 0)), 0
    while (rounds := rounds + 1) < 800 or time.monotonic() < deadline:
        raw = chance.choice(tops) + letter("spam", chance.randrange(50))
        headers = chance.choice([{}, TEACH_SPAM, {"Compress": "zlib"}])
        raw = zlib.compress(raw) if "Compress" in headers else raw
        extra = {chance.choice(names): chance.choice(values) for _ in range(chance.randrange(3))}
        data = bytearray(request(chance.choice(verbs), raw, **headers | extra))
        for _ in range(chance.randrange(3)):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(4)] = chance.randbytes(3)
        reply = converse(daemon, data)
        assert reply.startswith((OK.encode(), b"SPAMD/1.5 0 PONG", b"SPAMD/1.0 76 ")), data
    assert daemon.metric("deciban_restarts_total") == 0
    assert daemon.metric("deciban_errors_total", kind="scoring") == 0
    assert "Traceback" not in daemon.log()
