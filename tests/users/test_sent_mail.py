"""Correspondents, and ham lessons from replies."""

import json

import pytest

from deciban.core.delivery import Delivery, Envelope
from deciban.core.message.types import Message
from deciban.core.users.outgoing import answered_id, facts_of, is_automatic
from support.letters import letter
from support.post import deliver, from_sender, header, send, signed

ANN, PAT = "ann@example.org", "pat@supplier.example"


def replies(daemon):
    daemon.must("HISTORY", limit=1)
    return daemon.must("LESSONS", source="reply")["lessons"]


def answer(daemon, raw, headers="", to=PAT, **options):
    send(daemon, ANN, to, f"{headers}In-Reply-To: {header(raw, 'Message-ID')}\n", **options)


def test_credit_goes_to_proved_correspondents_and_to_real_replies(host):
    def sender_terms(thread):
        mail = (
            from_sender(PAT, "ham", 900, signed("supplier.example")),
            from_sender(PAT, "ham", 900, signed("")),
            from_sender("pat@suppl1er.example", "ham", 900, signed("suppl1er.example")),
            from_sender("kim@other.example", "ham", 900, f"References: <a@b> {thread}\n"),
            from_sender("kim@other.example", "ham", 900, "References: <made-up@example.org>\n"),
        )
        return [deliver(host, raw, ANN).term("sender") for raw in mail]

    before = sender_terms("<unknown@example.org>")
    identifier = send(host, ANN, PAT)
    assert replies(host) == []
    real, forged, alike, reply, made_up = (
        round(now - then) for now, then in zip(sender_terms(identifier), before, strict=True)
    )
    assert (real, forged, reply, made_up) == (-10, 0, -15, 0)
    assert alike > 5
    raw = from_sender(PAT, "ham", 899, signed("supplier.example"))
    assert "a user has written to this sender" in host.run("explain", "-", input=raw).stdout


def test_a_setting_keeps_correspondents_from_being_stored(daemon):
    def correspondents():
        send(daemon, ANN, PAT)
        return json.loads(daemon.run("erase", "--dry-run", "--json", ANN).stdout)["correspondents"]

    daemon.reload(remember_correspondents=False)
    assert correspondents() == 0
    daemon.reload(remember_correspondents=True)
    assert correspondents() == 1


def test_an_answered_message_becomes_a_lesson_that_can_be_undone(host):
    raw, before = from_sender(PAT, "ham", 901), host.status()["lessons"]
    deliver(host, raw, ANN)
    answer(host, raw)
    [lesson] = replies(host)
    assert (lesson["label"], lesson["user"], lesson["address"]) == ("ham", ANN, PAT)
    host.run("rollback", "--source", "reply")
    host.reload(learn_from_replies=False)
    answer(host, raw)
    assert replies(host) == []
    assert host.status()["lessons"] == before


def test_what_is_no_answer_by_a_person_to_good_mail_teaches_nothing(host):
    good, junked = from_sender(PAT, "ham", 902), from_sender(PAT, "ham", 903)
    flagged = from_sender("offer@example.net", "spam", 904)
    assert [deliver(host, raw, ANN).flagged for raw in (good, junked, flagged)] == [0, 0, 1]
    host.learn("spam", junked, user="bob@example.org")
    answer(host, flagged, to="offer@example.net")
    answer(host, junked)
    answer(host, good, "Auto-Submitted: auto-replied\n")
    answer(host, good, sender="")
    assert host.must("ERASE", "dry-run", user=ANN)["correspondents"] == 0
    answer(host, good, to="friend@elsewhere.example", subject="Weitergeleitet")
    answer(host, good, subject="Fwd: minutes")
    answer(host, letter("ham", 905))
    assert replies(host) == []


@pytest.mark.parametrize(
    ("name", "value", "automatic"),
    [
        ("auto-submitted", "No", False),
        ("auto-submitted", "auto-generated; why=vacation", True),
        ("precedence", "Bulk", True),
        ("content-type", "Multipart/Report; report-type=disposition-notification", True),
        ("subject", "Automatic reply: minutes", True),
        ("subject", "Re: automatic reply", False),
        ("resent-from", ANN, True),
    ],
)
def test_automatic_mail(name, value, automatic):
    assert is_automatic(Delivery(Message({name: [value]}, []), Envelope(sender=ANN))) == automatic


def test_the_answered_message_is_the_last_of_its_thread():
    assert answered_id(Message({"references": ["<a@x> <b@x>\t<c@x> "]}, [])) == "c@x"
    assert answered_id(Message({"in-reply-to": ["Pat's mail <b@x> of today"]}, [])) == "b@x"
    assert answered_id(Message({}, [])) == ""


def test_a_mailing_makes_no_correspondents():
    recipients = tuple(f"reader{number}@example.net" for number in range(51))
    sent = Delivery(Message({}, []), Envelope(sender=ANN, recipients=recipients))
    assert list(facts_of(sent, ANN, 0)) == []
