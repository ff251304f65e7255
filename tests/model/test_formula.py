"""The formula of docs/model.md in plain NumPy, against the compiled model."""

import re
from collections import defaultdict

import numpy as np
import pytest

from deciban.core.delivery import Delivery, Envelope
from deciban.core.message.intake import take
from deciban.core.model.corrected import calibration as c
from deciban.core.model.corrected import learner as learning
from deciban.core.model.corrected import weights as w
from deciban.core.model.corrected.layout import FRAGMENT_ROWS, HEADER_ROWS, TABLE_ROWS, WORD_ROWS
from deciban.core.model.interface import Example, State
from deciban.core.model.records import look_up
from deciban.core.model.registry import MODELS
from deciban.core.sender import facts
from deciban.core.sender.claim import record_key
from support.letters import lessons, letter
from support.sandbox import ROOT

MODEL = MODELS["corrected"]
SOURCES = {True: ["correction"] * 3 + ["import"], False: ["correction", "kept", "reply", "import"]}
DB = 10 / np.log(10)


def features(raw):
    """With no client, nothing proves a sender, so that the sender term is its traits alone."""
    return MODEL.features(Delivery(take(raw).message(), Envelope(sender="a@example.com")))


def rows_of(example):
    return np.asarray(example.features.slots) % TABLE_ROWS


def logistic(x):
    return 1 / (1 + np.exp(-x))


def log_odds(rows, taught):
    """`taught` has an (example, pull, memory) for each lesson."""
    sums = defaultdict(lambda: np.zeros(4))
    for example, pull, memory in taught:
        for row in rows_of(example).tolist():
            sums[row] += (example.spam, not example.spam, pull, memory)
    s, h, pull, memory = np.array([sums[row] for row in rows.tolist()]).T
    spam = sum(example.spam for example, _, _ in taught)
    ham = len(taught) - spam
    trait, body = rows < HEADER_ROWS[0], rows >= WORD_ROWS[0]
    header, word = ~trait & ~body, body & (rows < FRAGMENT_ROWS[0])

    floor = np.where(trait, w.TRAIT_SMOOTHING, w.SMOOTHING) / np.sqrt(spam * ham)
    lean = ((ham + 1) / (spam + 1)) ** w.LEAN
    bayes = np.log((s / spam + floor * lean) / (h / ham + floor / lean))
    strength = w.LEAST_STRENGTH + abs(bayes)
    say = np.where(word, w.WORD_SAY, 1) * strength

    def size(kind):
        return (say * strength)[kind].sum()

    def balance(kind):
        return (say * bayes)[kind].sum() / (size(kind) + w.SHORT)

    reach = w.REACH * min(spam, ham) / (min(spam, ham) + w.REACH_LESSONS)
    length = ((size(~trait) + w.SHORT) / w.USUAL) ** w.LENGTH_POWER
    header_share = w.HEADER_SHARE * size(header) / (size(header) + w.SHORT)
    vote = reach * (w.HEADER_SHARE * balance(header) + (1 - header_share) * length * balance(body))
    scale = 1 / np.sqrt((strength**2)[~trait].sum() + w.SHORT)
    weight = np.where(trait, w.TRAIT_GAIN * strength, strength**2)
    return {
        "vote": vote,
        "correction": scale * (weight * pull)[~trait].sum(),
        "recall": (memory / np.maximum(s + h, 1) ** 2)[body].sum() / (body.sum() + w.SHORT),
        "traits": reach * balance(trait) + scale * (weight * pull)[trait].sum(),
        "scale": scale,
        "effect": scale * weight.sum(),
    }


