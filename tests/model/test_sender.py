"""The sender term, on made-up mail with its envelope."""

import pytest

from deciban.core.delivery import Delivery, Envelope
from deciban.core.message.intake import take
from deciban.core.model.interface import Example, State
from deciban.core.model.registry import MODELS
from deciban.core.sender.likeness import domain_skeleton
from support.letters import letter

MODEL = MODELS["corrected"]
SUPPLIER = "Northwind Paper <billing@northwind-paper.com>"
UNSIGNED = "Garden Club <club@allotments.org>"
FRIEND = "Maria Santos <maria.santos@gmail.com>"
HOME, ELSEWHERE = "198.51.100.10", "203.0.113.66"


def delivery(author, number=999, label="ham", client=ELSEWHERE, signer="", host="", dmarc="none"):
    raw = f"From: {author}\n".encode() + letter(label, number).partition(b"\n")[2]
    dkim = f"dkim=pass header.d={signer}" if signer else "dkim=none"
    results = (f"mx.example.com; {dkim}; dmarc={dmarc}",)
    envelope = Envelope(client, host, recipients=("office@fabrikam.de",), authentication=results)
    return Delivery(take(raw).message(), envelope)


class Site:
    def __init__(self):
        self.learner, self.taught = MODEL.learner(), 0

    def teach(self, mail, spam=False):
        self.taught += 1
        example = Example(b"%d" % self.taught, MODEL.features(mail), spam)
        self.learner.learn(example)
        return example

    @property
    def state(self):
        return State(self.learner.tables(), self.learner.summary())

    def terms(self, mail):
        return MODEL.evidence(MODEL.features(mail), self.state)

    def db(self, mail):
        return sum(self.terms(mail))

    def proves(self, mail):
        return MODEL.proves_sender(mail, MODEL.features(mail), self.state)

    def warns(self, mail):
        reasons = MODEL.explain(mail, self.state)
        return any(r.source == "sender" and r.spam is None and r.db > 12 for r in reasons)


def new_site():
    """One lesson from each known sender, and none of forgery."""
    site = Site()
    for n in range(20):
        for label, domain in (("ham", f"firm{n}.com"), ("spam", f"deal{n}.com")):
            client = f"198.{18 + (label == 'spam')}.{n}.1"
            mail = delivery(f"Support <info@{domain}>", n, label, client, domain)
            site.teach(mail, label == "spam")
    site.teach(delivery(SUPPLIER, 100, client=HOME, signer="northwind-paper.com", host="a.esp.net"))
    site.teach(delivery(UNSIGNED, 101, client="192.0.2.10", host="mx1.hosting.net"))
    site.teach(delivery(FRIEND, 102, signer="gmail.com"))
    return site


@pytest.fixture(scope="module")
def site():
    return new_site()


def genuine(number=999, label="ham"):
    return delivery(SUPPLIER, number, label, HOME, "northwind-paper.com")


@pytest.mark.parametrize(
    "author",
    [
        "billing@northwind-papers.com",
        "billing@n0rthwind-paper.com",
        "billing@northwindpaper.net",
        "billing@nortwhind-paper.com",
        "billing@northwind-paper.co",
        "billing@nоrthwind-рaper.com",
        "billing@northwind-paper-invoices.com",
        "billing@northwind-paper.com.invoices.net",
        "Northwind Paper <billing@northwind-paper.org>",
        "Northwind Paper <billing@invoices-online.net>",
        "NORTHWIND PAPER Accounts <x@invoices-online.net>",
        "Nоrthwind Páper <northwind@gmail.com>",
    ],
)
def test_an_imitation_scores_20_db_above_the_real_sender(site, author):
    domain = ".".join(author.rstrip(">").rpartition("@")[2].split(".")[-2:])
    imitation = delivery(author, signer=domain)
    assert site.warns(imitation) and site.db(imitation) >= site.db(genuine()) + 20


@pytest.mark.parametrize("author", ["ceo@fabrikarn.de", "Fabrikam IT <it@helpdesk.net>"])
def test_the_recipients_domain_is_known_without_a_lesson(site, author):
    assert site.warns(delivery(author))


