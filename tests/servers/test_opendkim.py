"""Forgeries and imitations, through a real Postfix with real OpenDKIM before deciban."""

import pytest

from support import letters, opendkim
from support.mailserver import RECIPIENT, submit
from support.postfix import Postfix
from support.sandbox import OUTSIDE, Sandbox
from support.service import MILTER, Service
from support.traffic import score, values

SUPPLIER = "Northwind Paper <billing@northwind-paper.com>"
COLLEAGUE = "Payroll <payroll@example.org>"
FRIEND = "Garden Club <club@allotments.org>"
LOOK_ALIKES = ("northwind-papers.com", "n0rthwind-paper.com", "invoices-online.net")
# The addresses of the servers that send for each domain. Any other domain sends from STRANGER.
SERVERS = {
    "northwind-paper.com": "198.51.100.10",
    "example.org": "198.18.1.10",
    "allotments.org": "198.18.2.10",
    "lists.net": "198.18.3.10",
}
STRANGER = "203.0.113.66"
OTHERS = {"ham": [f"firm{n}.com" for n in range(8)], "spam": [f"deal{n}.net" for n in range(40)]}
FORGED_RESULTS = [
    f"{opendkim.AUTHSERV_ID}; dkim=pass header.d={{0}}; dmarc=pass header.from={{0}}",
    f"{opendkim.AUTHSERV_ID}; spf=pass smtp.mailfrom={{0}}; dmarc=pass header.from={{0}}",
    "mx.elsewhere.net; dkim=pass header.d={0}; spf=pass smtp.mailfrom={0}",
]
# OpenDKIM cannot read this one, and so leaves it in place.
MALFORMED_RESULT = f"{opendkim.AUTHSERV_ID}; dkim=pass header.d={{0}}; ;; junk"


def domain_in(author):
    return author.rstrip(">").rpartition("@")[2]


def letter(author, number, label="ham"):
    """The same text for the same number, whoever claims to have written it."""
    _, _, subject, _, rest = letters.letter(label, number).split(b"\n", 4)
    head = (
        f"From: {author}\nTo: {RECIPIENT}\nDate: Mon, 1 Jan 2024 12:00:00 +0000\n"
        f"Message-ID: <{label}.{number}@{domain_in(author)}>\n"
    )
    return head.encode() + subject + b"\n" + rest


class Site:
    def __init__(self, sandbox):
        domains = [*SERVERS, *LOOK_ALIKES, *OTHERS["ham"], *OTHERS["spam"]]
        self.dkim = opendkim.OpenDkim(sandbox, domains)
        self.service = Service(sandbox)
        self.service.configure(prior=0.5, authserv_ids=[opendkim.AUTHSERV_ID])
        self.service.start()
        milters = f"{opendkim.MILTER}, {MILTER}"
        self.postfix = Postfix(
            sandbox, smtpd_milters=milters, smtpd_authorized_xclient_hosts=OUTSIDE
        )

    def receive(self, raw, via, client=None):
        """The delivered copy of a message that the server of the domain `via` hands over."""
        with self.postfix.smtp() as session:
            client = client or SERVERS.get(via, STRANGER)
            assert session.docmd("XCLIENT", f"ADDR={client} NAME=out.{via}")[0] == 220
            session.ehlo(f"out.{via}")
            submit(session, raw, sender=f"bounces@{via}")
        return self.postfix.collect(1)[0]

    def genuine(self, author, number, label="ham", client=None):
        domain = domain_in(author)
        return self.receive(self.dkim.signed(letter(author, number, label), domain), domain, client)

    def train(self):
        """Most spam is signed too, so a signature alone shows nothing."""
        for number in range(40):
            other = OTHERS["ham"][number % 8]
            ham = [
                self.genuine((SUPPLIER, COLLEAGUE, FRIEND)[number % 3], number),
                self.genuine(f"office@{other}", 100 + number, client=f"198.19.{number % 8}.1"),
            ]
            author, client = f"Deals <info@{OTHERS['spam'][number]}>", f"198.19.{100 + number}.1"
            spam = [
                self.genuine(author, number, "spam", client),
                self.receive(
                    letter(f"a@junk{number}.net", 100 + number, "spam"), "junk.net", client
                ),
            ]
            yield from (("ham", copy) for copy in ham)
            yield from (("spam", copy) for copy in spam)


