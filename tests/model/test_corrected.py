import math
import random

import numpy as np
import pytest

from deciban.core.classifier import Classifier
from deciban.core.delivery import Delivery
from deciban.core.message.intake import RESERVED_HEADERS, take
from deciban.core.model.corrected import arithmetic
from deciban.core.model.registry import MODELS
from support import trials
from support.disguises import TRICKS, Draft, near_copy
from support.learning import evidence_of, lesson
from support.letters import UNSEEN, lessons, letter

MODEL = MODELS["corrected"]


def features(raw):
    return MODEL.features(Delivery(take(raw).message()))


def taught(mail):
    classifier = Classifier(MODEL)
    for label, raw in mail:
        classifier.change(None, lesson(features(raw), label == "spam", take(raw).identity()))
    return classifier


def evidence(classifier, raw):
    return evidence_of(classifier, features(raw))


def test_the_score_grows_with_the_lessons_from_zero():
    spam, ham = letter("spam", 999), letter("ham", 999)
    steps = [taught(lessons(count)) for count in (0, 3, 10, 40)]
    assert evidence(steps[0], spam) == evidence(steps[0], ham) == 0
    assert np.all(np.diff([evidence(step, spam) for step in steps]) > 0)
    assert np.all(np.diff([evidence(step, ham) for step in steps]) < 0)


def test_spam_lessons_alone_flag_nothing():
    classifier = taught(each for each in lessons(300) if each[0] == "spam")
    assert not trials.is_flagged([evidence(classifier, raw) for raw in UNSEEN]).any()


@pytest.mark.parametrize(
    "header",
    [
        "X-Spam-Flag: YES",
        "X-Rspamd-Score: 15.2",
        "X-Bogosity: Spam, tests=bogofilter",
        "X-DSPAM-Result: Spam",
        "X-MS-Exchange-Organization-SCL: 9",
        "Authentication-Results: mx.example.org; dkim=fail",
        "Status: RO",
        "X-Keywords: Junk",
        "X-Mozilla-Status: 0001",
        "Content-Length: 100",
        "Delivered-To: junk@example.org",
        "Received: by mx.example.org; 1 Jan 2021 10:00:00 +0000",
    ],
)
def test_verdicts_and_bookkeeping_are_not_evidence(header):
    raw = letter("spam", 0)
    assert features(f"{header}\n".encode() + raw).slots.tolist() == features(raw).slots.tolist()


def test_no_flood_can_crowd_out_a_header_that_it_reads():
    assert MODEL.headers <= RESERVED_HEADERS


@pytest.mark.parametrize(
    ("spam", "ham"),
    [
        ("恭喜您获得大奖请立即点击领取现金", "明天下午的会议改到三楼请带上报告"),
        ("今すぐクリックして賞金を受け取ろう", "明日の会議は午後三時に変更します"),
        ("ยินดีด้วยคุณได้รับรางวัลคลิกเลย", "พรุ่งนี้มีประชุมเรื่องงบประมาณ"),
    ],
)
def test_scripts_without_spaces(spam, ham):
    def message(text, number):
        return f"Content-Type: text/plain; charset=utf-8\n\n{number}{text[number:]}\n".encode()

    texts = {"spam": spam, "ham": ham}
    classifier = taught((label, message(texts[label], n)) for n in range(5) for label in texts)
    assert evidence(classifier, message(ham, 7)) < -5 < 5 < evidence(classifier, message(spam, 7))


def test_mail_with_no_text():
    def message(name, number):
        return f"Content-Type: application/pdf; name={name}{number}.pdf\n\n{name}\n".encode()

    names = {"spam": "prize-", "ham": "minutes-"}
    classifier = taught((label, message(names[label], n)) for n in range(5) for label in names)
    assert (
        evidence(classifier, message("minutes-", 9))
        < 0
        < evidence(classifier, message("prize-", 9))
    )


@pytest.mark.parametrize("label", ["spam", "ham"])
def test_one_correction_carries_to_copies(label):
    raw = letter(
        "ham" if label == "spam" else "spam", 999, "Quite unlike all other mail so far. " * 3
    )
    classifier = taught([*lessons(40), (label, raw)])
    copies = [evidence(classifier, near_copy(raw, seed)) for seed in range(5)]
    assert {trials.POLICY.verdict(db) for db in copies} == {label}
    assert [evidence(classifier, each) > 0 for each in UNSEEN] == [False, True] * 5


@pytest.mark.parametrize("trick", TRICKS)
def test_cheap_tricks_fail(trick):
    innocent = b" ".join(letter("ham", number) for number in range(50)).decode()
    disguised = TRICKS[trick](Draft(letter("spam", 999)), innocent)
    assert evidence(taught(lessons(40)), disguised) > 20


@pytest.mark.parametrize("seed", range(5))
def test_any_history_keeps_exact_counts_and_explains_its_scores(seed):
    dice, classifier, known = random.Random(seed), Classifier(MODEL), {}
    pool = [raw for _, raw in lessons(15)]
    for _ in range(150):
        raw, spam = dice.choice(pool), dice.choice([True, False, None])
        after = None if spam is None else lesson(features(raw), spam, raw)
        classifier.change(known.get(raw), after)
        known[raw] = after
        assert math.isfinite(evidence(classifier, dice.choice(pool)))
    assert (
        sum(
            reason.db
            for reason in MODEL.explain(Delivery(take(UNSEEN[0]).message()), classifier.state())
        )
        != 0
    )
    for before in known.values():
        classifier.change(before, None)
    assert not any(table.rows.any() for table in classifier.saved().tables.values())
    assert evidence(classifier, pool[0]) == 0


def test_portable_arithmetic_agrees_with_the_c_library():
    for x in np.random.default_rng(0).uniform(-40, 40, 200).tolist():
        assert arithmetic.exp(x) == pytest.approx(math.exp(x), rel=1e-9)
        assert arithmetic.log(math.exp(x)) == pytest.approx(x, abs=1e-9)
