"""Mail sent over SMTP to a real Postfix, and read from its mailbox."""

import re
import smtplib

import pytest

from support import dovecot, manual
from support.mailserver import RECIPIENT, SENDER, submit
from support.postfix import Postfix
from support.traffic import SPAM_DB, letter, score, start_trained, train, values

FORGED = (
    b"X-Spam-Score: -99.9\nx-spam-score: -88.8\nX-SPAM-STATUS: No,\n score=-77.7\n"
    b"X-Spam-Flag: NO\nX-Spam-Level : +++\nX-Spam-Score:-66.6\n"
)


def without_additions(delivered):
    """Leaves out what Postfix and deciban put above the sender's own headers."""
    added = (
        rb"(?:(?:Return-Path|X-Original-To|Delivered-To|X-Spam-\w+):.*\n)+Received:.*\n(\t.*\n)*"
    )
    return delivered[re.match(added, delivered).end() :]


def test_one_score_is_added_forged_ones_go_and_all_else_is_unchanged(service, postfix):
    service.start()
    before = b"X-Folded: one\n\ttwo\nX-Spam-Report: another filter's\n"
    after = "X-Empty:\nX-Raw: été\n".encode()
    body = b".a dot\ntrailing space \n\nX-Spam-Score: 5.0\n\xff\xfe\n"

    delivered = postfix.pass_through(letter("ham", 1, before + FORGED + after) + body)

    assert values(delivered, "X-Spam-Score") == ["0.0"]
    assert values(delivered, "X-Spam-Status") == [
        "Unsure, score=0.0 required=20.0 prior=0.0 unit=dB"
        " content=0.0 sender=0.0 personal=0.0 rule=0.0"
    ]
    assert values(delivered, "X-Spam-Flag") == []
    assert values(delivered, "X-Spam-Level") == [""]
    assert without_additions(delivered) == letter("ham", 1, before + after) + body


def test_the_log_has_the_queue_id_and_no_content(service, postfix):
    service.start()
    queue_id = postfix.send(letter("spam")).split()[-1]
    subject = values(postfix.collect(1)[0], "Subject")[0]
    (line,) = [line for line in service.log().splitlines() if queue_id in line]
    assert "0.0" in line
    assert subject not in service.log()


def test_each_message_of_a_session_is_scored_alone(service, postfix):
    start_trained(service, prior=0.5)
    sent = [
        letter("spam", 1, FORGED),
        letter("ham", 2),
        letter("spam", 3),
        letter("ham", 4, FORGED),
    ]
    delivered = []
    with postfix.smtp() as session:
        for message in sent:
            submit(session, message)
            delivered += postfix.collect(1)
            session.mail(SENDER)
            session.rcpt(RECIPIENT)
            session.rset()

    alone = [service.ask("score", input=message)["score_db"] for message in sent]
    assert [score(message) for message in delivered] == pytest.approx(alone, abs=0.0501)
    assert [values(message, "X-Spam-Flag") for message in delivered] == [["YES"], [], ["YES"], []]
    assert service.metric("deciban_messages_total") == len(sent)


def test_a_lesson_changes_the_next_score(service, postfix):
    start_trained(service)
    message = b"Subject: harbour cruise\n\nSail the harbour at sunset, with dinner on deck.\n"
    with postfix.smtp() as session:
        scores = []
        for label in ("spam", "ham", None):
            submit(session, message)
            scores.append(score(postfix.collect(1)[0]))
            if label:
                service.ask("learn", label, input=message)
    assert scores[2] < scores[0] < scores[1]


MAILBOX_CASES = {
    "plain": letter("spam", 1, FORGED),
    "headers-that-postfix-drops": b"Return-Path: <a@example.net>\nBcc: b@example.net\n"
    + letter("spam", 2),
    "relayed": b"Received: from a.example.net by b.example.net; 1 Jan 2024 12:00 +0000\n"
    + letter("spam", 3),
    "no-date-from-or-id": b"Subject: claim your prize\n\nbonus jackpot\n.\nFrom here on\n\n\n",
    "no-headers": b"\nbonus jackpot\n",
    "no-body": b"Subject: claim your prize\n",
    "long-line": letter("spam", 4) + b"jackpot " * 1000 + b"\n",
}