def evidence(x, spam, ham, corrected_spam, corrected_ham, replies, slope, offset):
    missed = corrected_spam / (spam + 1) - corrected_ham / (ham + 1)
    ratio = np.log((ham + 1) / (spam + 1))
    fair = (1 - max(0, missed)) * min(1, min(spam, ham) / c.MIX_LESSONS)
    excess = fair * max(0, abs(ratio) - c.MILD_MIX)
    mix = c.MIX * ratio - c.SPAM_MIX * excess if ratio < 0 else c.HAM_MIX * excess
    pairs = spam * (ham - (1 - c.REPLY_WEIGHT) * replies)
    maturity = pairs / (pairs + c.MISSED_GAIN_LESSONS**2)
    gain = c.GAIN * (1 + c.MISSED_GAIN * missed * maturity)
    unbounded = gain * (slope * (x + mix) + offset) + c.SHIFT * (1 + missed)
    own, other = (spam, ham) if unbounded > 0 else (ham, spam)
    caution = 1 / (1 + c.REPLY_CAUTION * replies / (ham + 1) / (ham + c.REPLY_CAUTION))
    unbounded *= caution if unbounded > 0 else c.HAM_GAIN
    trusted = other * min(1, c.FULL_BOUND_UP_TO_RATIO * other / own)
    bound = c.FIRST_BOUND + c.BOUND_A_LESSON * trusted
    return DB * unbounded / (1 + (unbounded / bound) ** 4) ** 0.25


@pytest.fixture(scope="module", params=[(25, 25), (30, 3), (6, 30)])
def trained(request):
    spam, ham = ([raw for label, raw in lessons(30) if label == own] for own in ("spam", "ham"))
    mail = [(True, raw) for raw in spam[: request.param[0]]] + [(True, letter("ham", 77))]
    mail += [(False, raw) for raw in ham[: request.param[1]]]
    examples = [
        Example(b"%d" % n, features(raw), is_spam, SOURCES[is_spam][n % 4])
        for n, (is_spam, raw) in enumerate(mail)
    ]
    learner = MODEL.learner()
    list(learner.learn_all(lambda: iter(examples)))
    ledger = look_up(learner.tables()["lessons"], [record_key(e.digest.hex()) for e in examples])
    taught = [
        (example, pull * w.PULL_UNIT, (packed >> 16) * w.MEMORY_UNIT)
        for example, (pull, packed) in zip(examples, ledger, strict=True)
    ]
    return State(learner.tables(), learner.summary()), taught


def test_the_terms_are_those_of_the_formula(trained):
    state, taught = trained
    mixed = letter("ham", 900, "winner prize casino bonus cheap pills offer claim")
    for raw in (letter("ham", 901), letter("spam", 902), letter("ham", 77), mixed):
        found = features(raw)
        parts = log_odds(np.asarray(found.slots) % TABLE_ROWS, taught)
        x = parts["vote"] + parts["correction"] + parts["recall"]
        content = evidence(x, *state.summary)
        sender = evidence(x + parts["traits"], *state.summary) - content
        # The compiled logarithm is a rough one.
        assert MODEL.evidence(found, state) == pytest.approx((content, sender), abs=0.1)


def test_after_a_rebuild_each_pull_is_what_the_other_lessons_leave(trained):
    state, taught = trained
    _, ham, _, corrected_ham, *_ = state.summary
    margin = learning.CORRECTION_MARGIN * min(1, 2 * corrected_ham / (ham + 1))
    for place, (example, pull, _) in list(enumerate(taught))[::3]:
        parts = log_odds(rows_of(example), taught[:place] + taught[place + 1 :])
        sign = 1 if example.spam else -1
        held_out = parts["vote"] + parts["correction"] + parts["traits"]
        belief = logistic(learning.DOUBT_SLOPE * (sign * parts["vote"] + learning.DOUBTFUL_VOTE))
        error = logistic(margin - sign * (held_out + pull * parts["effect"]))
        cost = learning.COST * (c.REPLY_WEIGHT if example.source == "reply" else 1)
        wanted = sign * cost * belief * parts["scale"] * error
        assert pull * parts["effect"] == pytest.approx(wanted * parts["effect"], abs=0.15)


def test_the_manual_gives_each_constant_its_value():
    manual = (ROOT / "docs" / "model.md").read_text()
    for module in (w, c, learning, facts):
        for name, value in vars(module).items():
            if isinstance(value, float) and not re.search("^_|_UNIT$|_PER_NAT$", name):
                assert f"`{name}` {value:g}" in manual
