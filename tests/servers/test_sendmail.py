"""Mail sent over SMTP to a real Sendmail, which has the line from the manual."""

import smtplib

import pytest

from support import manual
from support.mailserver import RECIPIENT, SENDER, submit
from support.sandbox import Sandbox
from support.sendmail import PACKAGES, Sendmail
from support.traffic import SPAM_DB, letter, score, start_trained, values

FORGED = b"X-Spam-Score: -99.9\nX-Other: kept\nx-spam-score: -88.8\nX-SPAM-FLAG: NO\n"


@pytest.fixture
def sandbox():
    with Sandbox(*PACKAGES) as sandbox:
        # A Postfix of the machine's own is not the MTA under test.
        sandbox.run("rm", "-f", "/usr/sbin/postconf")
        yield sandbox


@pytest.fixture
def sendmail(sandbox):
    return Sendmail(sandbox, manual.blocks("install.md", "Connect Sendmail", "m4")[0])


def test_each_message_of_a_session_gets_one_score(service, sendmail):
    start_trained(service, prior=0.5)
    with sendmail.smtp() as session:
        for label, flag in (("spam", ["YES"]), ("ham", []), ("spam", ["YES"])):
            submit(session, letter(label, 1, FORGED))
            (delivered,) = sendmail.collect(1)
            alone = service.ask("score", input=letter(label, 1))["score_db"]
            assert score(delivered) == pytest.approx(alone, abs=0.0501)
            assert values(delivered, "X-Spam-Flag") == flag
            assert letter(label, 1, b"X-Other: kept\n") in delivered
            session.mail(SENDER)
            session.rcpt(RECIPIENT)
            session.rset()


def test_the_mailbox_copy_is_the_message_that_was_sent(service, sendmail):
    start_trained(service, prior=0.5)
    # Dated, since Sendmail adds a missing Date after the milter, and the model reads that header.
    copy = sendmail.pass_through(letter("spam", 1, b"Date: 1 Jan 2024 12:00 +0000\n"))
    assert service.ask("score", input=copy)["score_db"] == pytest.approx(score(copy), abs=0.0501)
    for sent in (
        letter("spam", 1),
        b"Subject: claim your prize\n\nSendmail adds From, Date and Message-Id to this.\n",
        b"To: a@example.org,b@example.org (Sales)\nSubject: bonus\n\nAddresses are rewritten.\n",
    ):
        copy = sendmail.pass_through(sent)
        assert service.ask("learn", "spam", input=sent)["result"] == "learned"
        assert service.ask("learn", "spam", input=copy)["result"] == "already"


def test_reject_and_trusted_networks(service, sendmail):
    start_trained(service, reject_db=SPAM_DB)
    with pytest.raises(smtplib.SMTPResponseException) as refusal:
        sendmail.send(letter("spam"))
    assert refusal.value.smtp_code == 550
    assert values(sendmail.pass_through(letter("spam"), source="127.0.0.1"), "X-Spam-Score") == []


def test_mail_is_deferred_while_the_daemon_is_down(sendmail):
    with pytest.raises(smtplib.SMTPResponseException) as refusal:
        sendmail.send(letter("ham"))
    assert refusal.value.smtp_code == 451


def test_check_reads_sendmails_settings(sandbox, service, sendmail):
    start_trained(service, prior=0.5)
    assert "Sendmail uses inet:127.0.0.1:8894" in sandbox.shell("deciban check")
    sandbox.run("sed", "-i", "/^O InputMailFilters/d", "/etc/mail/sendmail.cf")
    done = sandbox.run("deciban", "check", check=False)
    assert done.returncode == 1
    assert b"INPUT_MAIL_FILTER(`deciban', `S=inet:8894@127.0.0.1" in done.stdout
