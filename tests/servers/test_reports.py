"""The report address of docs/training.md, behind a real Postfix with real logins."""

import email
import email.policy
import smtplib
from email.message import EmailMessage

import pytest

from support import dovecot, manual
from support.mailserver import RECIPIENT, submit
from support.sandbox import wait_for
from support.traffic import letter

SPAM, HAM = "spam@report.example.org", "ham@report.example.org"


@pytest.fixture(autouse=True)
def report_address(sandbox, service, postfix):
    dovecot.Dovecot(sandbox, [RECIPIENT]).start()
    sandbox.shell("install config/postfix/deciban-report /usr/sbin")
    manual.follow(sandbox, "training.md", "A report address")
    postfix.restart(**dovecot.SASL)


def report(*attached):
    message = EmailMessage()
    message["Subject"] = "Fwd: see attached"
    message.set_content("Please learn from this.")
    for raw in attached:
        message.add_attachment(email.message_from_bytes(raw, policy=email.policy.default))
    return message.as_bytes()


def send_logged_in(postfix, message, to, login=RECIPIENT):
    with postfix.smtp() as session:
        session.login(login, dovecot.PASSWORD)
        return submit(session, message, [to], sender=RECIPIENT).split()[-1]


def outcome(postfix, queue_id):
    def lines():
        return [n for n in postfix.log().splitlines() if f"{queue_id}: to=" in n]

    return wait_for(lines, postfix.log)[-1].partition("status=")[2]


def test_attachments_are_taught_under_the_login(service, postfix):
    service.start()
    login = "$(id);-x@example.org"
    two = report(letter("spam", 1), letter("spam", 2))
    assert outcome(postfix, send_logged_in(postfix, two, SPAM.capitalize())).startswith("sent")
    one = report(letter("ham", 3))
    assert outcome(postfix, send_logged_in(postfix, one, HAM, login)).startswith("sent")

    assert service.counts() == {"spam": 2, "ham": 1}
    assert service.ask("lessons", "--limit", "1")["user"] == login
    assert service.ask("learn", "spam", input=letter("spam", 1))["result"] == "already"


def test_senders_who_did_not_log_in_teach_nothing(service, postfix):
    service.start()
    with pytest.raises(smtplib.SMTPResponseException, match="Relay access denied"):
        postfix.send(report(letter("spam")), to=[HAM])
    queue_id = postfix.send(report(letter("spam")), to=[HAM], source="127.0.0.1").split()[-1]
    assert outcome(postfix, queue_id).startswith("bounced (Only senders who have logged in")
    assert service.counts() == {"spam": 0, "ham": 0}


def test_a_report_without_an_attachment_is_returned_with_the_reason(service, postfix):
    service.start()
    send_logged_in(postfix, report(), SPAM)
    assert b"no message is attached" in b" ".join(postfix.collect(1)[0].split())
    assert service.counts() == {"spam": 0, "ham": 0}


def test_a_report_waits_while_the_daemon_is_down(sandbox, service, postfix):
    # As on the submission port, which the milter does not stop.
    postfix.restart(smtpd_milters="")
    queue_id = send_logged_in(postfix, report(letter("spam")), SPAM)
    assert outcome(postfix, queue_id).startswith("deferred")
    wait_for(lambda: postfix.queue()[0]["queue_name"] == "deferred", "the queue")
    service.start()
    sandbox.run("postqueue", "-f")
    wait_for(lambda: service.counts()["spam"] == 1, postfix.log)
