"""What the milter tells the judgement and the trainer about how a message came."""

import lmdb
import pytest

from deciban.client.mta import Mta, greeting_steps, message_steps
from deciban.core.delivery import Envelope
from deciban.filtering.scorer import Scorer
from deciban.filtering.session import Session
from deciban.history.queue import Lane
from deciban.monitoring import counters
from deciban.settings import Settings
from deciban.store.tables import HEAD_KEY
from support.daemon import wait_for
from support.letters import letter
from support.spamd import ask

SPAM = letter("spam", 999)
TRACE = b"Received: from out (out.shop.example [203.0.113.9])\n\tby mx2 (Postfix) with ESMTP id 1\n"


def present(daemon, raw, client="192.0.2.1", **envelope):
    with Mta(daemon.address) as mta:
        return mta.present([*greeting_steps(client), *message_steps(raw, **envelope)])


def latest(daemon):
    return daemon.must("HISTORY", limit=1)["messages"][0]


def test_the_envelope_reaches_the_history_and_no_header(daemon):
    hidden = ["Ann@example.org", "bcc@secret.example"]
    answer = present(daemon, TRACE + SPAM, queue_id="Q1", recipients=hidden)
    assert answer.added and "ann@" not in str(answer).lower() and "secret" not in str(answer)
    assert latest(daemon)["to"] == ["ann@example.org", "bcc@secret.example"]
    assert (latest(daemon)["client"], latest(daemon)["envelope_from"]) == (
        "192.0.2.1",
        "sender@example.net",
    )


def test_behind_a_relay_the_client_is_the_first_hop_outside(start):
    daemon = start(relay_networks=["127.0.0.9/32"])
    assert present(daemon, TRACE + SPAM, "127.0.0.9").added
    assert latest(daemon)["client"] == "203.0.113.9"
    assert not present(daemon, TRACE + SPAM, "127.0.0.8").added


class Context:
    def getsymval(self, name):
        return {"i": "Q1", "{auth_authen}": "Ann"}[name]


@pytest.mark.parametrize("client", ["192.0.2.1", "127.0.0.1"])
def test_what_a_user_sends_is_reported_without_its_text(tmp_path, client):
    shared, lane, context = counters.Counters(1), Lane(), Context()
    settings = Settings(state_dir=str(tmp_path), keep_recent_hours=1)
    session = Session(Scorer(settings, shared.workers[0], shared.trainer, lane))
    session.client(f"[{client}]", client)
    session.helo("Laptop")
    session.begin_message(context, b"<Ann@example.org>")
    session.recipient(b"<bob@example.net>")
    session.header("In-Reply-To", b"<1@example.net>")
    session.header("X-Private", b"secret")
    session.body(b"secret\r\n")
    # The context has no means to edit the message, so any edit would count as an error.
    session.answer(context)
    (sent,) = lane.take()
    assert sent.envelope == Envelope(
        client, "", "laptop", "ann@example.org", ("bob@example.net",), "ann"
    )
    assert (sent.message.headers, sent.message.parts) == ({"in-reply-to": ["<1@example.net>"]}, [])
    assert shared.totals()[counters.MESSAGES["skipped"]] == 1


def test_with_the_trainer_stopped_mail_flows_and_history_is_dropped(start):
    daemon = start(workers=1)
    (trainer,) = daemon.processes("trainer")
    crowd = [f"{number}{'x' * 200}@example.org" for number in range(500)]
    trainer.suspend()
    with Mta(daemon.address, timeout=5) as mta:
        mta.present(greeting_steps())
        assert all(mta.present(message_steps(SPAM, "Q", crowd)).added for _ in range(100))
    trainer.resume()
    wait_for(daemon.answers)
    assert 0 < daemon.metric("deciban_history_dropped_total") < 100
    assert daemon.metric("deciban_messages_total") == 100


def test_without_a_model_mail_is_deferred_and_not_passed(start):
    daemon = start(False)
    daemon.configure(spamd=f"unix:{daemon.folder}/spamd.sock")
    (trainer,) = daemon.start().processes("trainer")
    trainer.suspend()
    with lmdb.open(str(daemon.state), map_size=1 << 32, max_dbs=32) as env:
        with env.begin(write=True) as txn:
            head = txn.pop(HEAD_KEY)
        assert present(daemon, SPAM, queue_id="Q1").reply.startswith("451 4.3.2 ")
        assert "75 EX_TEMPFAIL" in ask(daemon, "CHECK", SPAM)[0]
        assert (
            "defers mail"
            in daemon.run("probe", "--milter", daemon.milter, input=SPAM, check=False).stderr
        )
        assert present(daemon, SPAM, authenticated_as="ann").action == "accept"
        with env.begin(write=True) as txn:
            txn.put(HEAD_KEY, head)
    trainer.resume()
    assert daemon.probe(SPAM)
    assert "Q1: verdict=deferred because the model is being rebuilt" in daemon.log()
    assert daemon.metric("deciban_messages_total", verdict="deferred") == 3
