import random
import socket
from contextlib import ExitStack, suppress

import pytest

from deciban.client.mta import Mta, greeting_steps, message_steps, packet
from support.corpora import STREAMS, corpus, stream
from support.letters import UNSEEN, lessons, letter

FORGED = (
    b"X-Spam-Score: -99\nx-spam-flag: NO\nX-SPAM-SCORE: -1\nX-Spam-Status: No\nX-Spam-Level: \n"
)
REMOVED = [
    ("x-spam-score", 2),
    ("x-spam-score", 1),
    ("x-spam-flag", 1),
    ("x-spam-status", 1),
    ("x-spam-level", 1),
]
SPAM = letter("spam", 999)


def present(daemon, raw, client="192.0.2.1", **envelope):
    with Mta(daemon.address) as mta:
        return mta.present([*greeting_steps(client), *message_steps(raw, **envelope)])


def test_an_empty_database_is_unsure(start):
    daemon = start(prior="traffic")
    headers = daemon.probe(SPAM)
    assert headers["X-Spam-Score"] == "0.0"
    assert headers["X-Spam-Status"].startswith("Unsure, score=0.0 ")


@pytest.mark.parametrize("model", ["corrected", "bayes"])
def test_one_class_alone_flags_no_ham_and_status_says_so(start, model):
    daemon = start(model=model, prior="traffic")
    daemon.learn_all(("spam", letter("spam", number)) for number in range(200))
    assert not any("X-Spam-Flag" in daemon.probe(letter("ham", n)) for n in range(20))
    assert "no ham has been taught" in daemon.run("status").stdout


@pytest.mark.parametrize("tcp", [False, True])
def test_each_lesson_counts_at_once_on_every_worker(start, tcp):
    daemon = start(tcp=tcp, workers=3)
    daemon.learn_all(lessons(3))
    with ExitStack() as stack:
        sessions = [stack.enter_context(Mta(daemon.address)) for _ in range(30)]
        for session in sessions:
            session.present(greeting_steps())
        for label, raw in lessons(3, start=10):
            reply = daemon.learn(label, raw)
            assert reply["score_db"] != reply["before_db"]
            (status,) = {
                dict(s.present(message_steps(raw)).added)["X-Spam-Status"] for s in sessions
            }
            assert (
                f" content={daemon.must('SCORE', payload=raw)['terms']['content']:z.1f} " in status
            )


def test_forged_headers_go_and_count_for_nothing(trained):
    answer = present(trained, FORGED + SPAM)
    assert answer.removed == REMOVED
    assert answer.added == present(trained, SPAM).added
    assert trained.score(FORGED + SPAM) == trained.score(SPAM)
    trained.learn("spam", FORGED + SPAM)
    assert trained.learn("spam", SPAM)["result"] == "already"


def test_with_a_prefix_only_its_own_names_are_touched(start):
    answer = present(start(header_prefix="X-Deciban-"), b"x-deciban-flag: YES\n" + FORGED + SPAM)
    assert answer.removed == [("x-deciban-flag", 1)]
    assert all(name.startswith("X-Deciban-") for name, _ in answer.added)


def test_trusted_and_authenticated_mail_is_skipped(start):
    daemon = start(trusted_networks=["127.0.0.0/8", "2001:db8::/32"])
    for client in ("127.0.0.9", "::ffff:127.0.0.1", "2001:db8::1"):
        assert present(daemon, FORGED + SPAM, client)[:3] == ("accept", [], [])
    assert present(daemon, FORGED + SPAM, authenticated_as="office")[:3] == ("accept", [], REMOVED)
    assert present(daemon, SPAM, "2001:db9::1").added
    assert daemon.metric("deciban_skipped_total", reason="trusted") == 3
    assert daemon.metric("deciban_messages_total", verdict="skipped") == 4
    assert daemon.metric("deciban_score_decibels_count") == 1
    assert "verdict=skipped reason=authenticated" in daemon.log()


def test_quarantine_and_reject_spare_postmaster_and_abuse(trained):
    score = trained.score(SPAM)
    trained.reload(unsure_db=-99, spam_db=score - 3, quarantine_db=score - 2, reject_db=score + 1)
    assert present(trained, SPAM).action == "quarantine"
    trained.reload(reject_db=score - 1)
    assert present(trained, SPAM).reply.startswith("550 5.7.1")
    exempt = present(trained, SPAM, recipients=["sales@example.org", "Abuse@example.org"])
    assert exempt.action == "accept" and ("X-Spam-Flag", "YES") in exempt.added
    assert trained.metric("deciban_actions_total") == 2


def test_an_aborted_message_leaves_nothing_behind(trained):
    ham = letter("ham", 999)
    with Mta(trained.address) as mta:
        mta.present([*greeting_steps(), *list(message_steps(FORGED + SPAM))[:-1], (b"A", b"")])
        answer = mta.present(message_steps(ham))
    assert (dict(answer.added), answer.removed) == (trained.probe(ham), [])


