"""Where text stands in a message does not decide whether it is read."""

import pytest

from deciban.core.classifier import Classifier
from deciban.core.delivery import Delivery
from deciban.core.message.intake import take
from deciban.core.model.registry import MODELS
from support.learning import evidence_of, lesson
from support.letters import lessons, letter
from support.mail import html, multipart, part, read

MODEL = MODELS["corrected"]
OFFER = " ".join(read(letter("spam", 900 + n)).text for n in range(3))
PROSE = [read(letter("ham", 900 + n)).text for n in range(900)]


def delivery(raw):
    return Delivery(take(raw).message())


@pytest.fixture(scope="module")
def classifier():
    taught = Classifier(MODEL)
    for label, raw in lessons(60):
        features = MODEL.features(delivery(raw))
        taught.change(None, lesson(features, label == "spam", take(raw).identity()))
    return taught


def evidence(classifier, raw):
    return evidence_of(classifier, MODEL.features(delivery(raw)))


def padded(before):
    return part(" ".join([*PROSE[:before], OFFER, *PROSE[before:]]))


@pytest.mark.parametrize("before", [0, 30, 450, 870, 900])
def test_an_offer_is_found_wherever_it_stands(classifier, before):
    assert evidence(classifier, part(" ".join(PROSE))) < 0 < evidence(classifier, padded(before))


def test_an_attachment_does_not_speak_for_the_body(classifier):
    page = b"Content-Disposition: attachment\n" + html(" ".join(PROSE))
    alone = evidence(classifier, part(OFFER))
    assert evidence(classifier, multipart(part(OFFER), page)) > alone - 5 > 0


def test_the_reasons_name_the_passage_and_add_up(classifier):
    reasons = MODEL.explain(delivery(padded(450)), classifier.state())
    assert sum(each.db for each in reasons) == pytest.approx(
        evidence(classifier, padded(450)), abs=0.01
    )
    assert [each.db < 0 for each in reasons if "passage" in each.text] == [True]


def test_hidden_text_is_a_token(classifier):
    reasons = MODEL.explain(delivery(html(f"<p hidden>{'a' * 900}</p>Hi")), classifier.state())
    assert "(hidden text, under 1024 characters)" in [each.text for each in reasons]