@pytest.mark.parametrize(
    "author",
    [
        "Support <help@newcomer.com>",
        "South Paper <billing@southwest-paper.com>",
        "billing@northwind-paper.org",
        "Peter Jones <peter@gmail.com>",
        "Garden Club <club@allotments.org>",
        "",
        "<>",
        "a@xn--.com",
        "a@xn--99999999999.com",
        "@" * 3000,
    ],
)
def test_other_senders_get_no_warning(site, author):
    assert not site.warns(delivery(author))


@pytest.mark.parametrize("signer", ["", "deal1.com"])
def test_a_forged_address_scores_20_db_above_the_real_one(site, signer):
    assert site.db(delivery(SUPPLIER, signer=signer)) >= site.db(genuine()) + 20
    colleague = "payroll@fabrikam.de"
    real = delivery(colleague, signer="fabrikam.de")
    assert site.db(delivery(colleague, signer=signer)) >= site.db(real) + 20


def test_the_content_term_does_not_depend_on_the_envelope(site):
    mail = genuine()
    assert site.terms(mail)[0] == site.terms(Delivery(mail.message))[0]


def test_what_proves_a_sender(site):
    assert site.proves(delivery(SUPPLIER, signer="mail.northwind-paper.com"))
    assert site.proves(delivery(UNSIGNED, client="192.0.2.99"))
    assert site.proves(delivery(UNSIGNED, host="mx2.hosting.net"))
    assert not site.proves(delivery(UNSIGNED))
    assert not site.proves(delivery(UNSIGNED, client="192.0.2.99", dmarc="fail"))
    assert not site.proves(Delivery(genuine().message))
    # Another customer of the service through which the supplier sends its signed mail.
    assert not site.proves(delivery(SUPPLIER, client=HOME, signer="esp.net", host="a.esp.net"))


def test_at_a_shared_provider_the_record_belongs_to_the_address(site):
    def records(author):
        reasons = MODEL.explain(delivery(author, signer="gmail.com"), site.state)
        return [(r.text, r.ham) for r in reasons if r.text.startswith("the record")]

    assert records(FRIEND) == [("the record of maria.santos@gmail.com", 1)]
    assert records("someone@gmail.com") == []


def test_a_list_is_no_reason_to_flag_and_one_lesson_ends_the_warning():
    site = new_site()
    relayed = {"client": "198.18.99.1", "signer": "lists.net", "dmarc": "fail"}
    assert site.warns(delivery(SUPPLIER, **relayed)) and site.db(delivery(SUPPLIER, **relayed)) < 0
    site.teach(delivery(SUPPLIER, 200, **relayed))
    assert not site.warns(delivery(SUPPLIER, **relayed))
    assert site.warns(delivery(SUPPLIER, dmarc="fail"))


def test_forgeries_taught_as_spam_spoil_no_record():
    def record():
        return [r for r in MODEL.explain(genuine(), site.state) if r.text.startswith("the record")]

    site = new_site()
    before = record()
    for number in range(5):
        site.teach(delivery(SUPPLIER, 300 + number, "spam"), spam=True)
    assert record() == before != []


def test_a_forgotten_lesson_leaves_no_record():
    site = Site()
    examples = [site.teach(genuine(n), spam=n == 2) for n in range(3)]
    examples.append(site.teach(delivery(UNSIGNED, host="mx.hosting.net")))
    assert site.state.tables["senders"].rows.any()
    for example in examples:
        site.learner.unlearn(example)
    assert not any(table.rows.any() for table in site.state.tables.values())


def test_with_no_ham_taught_a_warning_flags_nothing():
    site = Site()
    for number in range(30):
        site.teach(delivery("a@deal.com", number, "spam"), spam=True)
    assert site.db(delivery("payroll@fabrikam.de", label="spam")) < 19.9


def test_an_international_domain_is_compared_as_it_is_shown():
    assert domain_skeleton("раураl.com".encode("idna").decode()) == domain_skeleton("paypal.de")
