"""docs/history.md, word for word, behind real Postfix and Dovecot."""

import pytest

from support import dovecot, manual
from support.sandbox import Sandbox
from support.traffic import letter, score, start_trained

SALES = "sales@example.org"
QUEUE_ID_IN_THE_MANUAL = "4XkT1b0Zq2z9sWl"


@pytest.fixture
def sandbox():
    with Sandbox("postfix", *dovecot.PACKAGES) as sandbox:
        yield sandbox


def invoice(number):
    """It reads like the spam that was taught."""
    body = letter("spam", 7).partition(b"\n\n")[2]
    head = f"From: billing@supplier.example\nTo: {SALES}\nSubject: Invoice {number}\n\n"
    return head.encode() + body


def test_an_admin_finds_a_junked_invoice_sees_why_and_corrects_it(sandbox, service, postfix):
    server = dovecot.Dovecot(sandbox, [SALES])
    manual.follow(sandbox, "training.md", "Dovecot")
    server.start()
    postfix.restart(mailbox_transport=dovecot.LMTP, local_recipient_maps="", luser_relay="")
    start_trained(service)
    for message in (letter("ham", 1), invoice(1), letter("spam", 1)):
        postfix.send(message, to=[SALES])
    user = server.login(SALES)
    (junked,) = (raw for raw in user.await_messages("Junk", 2) if b"Invoice 1" in raw)

    _, row = manual.follow(sandbox, "history.md", "Find the message").splitlines()
    _, _, queue_id, shown, verdict, *_ = row.split()
    assert (float(shown), verdict) == (score(junked), "spam") and queue_id in postfix.log()

    def follow(heading):
        command = manual.blocks("history.md", heading)[0]
        return sandbox.shell(command.replace(QUEUE_ID_IN_THE_MANUAL, queue_id))

    why = follow("See why")
    assert f"spam, {shown} dB" in why and all(term in why for term in ("text", "sender"))
    assert follow("Correct it") == "1 learned\n"
    postfix.send(invoice(2), to=[SALES])
    assert any(b"Invoice 2" in raw for raw in user.await_messages("INBOX", 2))
