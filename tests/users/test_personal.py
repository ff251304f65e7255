"""What a user's lessons do for that user, and for the others."""

import random

import numpy as np
import pytest

from deciban.core.classifier import Classifier
from deciban.core.events import DAY
from deciban.core.users.people import ALIAS, HOME, own_recipient, user_name
from support.letters import lessons, letter
from support.post import from_sender, signed
from support.site import Mail, Site

ANN, BOB, CAT = (f"{name}@example.org" for name in ("ann", "bob", "cat"))
BULK = "List-Unsubscribe: <https://shop.example/stop>\n"


def news(number, address="news@shop.example", headers=BULK, **envelope):
    return Mail(from_sender(address, "ham", 1000 + number, headers, "The Shop"), **envelope)


def checked(domain):
    return {"authentication": (signed(domain).partition(": ")[2],)}


def good(number):
    return Mail(from_sender(f"person@firm{number}.example", "ham", 2000 + number))


def bad(number):
    return Mail(from_sender(f"offer{number}@example.net", "spam", 2000 + number))


def personal(site, mail, *recipients):
    return site.judge(mail, *recipients).terms.personal


@pytest.mark.parametrize("bob_first", [True, False])
def test_a_junked_newsletter_is_flagged_for_that_user_alone(site, bob_first):
    for spam, user, source in [(True, ANN, None), (False, BOB, "kept")][:: -1 if bob_first else 1]:
        site.teach(news(0), spam, user, source)
    for _ in range(2):
        later = news(1, client="198.51.100.1")
        assert [site.flags(later, user) for user in (ANN, BOB, CAT)] == [True, False, False]
        assert personal(site, good(1), ANN) == 0
        site.rebuild()


def test_several_recipients_get_the_most_lenient_judgement(site):
    site.teach(news(0), False)
    for user in (ANN, BOB):
        site.teach(news(0), True, user, earlier_db=0)
    site.teach(news(0), False)
    assert site.flags(news(1), ANN, BOB)
    assert not site.flags(news(1), ANN, CAT)


def test_the_latest_word_on_a_sender_stands_and_can_be_taken_back(site):
    site.teach(news(0), False)
    site.teach(news(1), True, ANN)
    site.teach(news(2), False, ANN)
    assert not site.flags(news(9), ANN)
    site.teach(news(3), True, ANN)
    site.teach(news(4), False, ANN, "kept")
    assert site.flags(news(9), ANN)
    site.forget(news(3), ANN)
    site.rebuild()
    assert not site.flags(news(9), ANN)


def test_a_newsletter_is_known_at_another_address_of_its_own_domain_only(site):
    site.teach(news(0), True, ANN)
    site.teach(news(1, "one@platform.example"), True, ANN)
    site.barred.add(ANN)
    site.rebuild()
    assert site.flags(news(2, "offers@shop.example"), ANN)
    assert not site.flags(news(3, "orders@shop.example", headers=""), ANN)
    assert not site.flags(news(4, "two@platform.example"), ANN)


@pytest.mark.parametrize("real", [{}, checked("shop.example")])
def test_a_rescue_does_not_help_a_forgery(site, real):
    raw = [from_sender("billing@shop.example", "spam", number) for number in (900, 901)]
    site.barred.add(ANN)
    site.teach(Mail(raw[0], **real), False, ANN)
    assert site.judge(Mail(raw[1], **real), ANN).verdict == "ham"
    forged = Mail(raw[0], client="203.0.113.9", **(real and checked("")))
    assert personal(site, forged, ANN) == 0


def test_junking_a_forgery_does_not_flag_the_real_sender(site):
    site.barred.add(ANN)
    site.teach(news(0, client="203.0.113.9", **checked("")), True, ANN)
    site.teach(news(1, BOB, "", client="203.0.113.9"), True, ANN)
    assert not site.flags(news(2, **checked("shop.example")), ANN)
    assert not site.flags(news(3, BOB, ""), ANN)


