"""The personal term with a real Postfix and Dovecot."""

from support import dovecot, manual
from support.post import from_sender
from support.sandbox import wait_for
from support.traffic import start_trained, values

ANN, BOB, CAT = (f"{name}@example.org" for name in ("ann", "bob", "cat"))


def test_a_newsletter_that_one_user_junks_goes_to_junk_for_her_alone(sandbox, service, postfix):
    server = dovecot.Dovecot(sandbox, [ANN, BOB, CAT])
    manual.follow(sandbox, "training.md", "Dovecot")
    server.start()
    postfix.restart(mailbox_transport=dovecot.LMTP, local_recipient_maps="")
    start_trained(service)
    ann, bob, cat = map(server.login, (ANN, BOB, CAT))

    def issue(number):
        return from_sender("news@shop.example", "ham", number, "List-Unsubscribe: <mailto:a@b>\n")

    postfix.send(issue(1), to=(ANN, BOB))
    ann.await_messages("INBOX")
    ann.move_all("INBOX", "Junk")
    wait_for(lambda: ANN in sandbox.shell("deciban lessons --json"), "Ann's lesson")
    for user in (ANN, BOB, CAT):
        postfix.send(issue(2), to=(user,))

    [status] = values(ann.await_messages("Junk", 2)[1], "X-Spam-Status")
    assert status.startswith("Yes")
    assert "personal=0.0" not in status
    for message in (*bob.await_messages("INBOX", 2), *cat.await_messages("INBOX")):
        assert values(message, "X-Spam-Flag") == []
    assert ann.messages("INBOX") == []