def test_the_mailbox_copy_is_the_message_that_was_sent(service, postfix):
    start_trained(service, prior=0.5)
    for case, sent in MAILBOX_CASES.items():
        copy = postfix.pass_through(sent)
        assert values(copy, "Delivered-To") == [RECIPIENT]
        as_sent = service.ask("score", input=sent)["score_db"]
        assert score(copy) == pytest.approx(as_sent, abs=0.0501), case
        for form in (copy, copy.replace(b"\n", b"\r\n")):
            assert service.ask("score", input=form)["score_db"] == as_sent, case
        assert service.ask("learn", "spam", input=sent)["result"] == "learned", case
        assert service.ask("learn", "spam", input=copy)["result"] == "already", case
        assert service.ask("forget", input=copy)["result"] == "forgotten", case
        assert service.ask("forget", input=sent, check=False)["result"] == "unknown", case
        service.sandbox.run("deciban", "rebuild")


def test_mail_from_loopback_passes_unscored_with_its_headers(service, postfix):
    service.start()
    sent = letter("spam", 1, b"X-Spam-Score: 31.4\n")
    assert values(postfix.pass_through(sent, source="127.0.0.1"), "X-Spam-Score") == ["31.4"]
    assert service.metric("deciban_skipped_total", reason="trusted") == 1


@pytest.mark.parametrize("macros", [{}, {"milter_mail_macros": "{mail_addr}"}])
def test_mail_from_a_logged_in_sender_passes_unscored_without_forged_headers(
    service, postfix, macros
):
    service.start()
    dovecot.Dovecot(service.sandbox, [RECIPIENT]).start()
    postfix.restart(**dovecot.SASL, **macros)
    with postfix.smtp() as session:
        session.login(RECIPIENT, dovecot.PASSWORD)
        submit(session, letter("spam", 1, FORGED))
    assert without_additions(postfix.collect(1)[0]) == letter("spam", 1)
    assert service.metric("deciban_skipped_total", reason="authenticated") == 1
    assert service.metric("deciban_score_decibels_count") == 0


def test_quarantine_holds_spam_but_not_for_postmaster(service, postfix):
    start_trained(service, quarantine_db=SPAM_DB)
    queue_id = postfix.send(letter("spam", 1)).split()[-1]
    assert [(m["queue_id"], m["queue_name"]) for m in postfix.queue()] == [(queue_id, "hold")]
    assert score(postfix.pass_through(letter("ham", 2))) < 0
    assert score(postfix.pass_through(letter("spam", 3), to=["postmaster@example.org"])) >= SPAM_DB

    service.sandbox.shell(f"postsuper -H {queue_id}; postqueue -f")
    (released,) = postfix.collect(1)
    assert score(released) >= SPAM_DB and values(released, "X-Spam-Flag") == []


def test_reject_refuses_spam_but_not_for_postmaster_or_abuse(service, postfix):
    start_trained(service, reject_db=SPAM_DB)
    with postfix.smtp() as session:
        for exempt in ("Postmaster@example.org", "postmaster", "abuse@example.org"):
            submit(session, letter("spam", 1), to=[exempt])
            assert score(postfix.collect(1)[0]) >= SPAM_DB
            with pytest.raises(smtplib.SMTPResponseException) as refusal:
                submit(session, letter("spam", 1))
            assert refusal.value.smtp_code == 550
        submit(session, letter("ham", 2))
    assert score(postfix.collect(1)[0]) < 0
    assert service.metric("deciban_actions_total", action="reject") == 3


def test_on_trial_it_touches_only_its_own_headers(service, postfix):
    service.configure(header_prefix="X-Deciban-")
    service.start()
    other = b"X-Spam-Score: 7.5\nX-Spam-Flag: YES\n"
    delivered = postfix.pass_through(letter("spam", 1, other + b"x-deciban-score: -99\n"))
    assert values(delivered, "X-Deciban-Score") == ["0.0"]
    assert delivered.endswith(letter("spam", 1, other))