def test_one_bad_message_does_not_condemn_a_person_whose_mail_is_read(site):
    for number in range(3):
        site.teach(news(number, headers=""), False, ANN, "kept")
    hacked = Mail(from_sender("news@shop.example", "spam", 7))
    site.teach(hacked, True, ANN)
    assert site.flags(hacked, ANN)
    assert not site.flags(news(5, headers=""), ANN)


def test_a_sender_of_both_kinds_is_judged_by_content(site):
    def form(label, number):
        return Mail(from_sender("form@website.example", label, 3000 + number))

    site.teach(form("spam", 0), True, ANN)
    assert site.flags(form("ham", 1), ANN)
    site.teach(form("ham", 1), False, ANN)
    assert [site.flags(form(label, 2), ANN) for label in ("ham", "spam")] == [False, True]


def test_a_near_copy_from_another_sender_is_flagged_for_its_reporter(site):
    site.barred.add(ANN)
    text = " ".join(f"word{random.Random(n).getrandbits(30):x}" for n in range(150))
    first, second = (
        Mail(f"From: a@{name}.example\nSubject: minutes\n\nDear {name}, {text}".encode())
        for name in ("one", "two")
    )
    site.teach(first, True, ANN)
    assert [site.flags(second, user) for user in (ANN, BOB)] == [True, False]


def test_a_users_own_lesson_never_stops_mail():
    site = Site(reject_db=20)
    site.barred.add(ANN)
    site.teach(news(0), True, ANN)
    judgement = site.judge(news(1), ANN)
    assert (judgement.verdict, judgement.action) == ("spam", "accept")


def test_the_textbook_model_has_no_personal_term_and_takes_the_latest_word():
    site = Site(model="bayes")
    for label, raw in lessons(20):
        site.teach(Mail(raw), label == "spam")
    for number in range(20):
        site.teach(Mail(letter("ham", number)), True, ANN)
    for _ in range(2):
        assert site.admits(Mail(letter("ham", 19))) is True
        assert personal(site, Mail(letter("ham", 19)), ANN) == 0
        site.rebuild()


@pytest.mark.parametrize(("spam", "mail"), [(True, good), (False, bad)])
def test_a_run_of_contradicted_lessons_is_held_back_and_its_user_named(site, spam, mail):
    for number in range(40):
        site.teach(mail(number), spam, ANN)
    assert site.classifier.take_alarm()
    for _ in range(2):
        assert [site.admits(mail(number)) for number in range(40)] == [None] * 40
        assert site.flags(mail(3), ANN) == spam != site.flags(mail(3), BOB)
        restarted = Classifier(site.model, site.classifier.saved())
        assert restarted.contradicted.named(site.time) == {ANN: 40}
        site.rebuild()
    assert site.classifier.contradicted.named(site.time + 8 * DAY) == {}
    for number in range(40):
        site.teach(mail(number), not spam, ANN)
    assert site.flags(mail(3), ANN) != spam
    assert site.classifier.contradicted.named(site.time) == {}


def test_surprising_lessons_wait_until_sound_ones_follow(site):
    for number in range(3):
        site.teach(good(number), True, ANN, earlier_db=-30)
    for _ in range(2):
        assert [site.admits(good(number)) for number in range(3)] == [True, None, None]
        site.rebuild()
    for number in range(5):
        site.teach(bad(number), True, ANN, earlier_db=15)
    site.rebuild()
    assert [site.admits(good(number)) for number in range(3)] == [True] * 3


def test_the_only_teacher_is_never_contradicted():
    site = Site()
    for label, raw in lessons(30):
        site.teach(Mail(raw), label == "spam", ANN)
    for number in range(20):
        site.teach(good(number), True, ANN, earlier_db=-50)
    site.rebuild()
    assert all(site.admits(good(number)) for number in range(20))


def test_a_rebuild_finds_a_user_who_taught_before_the_others():
    site = Site()
    for number in range(40):
        site.teach(good(number), True, ANN)
    for label, raw in lessons(60):
        site.teach(Mail(raw), label == "spam")
    site.rebuild()
    assert site.classifier.contradicted.named(site.time) == {ANN: 40}


