import json
import os
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from deciban.control.syntax import SYNTAX
from support.letters import lessons, letter

SPAM = letter("spam", 999)


def connect(daemon):
    caller = socket.socket(socket.AF_UNIX)
    caller.connect(daemon.control)
    caller.settimeout(60)
    return caller


def converse(daemon, data):
    """The replies to bytes that are sent all at once."""
    replies = []
    with connect(daemon) as caller, caller.makefile("rb") as lines:
        with suppress(ConnectionError):
            caller.sendall(data)
            caller.shutdown(socket.SHUT_WR)
        with suppress(ConnectionError):
            replies += map(json.loads, lines)
    return replies


def test_learn_relabel_forget(trained):
    def teach(*words):
        return trained.must(*words, payload=SPAM)["result"], trained.status()["lessons"]

    assert teach("LEARN", "spam") == ("learned", {"spam": 41, "ham": 40})
    as_spam = trained.score(SPAM)
    assert teach("LEARN", "spam") == ("already", {"spam": 41, "ham": 40})
    assert trained.score(SPAM) == as_spam
    assert teach("LEARN", "ham") == ("relabelled", {"spam": 40, "ham": 41})
    as_ham = trained.score(SPAM)
    assert teach("FORGET") == ("forgotten", {"spam": 40, "ham": 40})
    assert as_ham < as_spam and as_ham < trained.score(SPAM)
    assert teach("FORGET") == ("unknown", {"spam": 40, "ham": 40})
    assert teach("LEARN", "ham") == ("learned", {"spam": 40, "ham": 41})


def test_commands_as_people_type_them_are_answered_in_order(daemon):
    typed = b"help\r\n\r\n  Learn  SPAM 3\r\nhi\n\nscore 3\nhi\nstatus"
    helped, learned, scored, status = converse(daemon, typed)
    assert len(helped["commands"]) == len(SYNTAX)
    assert (learned["result"], scored["score_db"]) == ("learned", learned["score_db"])
    assert status["lessons"] == {"spam": 1, "ham": 0}


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (b"FROB\n", "unknown command"),
        (b"\xff\x00\xfe\n", "unknown command"),
        (b"LEARN junk 5\nhello", "LEARN spam|ham"),
        (b"LEARN spam\n", "number of bytes"),
        (b"LEARN spam -1\n", "number of bytes"),
        (b"LEARN spam 0\n", "empty"),
        (b"LEARN spam 2 colour=red\nhi", "LEARN spam|ham"),
        (b"LEARN spam 2 user=a%0Ab\nhi", "printable"),
        (b"LEARN spam path=/etc/passwd\n", "LEARN spam|ham"),
        (b"FORGET digest=zz\n", "hexadecimal"),
        (b"ROLLBACK\n", "say what to undo"),
        (b"ROLLBACK since=soon\n", "Unix time"),
        (b"RESET\n", "RESET yes"),
    ],
)
def test_after_a_mistake_the_conversation_goes_on(daemon, sent, words):
    refused, status = converse(daemon, sent + b"STATUS\n")
    assert not refused["ok"] and words in refused["error"]
    assert status["lessons"] == {"spam": 0, "ham": 0}


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (b"LEARN spam 99999999999999999999\nhi", "over the limit"),
        (b"LEARN spam 500\ntoo short", "never came"),
        (b"x" * 5000 + b"\n", "one line of 4096 bytes"),
        (b"x" * 3_000_000, "one line of 4096 bytes"),
    ],
    ids=["huge", "short", "long line", "endless line"],
)
def test_a_wrong_length_ends_it_and_teaches_nothing(daemon, sent, words):
    (refused,) = converse(daemon, sent)
    assert words in refused["error"]
    assert daemon.status()["lessons"] == {"spam": 0, "ham": 0}


def test_clients_that_stall_or_vanish_hold_up_nobody(trained):
    with ExitStack() as stack:
        stalled = [stack.enter_context(connect(trained)) for _ in range(50)]
        for caller in stalled:
            caller.sendall(b"LEARN spam 1000000\nonly this")
        deaf = stack.enter_context(connect(trained))
        deaf.setblocking(False)
        with suppress(BlockingIOError):
            for _ in range(1000):
                deaf.send(b"HELP\n" * 1000)
        for request in (b"LEARN spam 900\nhalf", b"BACKUP send\n", b"REBUILD\n", b"RESTORE 9\n"):
            with connect(trained) as vanishing:
                vanishing.sendall(request)
        assert trained.learn("spam", SPAM)["result"] == "learned"
        assert trained.must("BACKUP") and trained.probe(SPAM)
        assert "never came" in json.loads(stalled[0].recv(1000))["error"]
    assert trained.status()["lessons"] == {"spam": 41, "ham": 40}


def test_two_hundred_clients_at_once(daemon):
    with ThreadPoolExecutor(200) as pool:
        replies = list(pool.map(lambda lesson: daemon.learn(*lesson), lessons(100) * 2))
    assert sorted(reply["result"] for reply in replies) == ["already"] * 200 + ["learned"] * 200
    assert daemon.status()["lessons"] == {"spam": 100, "ham": 100}


def test_fuzzed_requests_get_clear_replies(start):
    """DECIBAN_FUZZ_SECONDS makes it a long run."""
    daemon, chance = start(keep_recent_hours=1), random.Random(0)
    words = [
        *(b"spam", b"ham", b"doubtful", b"dry-run", b"yes", b"0", b"7", b"-1", b"9" * 400),
        *(b"user=a", b"user=%FF%00", b"id=", b"id=../x", b"by=a", b"by=", b"=", b"\xc2\xb2"),
        *(b"since=1.", b"since=9999999999.9", b"since=1e9", b"limit=0", b"top=" + b"9" * 99),
        *(b"digest=" + b"0" * 32, b"digest=" + b"a" * 32, b"\0", b"\xff"),
    ]
    deadline, rounds = time.monotonic() + float(os.environ.get("DECIBAN_FUZZ_SECONDS", 0)), 0
    while (rounds := rounds + 1) < 400 or time.monotonic() < deadline:
        data = b""
        for verb in chance.choices([*SYNTAX, "LEARN", "?"], k=4):
            payload = bytearray(letter("spam", chance.randrange(50)))
            payload[chance.randrange(len(payload)) : chance.randrange(99)] = chance.randbytes(9)
            line = b" ".join([verb.encode(), *chance.choices(words, k=chance.randrange(3))])
            data += chance.choice([line + b"\n", b"%s %d\n%s" % (line, len(payload), payload)])
        for reply in converse(daemon, data):
            assert reply["ok"] or (reply["error"] and " failed: " not in reply["error"]), data
    assert daemon.metric("deciban_restarts_total") == 0
    assert daemon.processes("trainer")[0].memory_info().rss < 400 << 20
    assert "Traceback" not in daemon.log()