@pytest.fixture(scope="module")
def site():
    with Sandbox("postfix", *opendkim.PACKAGES) as sandbox:
        site = Site(sandbox)
        copies = list(site.train())
        for label in ("ham", "spam"):
            site.service.learn(label, [copy for each, copy in copies if each == label])
        sandbox.run("deciban", "rebuild")
        yield site


def above_genuine(site, author, copy):
    return score(copy) - score(site.genuine(author, 999))


@pytest.mark.parametrize("author", [COLLEAGUE, SUPPLIER])
@pytest.mark.parametrize("signer", [None, "deal1.net", "invoices-online.net"])
def test_a_forged_address_scores_20_db_above_the_real_one(site, author, signer):
    raw = letter(author, 999)
    copy = site.receive(
        site.dkim.signed(raw, signer) if signer else raw, signer or domain_in(author), STRANGER
    )
    assert above_genuine(site, author, copy) >= 20


@pytest.mark.parametrize("domain", LOOK_ALIKES)
def test_an_imitation_of_a_supplier_scores_20_db_above_the_real_one(site, domain):
    copy = site.genuine(f"Northwind Paper <billing@{domain}>", 999)
    assert "dkim=pass" in copy.decode()
    assert above_genuine(site, SUPPLIER, copy) >= 20


def test_a_signature_counts_from_any_server(site):
    raw = letter(SUPPLIER, 999)
    signed, unsigned = (
        site.receive(each, "northwind-paper.com", STRANGER)
        for each in (site.dkim.signed(raw, "northwind-paper.com"), raw)
    )
    assert score(signed) < score(unsigned) - 10


def test_the_copy_in_the_mailbox_scores_as_it_did_in_flight(site):
    copy = site.genuine(SUPPLIER, 998)
    assert site.service.ask("score", input=copy)["score_db"] == pytest.approx(score(copy), abs=0.06)


@pytest.mark.parametrize("author", [COLLEAGUE, SUPPLIER])
def test_forged_results_change_nothing(site, author):
    domain, raw = domain_in(author), letter(author, 999)
    expected = values(site.receive(raw, domain, STRANGER), "X-Spam-Status")
    for result in [*FORGED_RESULTS, MALFORMED_RESULT]:
        forged = f"Authentication-Results: {result.format(domain)}\n".encode()
        for copies in (1, 20):
            copy = site.receive(forged * copies + raw, domain, STRANGER)
            assert values(copy, "X-Spam-Status") == expected, result


@pytest.mark.parametrize("author", [FRIEND, COLLEAGUE])
def test_a_list_or_a_forwarder_does_not_get_a_correspondent_flagged(site, author):
    signed = site.dkim.signed(letter(author, 997), domain_in(author))
    posted = b"List-Id: <talk.lists.net>\n" + signed.replace(b"\nSubject: ", b"\nSubject: [talk] ")
    posted += b"--\nThe talk list\n"
    name = author.partition(" <")[0]
    rewritten = posted.replace(author.encode(), f"{name} via talk <talk@lists.net>".encode())
    copies = {
        "forwarded": site.receive(signed, "lists.net"),
        "forwarded, unsigned": site.receive(letter(author, 997), "lists.net"),
        "posted": site.receive(site.dkim.signed(posted, "lists.net"), "lists.net"),
        "From rewritten": site.receive(site.dkim.signed(rewritten, "lists.net"), "lists.net"),
    }
    assert "dkim=fail" in copies["posted"].decode()
    assert [case for case, copy in copies.items() if values(copy, "X-Spam-Flag")] == []
