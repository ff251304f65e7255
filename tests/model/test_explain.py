"""The reasons are worked out token by token, and the terms by other code: they must agree."""

import random
import re

import pytest
from msgspec.structs import replace

from deciban.core.delivery import Delivery, Envelope
from deciban.core.message.intake import take
from deciban.core.model.interface import Example, State
from deciban.core.model.registry import MODELS
from support.letters import lessons, letter
from support.mail import attachment, html, multipart

ENVELOPE = Envelope("192.0.2.1", "mx.example.net", "mx.example.net", "a@example.net")
SOURCES = {"subject", "text", "links", "html", "attachments", "headers", "baseline", "sender"}


def rich(number):
    head, _, text = letter("spam", number).partition(b"\n\n")
    page = b'<div align="center">%b <a href="http://prizes.example/win">here</a></div>' % text
    return head + b"\n" + multipart(html(page), attachment(512))


def delivery(raw):
    return Delivery(take(raw).message(), ENVELOPE)


def state_after(model, mail):
    learner = model.learner()
    for number, (label, raw) in enumerate(mail):
        learner.learn(Example(b"%d" % number, model.features(delivery(raw)), label == "spam"))
    return State(learner.tables(), learner.summary())


def subtotals(reasons):
    return {s: sum(r.db for r in reasons if r.source == s) for s in {r.source for r in reasons}}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("count", [1, 30])
def test_the_reasons_add_up_to_the_terms_with_the_text_or_without(name, count):
    model = MODELS[name]
    state = state_after(model, [*lessons(count), ("spam", rich(500)), ("ham", rich(501))])
    for raw in (rich(500), rich(502), letter("ham", 503), b"\n"):
        whole = delivery(raw)
        features = model.features(whole)
        content, sender = model.evidence(features, state)
        by_source = subtotals(model.explain(whole, state))
        assert by_source.keys() <= SOURCES
        assert by_source.get("sender", 0) == pytest.approx(sender, abs=1e-3)
        assert sum(by_source.values()) == pytest.approx(content + sender, abs=1e-3)
        kept = Delivery(replace(whole.message, parts=[]), ENVELOPE)
        from_history = model.explain(kept, state, model.tokens(features))
        assert subtotals(from_history) == pytest.approx(by_source, abs=1e-3)


def test_each_piece_is_under_its_source():
    model = MODELS["corrected"]
    state = state_after(model, [*lessons(10), ("spam", rich(500))])
    found = {(r.source, r.text): r for r in model.explain(delivery(rich(502)), state)}
    for piece in (("links", "prizes"), ("html", "center"), ("attachments", "pdf")):
        assert found[piece].db > 0 and (found[piece].spam, found[piece].ham) == (1, 0)
    assert {source for source, _ in found} == SOURCES


def test_no_word_shows_the_count_of_another():
    """With so many random words taught, one new word in ten lands in a row that is taken."""
    model, dice = MODELS["corrected"], random.Random(0)

    def noise():
        words = ("".join(dice.choices("abcdefghijklmnopqrstuvwxyz", k=9)) for _ in range(200))
        return f"Subject: noise\n\n{' '.join(words)}\n".encode()

    mail = [(label, noise()) for _ in range(200) for label in ("ham", "spam")]
    state = state_after(model, mail)

    def counts(raw):
        reasons = model.explain(delivery(raw), state)
        return {(r.spam, r.ham) for r in reasons if re.fullmatch("[a-z]{9}", r.text)}

    assert counts(noise()) == {(0, 0), (None, None)}
    assert counts(mail[0][1]) == {(0, 1), (None, None)}