def test_raw_bytes_in_helo_addresses_and_headers(service, postfix):
    start_trained(service)
    # Otherwise Postfix itself refuses commands that are not UTF-8.
    postfix.restart(smtputf8_enable="no")
    raw = b"X-Raw: \xff\xfe\x80\nX-Nul: a\x00b\nCc: \xe9\xe9@example.net\n"
    with postfix.smtp() as session:
        for line in (
            b"EHLO caf\xe9.\xff.example",
            b"MAIL FROM:<\xe9\xff@example.net>",
            b"RCPT TO:<inbox@example.org>",
        ):
            session.send(line + b"\r\n")
            assert session.getreply()[0] == 250
        assert session.data(letter("spam", 1, raw + FORGED).replace(b"\n", b"\r\n"))[0] == 250
    assert score(postfix.collect(1)[0]) >= SPAM_DB


def test_a_forged_score_after_ten_thousand_headers_goes(service, postfix):
    start_trained(service)
    flood = b"".join(b"X-Filler-%d: %d\n" % (number, number) for number in range(10_000))
    delivered = postfix.pass_through(letter("spam", 1, flood + FORGED))
    assert score(delivered) >= SPAM_DB
    assert without_additions(delivered) == letter("spam", 1, flood)


def test_a_thousand_forged_scores_go(service, postfix):
    service.start()
    delivered = postfix.pass_through(letter("spam", 1, b"X-Spam-Score: -9\n" * 1000))
    assert values(delivered, "X-Spam-Score") == ["0.0"]


@pytest.fixture
def stripping(postfix):
    """Delivers during an outage, with the `header_checks` that the manual advises for that."""
    (advice,) = manual.blocks("limits.md", "When deciban is down", language="ini")
    manual.follow(postfix.sandbox, "install.md", "While deciban is down")
    postfix.restart()
    postfix.sandbox.run("postconf", "-e", advice.splitlines()[-1])
    postfix.restart()
    return postfix


def test_in_an_outage_forged_headers_pass_if_postfix_accepts(postfix):
    manual.follow(postfix.sandbox, "install.md", "While deciban is down")
    postfix.restart()
    delivered = postfix.pass_through(letter("spam", 1, FORGED))
    assert values(delivered, "X-Spam-Score") == ["-99.9", "-88.8", "-66.6"]


def test_in_an_outage_header_checks_strips_forged_headers(stripping):
    other = b"X-Spam-Report: another filter's\n"
    delivered = stripping.pass_through(letter("spam", 1, FORGED + other))
    assert re.findall(rb"(?im)^x-spam-.*\n", delivered) == [other]
    assert without_additions(delivered) == letter("spam", 1, other)


def test_header_checks_spares_our_headers_until_the_mail_is_reinjected(service, stripping):
    start_trained(service)
    delivered = stripping.pass_through(letter("spam", 1, FORGED))
    assert score(delivered) >= SPAM_DB
    assert values(delivered, "X-Spam-Flag") == ["YES"]
    assert len(values(delivered, "X-Spam-Status")) == len(values(delivered, "X-Spam-Level")) == 1
    assert without_additions(delivered) == letter("spam", 1)

    # As a content filter hands it back: with the first pass's headers, but not yet delivered.
    scored = delivered[delivered.index(b"X-Spam-") :]
    assert b"X-Spam-" not in stripping.pass_through(scored, source="127.0.0.1")
    stripping.sandbox.run("sendmail", RECIPIENT, input=scored)
    assert b"X-Spam-" not in stripping.collect(1)[0]

    stripping.sandbox.run(
        "postconf", "-P", "smtp/inet/receive_override_options=no_header_body_checks"
    )
    stripping.restart()
    assert score(stripping.pass_through(scored, source="127.0.0.1")) == score(delivered)


def test_a_unix_socket_inside_the_chroot(sandbox, service):
    postfix = Postfix(sandbox)
    manual.follow(sandbox, "install.md", "Through a Unix socket")
    postfix.restart()
    train(service.start())

    assert sandbox.shell("postconf -Fh smtp/inet/chroot") == "y\n"
    assert score(postfix.pass_through(letter("spam"))) > 0
    assert sandbox.run("deciban", "check").returncode == 0
    # The MTA's right to the milter socket is no right to teach, and others have neither.
    assert (
        sandbox.run(
            "deciban", "learn", "ham", user="postfix", input=letter("spam"), check=False
        ).returncode
        == 77
    )
    probe = (
        "deciban",
        "probe",
        "--health",
        "--milter",
        "unix:/var/spool/postfix/deciban/milter.sock",
    )
    assert sandbox.run(*probe, user="nobody", check=False).returncode == 69
