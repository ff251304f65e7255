import math
import random

import pytest

from deciban.core.classifier import Classifier
from deciban.core.delivery import Delivery
from deciban.core.message.intake import take
from deciban.core.model.bayes import Bayes
from deciban.core.model.prior import decibels
from support.learning import evidence_of, lesson

HAM = ["brown fox quick", "rabbit run run run"]
SPAM = ["quick rabbit run run", "rabbit rest"]


def features(text):
    return Bayes().features(Delivery(take(b"\n" + text.encode()).message()))


def taught(ham, spam):
    classifier = Classifier(Bayes())
    for is_spam, texts in ((False, ham), (True, spam)):
        for text in texts:
            classifier.change(None, lesson(features(text), is_spam))
    return classifier


def formula(ham, spam, text):
    ham, spam = ([set(message.split()) for message in side] for side in (ham, spam))
    S, H, present, total = len(spam), len(ham), set(text.split()), 0.0
    for word in set().union(*ham, *spam):
        s, h = sum(word in m for m in spam), sum(word in m for m in ham)
        if word in present:
            total += 10 * math.log10((s + 0.5) * H / ((h + 0.5) * S))
        else:
            total += 10 * math.log10((S - s + 0.5) * H / ((H - h + 0.5) * S))
    return total


def texts(chance, count, vocabulary, longest=12):
    return [
        " ".join(f"w{chance.randrange(vocabulary)}" for _ in range(chance.randrange(longest)))
        for _ in range(count)
    ]


def test_worked_example_through_the_daemon(start):
    daemon = start(model="bayes", prior=0.5)
    for label, side in (("ham", HAM), ("spam", SPAM)):
        daemon.learn_all((label, f"\n{text}\n".encode()) for text in side)
    assert daemon.score(b"\nquick rabbit rest\n") == pytest.approx(11.426675035687316, abs=1e-12)
    assert daemon.probe(b"\nquick rabbit rest\n")["X-Spam-Score"] == "11.4"


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_the_formula_after_learning_and_unlearning(seed):
    chance = random.Random(seed)
    ham, spam, extra = (texts(chance, chance.randint(1, 15), 40) for _ in range(3))
    classifier = taught(ham, spam + extra)
    for text in extra:
        classifier.change(lesson(features(text), True), None)
    for text in texts(chance, 5, 50):
        assert evidence_of(classifier, features(text)) == pytest.approx(formula(ham, spam, text))


def test_agrees_with_the_formula_after_the_table_has_grown(start):
    chance, daemon = random.Random(1), start(model="bayes")
    ham, spam = (texts(chance, count, 10**6, longest=6000) for count in (14, 17))
    for label, side in (("ham", ham), ("spam", spam)):
        for text in side:
            daemon.learn(label, f"\n{text}\n".encode())
    raw, expected = f"\n{ham[0][:900]} x\n".encode(), formula(ham, spam, ham[0][:900] + " x")
    assert daemon.score(raw) == pytest.approx(expected)
    daemon.kill()
    assert daemon.start().score(raw) == pytest.approx(expected)
    assert float(daemon.probe(raw)["X-Spam-Score"]) == pytest.approx(expected, abs=0.051)


def test_one_class_alone_is_no_evidence():
    assert evidence_of(taught([], SPAM), features("rabbit rest")) == 0


def test_scripts_without_spaces():
    classifier = taught(["明天下午开会讨论预算"], ["恭喜您中奖了请点击领取"])
    assert (
        evidence_of(classifier, features("您中奖了"))
        > 0
        > evidence_of(classifier, features("下午开会"))
    )


@pytest.mark.parametrize("share", [0.05, 0.3, 0.5, 0.9])
def test_grahams_rule_leaves_the_prior_out(share):
    """Tim Peters's point, on unsmoothed rates of (spam, ham) messages that contain each word."""
    rates = [(0.6, 0.1), (0.2, 0.5), (0.05, 0.01), (0.3, 0.25)]
    in_spam, in_ham = (math.prod(side) for side in zip(*rates, strict=True))
    bayes_rule = share * in_spam / (share * in_spam + (1 - share) * in_ham)
    evidence_db = sum(10 * math.log10(s / h) for s, h in rates)
    assert decibels(share) + evidence_db == pytest.approx(decibels(bayes_rule))

    p = [share * s / (share * s + (1 - share) * h) for s, h in rates]
    graham = math.prod(p) / (math.prod(p) + math.prod(1 - x for x in p))
    assert decibels(graham) - decibels(bayes_rule) == pytest.approx(
        (len(rates) - 1) * decibels(share), abs=1e-9
    )