def test_a_rebuild_clears_a_user_whom_only_bad_lessons_contradicted(site):
    for number in range(40):
        site.teach(bad(number), True, ANN, earlier_db=-40)
    assert site.admits(bad(20)) is None
    site.rebuild()
    assert site.admits(bad(20)) is True


@pytest.mark.parametrize(
    ("words", "label"),
    [
        ([(False, "", None), (True, ANN, None)], False),
        ([(False, "", None), (True, ANN, None), (True, BOB, None)], True),
        ([(True, ANN, None), (True, BOB, None), (False, "", None)], False),
        ([(True, "", None), (False, ANN, None)], False),
        ([(False, BOB, "kept"), (True, ANN, None)], False),
        ([(False, BOB, "kept"), (False, CAT, "kept"), (True, ANN, None), (True, "d", None)], True),
        ([(True, ANN, None), (False, BOB, "reply"), (False, CAT, "reply")], True),
    ],
)
def test_votes_on_one_message(site, words, label):
    for spam, user, source in words:
        site.teach(good(0), spam, user, source, earlier_db=0)
    assert site.admits(good(0)) is label
    site.rebuild()
    assert site.admits(good(0)) is label


def test_a_senders_record_outweighs_one_user_but_not_two(site):
    site.teach(news(0), False, BOB, "kept")
    site.teach(news(1), True, ANN, earlier_db=0)
    assert site.admits(news(1)) is None
    assert site.teach(news(2), True, CAT, earlier_db=0)
    site.rebuild()
    assert site.admits(news(1)) is True


@pytest.mark.parametrize("seed", range(3))
def test_a_rebuild_depends_only_on_the_lessons_that_survive(site, seed):
    dice, pool = random.Random(seed), [*map(news, range(8)), *map(good, range(8)), bad(0)]
    for _ in range(150):
        mail, user = dice.choice(pool), dice.choice((ANN, BOB, CAT, ""))
        if dice.random() < 0.2 and mail.digest in site.teachings:
            site.forget(mail, user)
        else:
            site.teach(mail, dice.random() < 0.5, user, dice.choice((None, "kept")))
    other = Site()
    other.mail, other.teachings = site.mail, dict(reversed(site.teachings.items()))
    tables = []
    for each in (site, other):
        each.rebuild()
        tables.append(each.classifier.saved().tables)
    assert all(
        np.array_equal(table.rows, tables[1][name].rows) for name, table in tables[0].items()
    )


@pytest.mark.parametrize(
    ("user", "entries", "yes", "no"),
    [
        (ANN, [], [ANN, "ann+shop@example.org"], ["ann@example.net", "anna@example.org"]),
        ("ann", [], [ANN, "ann@example.net", "ann"], [BOB]),
        ("ann", [(ALIAS, ANN, "1", "ann"), (HOME, "", ANN, "ann")], [ANN], ["ann@example.net"]),
        (ANN, [(ALIAS, "sales@example.org", "1", ANN)], ["sales+x@example.org"], [BOB]),
        (ANN, [(ALIAS, BOB, "1", ANN), (ALIAS, BOB, "1", BOB)], [ANN], [BOB]),
        (ANN, [(ALIAS, CAT, "1", ANN), (ALIAS, CAT, "1", BOB)], [ANN], [CAT]),
    ],
)
def test_whose_mail_an_address_is(site, user, entries, yes, no):
    site.barred.add(user)
    site.teach(news(0), True, user)
    for entry in entries:
        site.entries.put(*entry)
    assert [address for address in yes + no if site.flags(news(1), address)] == yes


def test_at_which_address_a_user_got_a_message():
    assert user_name(" Ann+Shop@Example.ORG ") == ANN
    assert own_recipient("ann", [BOB, "ann+x@example.org"]) == ANN
    assert own_recipient("u17", [ANN, ANN]) == ANN
    assert own_recipient("u17", [ANN, BOB]) == ""
    assert own_recipient("u17", [ANN, BOB], delivered_to=BOB) == BOB
    assert own_recipient("u17", [ANN, BOB], delivered_to=CAT) == ""
