"""Addresses, domains, trace headers and authentication results."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from publicsuffixlist import PublicSuffixList

from deciban.core.delivery import Envelope
from deciban.core.envelope.authentication import Authentication, authentication_of
from deciban.core.envelope.domains import domain_of, registrable_domain, suffix_list
from deciban.core.envelope.mailboxes import Mailbox, addresses_in, mailbox_of
from deciban.core.envelope.networks import Networks, network_of, plain_ip
from deciban.core.envelope.received import hop_of
from deciban.core.envelope.trust import Trust, envelope_of
from deciban.core.message.intake import take

TRUST = Trust(["MX.example.org"], ["198.51.100.0/24"])
REPORTED = Envelope("203.0.113.9", "out.shop.example", "out", "a@shop.example", ("b@example.org",))
PASSED = "mx.example.org; dkim=pass header.d=shop.example"


def message(*headers):
    return take(("\n".join(headers) + "\nSubject: x\n\ntext\n").encode()).message()


def believed(*values):
    headers = [f"Authentication-Results: {value}" for value in values]
    return authentication_of(envelope_of(message(*headers), TRUST, REPORTED).authentication)


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("Mail.Example.CO.UK.", "example.co.uk"),
        ("a.b.shop.example", "shop.example"),
        ("a.someone.github.io", "someone.github.io"),
        ("www.bücher.de", "xn--bcher-kva.de"),
        ("gov.uk", "gov.uk"),
        ("192.0.2.1", ""),
        ("[192.0.2.1]", ""),
        ("", ""),
    ],
)
def test_registrable_domains(host, domain):
    assert registrable_domain(host) == domain_of("a@" + host) == domain


@pytest.mark.parametrize(
    ("value", "name", "address"),
    [
        ("A@Example.org", "", "a@example.org"),
        ("<a@example.org>", "", "a@example.org"),
        ("The Shop <a@example.org>", "The Shop", "a@example.org"),
        ('"Shop, The" <a@example.org>', "Shop, The", "a@example.org"),
        ("Shop, The <a@example.org>", "Shop, The", "a@example.org"),
        ("a@example.org (The Shop)", "The Shop", "a@example.org"),
        ('"Bank <b@bank.example>" <a@example.org>', "Bank <b@bank.example>", "a@example.org"),
        ("Bank <b@bank.example> <a@example.org>", "Bank <b@bank.example>", "a@example.org"),
        ("<a@example.org> (<b@bank.example>)", "<b@bank.example>", "a@example.org"),
        ('"b@bank.example"@example.org', "", '"b@bank.example"@example.org'),
        ('"Unclosed <a@example.org>', "Unclosed", "a@example.org"),
        ("Nobody", "Nobody", ""),
    ],
)
def test_mailboxes(value, name, address):
    assert mailbox_of(value) == Mailbox(name, address)


def test_address_lists():
    value = 'Team: "X, x@y" <A@x.example>, b@x.example (c@d);, Doe, J <c@x.example>, nobody:;'
    assert addresses_in(value) == ["a@x.example", "b@x.example", "c@x.example"]


def test_networks():
    networks = Networks(["192.0.2.0/24", "2001:db8::/32"])
    assert all(ip in networks for ip in ("192.0.2.255", "::ffff:192.0.2.1", "2001:DB8::1"))
    assert not any(ip in networks for ip in ("192.0.3.0", "192.0.2.256", "", "name"))
    assert plain_ip("IPv6:::FFFF:192.0.2.1") == "192.0.2.1"
    assert network_of("192.0.2.7") == "192.0.2.0/24"
    assert network_of("2001:db8:1:2::3") == "2001:db8:1::/48"


@pytest.mark.parametrize(
    ("clause", "hop"),
    [
        ("helo (name.example [192.0.2.1])", ("192.0.2.1", "name.example", "helo")),
        ("[127.0.0.1] (unknown [192.0.2.1])", ("192.0.2.1", "", "[127.0.0.1]")),
        ("helo (name.example. [IPv6:2001:DB8:0::1])", ("2001:db8::1", "name.example", "helo")),
        ("helo (u@name.example [192.0.2.1] (may be forged))", ("192.0.2.1", "", "helo")),
        ("helo ([192.0.2.1])", ("192.0.2.1", "", "helo")),
        (
            "name.example ([192.0.2.1]:25 helo=[10.0.0.1])",
            ("192.0.2.1", "name.example", "[10.0.0.1]"),
        ),
        ("[192.0.2.1] (port=25 helo=[10.0.0.1])", ("192.0.2.1", "", "[10.0.0.1]")),
        ("unknown (HELO helo) (192.0.2.1)", ("192.0.2.1", "", "helo")),
        ("helo (192.0.2.1)", ("192.0.2.1", "", "helo")),
    ],
)
def test_received_headers(clause, hop):
    assert hop_of(f"from {clause} by mx.example.org (MTA) with ESMTP id 1; date") == hop


def test_results_are_read():
    assert believed(
        "mx.example.org/4F2; dmarc=pass (p=none (really); dkim=pass) header.from=shop.example",
        'mx.example.org 1; SPF = Pass smtp.mailfrom="a;b"@bounce.shop.example',
        'mx.example.org; dkim=fail reason="x; dkim=pass header.d=a.example" header.d=b.example;'
        " dkim=pass (2048-bit key) header.d=news.shop.example; dkim/1=pass header.i=@esp.example",
    ) == Authentication(("shop.example", "esp.example"), "shop.example", "pass", True)


@pytest.mark.parametrize("real", [[], ["mx.example.org; dkim=none"], [PASSED]])
@pytest.mark.parametrize(
    "forged",
    [
        "other.example; dkim=pass header.d=bank.example; dmarc=pass",
        "mx.example.org.evil.example; dkim=pass header.d=bank.example",
        "(mx.example.org;) evil.example; dkim=pass header.d=bank.example",
        "mx.example.org; spf=pass smtp.mailfrom=bank.example; dmarc=pass",
    ],
)
def test_forged_results_change_nothing(real, forged):
    assert believed(*real, forged) == believed(*real)


def test_nothing_below_the_sites_dkim_result_counts():
    assert believed(PASSED, PASSED.replace("shop", "bank")).dkim == ("shop.example",)


def test_a_dmarc_failure_counts_without_a_dkim_result():
    assert believed("mx.example.org; dmarc=fail", "mx.example.org; dmarc=pass").dmarc == "fail"


def test_no_result_is_trusted_by_default():
    mail = message(f"Authentication-Results: {PASSED}")
    assert envelope_of(mail, Trust(), REPORTED) == REPORTED


TRACE = (
    "Return-Path: <A@shop.example>",
    "Delivered-To: b@example.org",
    "Received: from mx.example.org ([192.0.2.25]) by imap.example.org with LMTP id 1",
    "Received: from localhost (localhost [127.0.0.1]) by mx.example.org (Postfix) with ESMTP",
    "Received: from mx2 (mx2.example.org [198.51.100.2]) by mx.example.org (Postfix) with ESMTP",
    "Received: from out (out.shop.example [203.0.113.9])\n\tby mx2 (Postfix) with ESMTP",
    "Received: from bank (bank.example [192.0.2.66]) by out with ESMTP",
)


def test_a_file_gives_the_envelope_that_the_mta_reported():
    assert envelope_of(message(*TRACE), TRUST) == REPORTED
    assert envelope_of(message("From: a@b.example"), TRUST) == Envelope()


def test_behind_a_relay_the_client_is_the_first_hop_outside():
    relayed = Envelope(
        "198.51.100.2", "mx2.example.org", "mx2", "a@shop.example", ("b@example.org",)
    )
    assert envelope_of(message(*TRACE[5:]), TRUST, relayed) == REPORTED


def test_other_clients_trace_headers_are_ignored():
    assert envelope_of(message(*TRACE[6:]), TRUST, REPORTED) == REPORTED


WORDS = [*'<>()[]";:,@\\=. ü', "from ", " by ", "dkim=pass ", "header.d=", "1.2.3.4", "::1", "a"]


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(WORDS), max_size=30).map("".join))
def test_any_text_is_read(text):
    for address in (mailbox_of(text).address, *addresses_in(text)):
        assert address == address.lower()
        assert domain_of(address).count("@") == 0
    hop = hop_of("from " + text)
    assert hop is None or plain_ip(hop.client) == hop.client
    assert believed(PASSED, "mx.example.org;" + text) == believed(PASSED)
    assert authentication_of([text]).checked


def test_registrable_domains_are_those_of_the_lists_own_library():
    library = PublicSuffixList()
    for name in filter(str.isascii, [*suffix_list(), "unlisted"]):
        for host in (name, f"a.{name}", f"b.a.{name}", f"c.b.a.{name}", f"a..{name}"):
            assert registrable_domain(host) == (library.privatesuffix(host) or host)