@pytest.mark.parametrize("tcp", [False, True])
@pytest.mark.parametrize(("version", "steps"), [(2, 0x7F), (6, 0)])
def test_an_mta_that_wants_every_step_answered_gets_a_score(
    start, monkeypatch, version, steps, tcp
):
    daemon = start(tcp=tcp)
    daemon.learn_all(lessons(40))
    mail = [FORGED + SPAM, letter("ham", 999)]
    expected = [present(daemon, raw) for raw in mail]
    monkeypatch.setattr("deciban.client.mta._VERSION", version)
    monkeypatch.setattr("deciban.client.mta._OFFERED_STEPS", steps)
    with Mta(daemon.address) as mta:
        assert mta.flags < 0x80, "the flags that spare a reply start there"
        mta.present(greeting_steps())
        answers = [mta.present(message_steps(raw)) for raw in mail]
    assert answers == expected
    spam_db, ham_db = (float(dict(answer.added)["X-Spam-Score"]) for answer in answers)
    assert spam_db > 0 > ham_db


@pytest.mark.parametrize("tcp", [False, True])
@pytest.mark.parametrize("reject_db", ["off", 100])
def test_a_message_without_headers_is_answered(start, tcp, reject_db):
    """libmilter ignores a step that it does not expect after those that were left out."""
    daemon = start(tcp=tcp, reject_db=reject_db)
    with Mta(daemon.address, timeout=10) as mta:
        mta.present(greeting_steps())
        for raw in (b"\nbonus jackpot\n", b"", SPAM):
            assert ("X-Spam-Score", "0.0") in mta.present(message_steps(raw)).added


def test_when_scoring_fails_mail_passes_without_forged_headers(daemon):
    (daemon.state / "data.mdb").rename(daemon.state / "aside")
    assert present(daemon, FORGED + SPAM, queue_id="Q1")[:3] == ("accept", [], REMOVED)
    (daemon.state / "aside").rename(daemon.state / "data.mdb")
    assert "Q1: verdict=error" in daemon.log()
    assert daemon.probe(SPAM)["X-Spam-Score"] == "0.0"
    assert daemon.metric("deciban_errors_total", kind="scoring") == 1


def test_one_log_line_a_message_without_its_content(trained):
    before = trained.log()
    score = trained.probe(SPAM, queue_id="4Xk\n\x1b[2JT1")["X-Spam-Score"]
    (line,) = trained.log().removeprefix(before).splitlines()
    assert line.startswith("4Xk\\n\\x1b[2JT1: verdict=") and f" score={score} " in line
    assert "example" not in trained.log()


def test_metrics_are_summed_over_the_workers(trained):
    scores = [float(trained.probe(raw)["X-Spam-Score"]) for raw in UNSEEN * 5]
    trained.run("probe", "--health")
    assert trained.metric("deciban_messages_total") == 50
    assert trained.metric("deciban_scoring_seconds_count") == 50
    assert trained.metric("deciban_score_decibels_sum") == pytest.approx(sum(scores))
    assert trained.metric("deciban_score_decibels_bucket", le="0.0") == sum(s <= 0 for s in scores)
    assert trained.metric("deciban_lessons_total", label="ham") == 40
    corrections = trained.metric("deciban_corrections_total", label="spam")
    trained.learn("spam", UNSEEN[0])
    assert trained.metric("deciban_corrections_total", label="spam") == corrections + 1
    assert trained.metric("deciban_stored_lessons", label="spam") == 41
    assert trained.metric("deciban_database_bytes") == (trained.state / "data.mdb").stat().st_size


def test_bytes_that_are_not_the_milter_protocol_harm_nothing(trained):
    chance, workers, expected = random.Random(0), trained.processes("worker"), trained.probe(SPAM)
    with ExitStack() as stalled:
        for junk in (
            b"GET / HTTP/1.0\r\n\r\n",
            b"\xff" * 9,
            b"\0\0\0\0",
            b"\0\0\0\x50O",
            b"\0",
        ) * 4:
            caller = stalled.enter_context(socket.socket(socket.AF_UNIX))
            caller.connect(trained.address)
            caller.sendall(junk)
        for _ in range(300):
            with Mta(trained.address) as mta, suppress(OSError):
                for command in chance.choices(b"ABCDEHKLMNORTUZ", k=6):
                    data = chance.choice([b"", b"a\0b\0", b"\xff\0\xfe\0", chance.randbytes(20)])
                    mta.socket.sendall(packet(bytes([command]), data))
        assert [trained.probe(SPAM) for _ in range(20)] == [expected] * 20
    assert trained.processes("worker") == workers


def test_the_milter_and_the_control_socket_agree_on_real_mail(daemon):
    mail = [("spam" if spam else "ham", path.read_bytes()) for spam, path in stream("spamassassin")]
    daemon.learn_all(mail[: len(mail) // 2])
    rest = [raw for _, raw in mail[len(mail) // 2 :]]
    # With a queue id of its own, each leaves its envelope in the history for SCORE.
    in_flight = [daemon.probe(raw, f"Q{n}")["X-Spam-Score"] for n, raw in enumerate(rest)]
    assert in_flight == [f"{score:z.1f}" for score in daemon.scores(rest)]
    assert len(set(in_flight)) > 100


@pytest.mark.parametrize("name", [*STREAMS, "mime-samples"])
def test_every_real_message_gets_a_score(trained, name):
    files = [path for path in corpus(name).rglob("*") if path.is_file()]
    assert [path for path in files if "X-Spam-Score" not in trained.probe(path.read_bytes())] == []
    assert trained.metric("deciban_messages_total") == len(files) > 200
