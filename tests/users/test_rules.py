"""Allow and block rules, and thresholds by recipient."""

import json

import pytest

from deciban.config_file import load_settings
from deciban.core.users.rules import RULE, domains_over, scope_name, sender_name
from deciban.errors import ConfigError
from support.letters import letter
from support.post import deliver, from_sender, signed
from support.site import Mail, Site

ANN, BOB, EVE = "ann@example.org", "bob@example.org", "eve@example.net"
SUPPLIER = "billing@mail.supplier.example"


def invoice(number=0, signer="supplier.example", label="spam"):
    return from_sender(SUPPLIER, label, 500 + number, signed(signer))


def test_an_allowed_sender_is_never_stopped_and_a_forgery_gets_no_help(host):
    host.reload(reject_db=20)
    forged = deliver(host, invoice(signer=""), ANN)
    assert deliver(host, invoice(), ANN).action == forged.action == "reject"
    added = host.run("allow", "@Supplier.Example", "--for", "Example.org")
    assert added.stdout == "added: allow supplier.example for example.org\n"
    assert "cannot prove 1 of the last 2 messages" in added.stderr

    real = deliver(host, invoice(), ANN)
    status = real.headers["X-Spam-Status"]
    assert real.action == "accept"
    assert status.startswith("No, score=-5.")
    assert status.endswith(" entry=allow:supplier.example")
    assert "example.org" not in status
    assert deliver(host, invoice(), EVE).action == "reject"
    assert deliver(host, invoice(signer=""), ANN).action == "reject"
    assert deliver(host, invoice(signer="other.example"), ANN).action == "reject"
    assert "allow supplier.example for example.org" in host.run("history", "--json").stdout
    assert (
        "allow supplier.example" in host.run("explain", "--to", ANN, "-", input=invoice(1)).stdout
    )

    assert host.run("block", "supplier.example", "--remove", check=False).returncode == 1
    host.run("allow", "supplier.example", "--for", "example.org", "--remove")
    assert deliver(host, invoice(), ANN).action == "reject"
    assert host.run("rules").stdout == "none\n"


def test_a_block_flags_and_does_not_reject_and_is_backed_up(host, start):
    host.reload(reject_db=20)
    host.run("block", SUPPLIER)
    delivered = deliver(host, invoice(label="ham"), ANN)
    assert (delivered.action, delivered.flagged, delivered.term("score")) == ("accept", True, 20)
    assert deliver(host, letter("ham", 700), ANN, sender=SUPPLIER).flagged

    other = start(workers=1)
    other.run("restore", host.must("BACKUP")["backup"])
    other.stop()
    assert deliver(other.start(), invoice(label="ham"), ANN).flagged
    rule = json.loads(other.run("rules", "--json").stdout)
    assert (rule["effect"], rule["name"], rule["scope"]) == ("block", SUPPLIER, "")


def test_allow_says_when_the_site_cannot_prove_a_sender(trained):
    assert "set authserv_ids" in trained.run("allow", "supplier.example").stderr
    assert deliver(trained, invoice(), ANN).flagged
    deliver(trained, from_sender(SUPPLIER, "ham", 800), ANN)
    trained.learn("ham", from_sender(SUPPLIER, "ham", 800))
    assert not deliver(trained, invoice(1), ANN).flagged
    assert deliver(trained, invoice(2), ANN, client="203.0.113.9").term("rule") == 0
    assert "neither an address nor a domain" in trained.run("allow", "a b", check=False).stderr


def test_the_most_specific_rule_wins(site):
    mail = Mail(invoice(), authentication=(signed("supplier.example").partition(": ")[2],))
    rules = [
        (name, scope)
        for scope in ("", "example.org", ANN)
        for name in ("supplier.example", "mail.supplier.example", SUPPLIER)
    ]
    for place, (name, scope) in enumerate(rules):
        site.entries.put(RULE, name, ("allow", "block")[place % 2], scope)
        assert site.judge(mail, "ann+x@example.org").verdict == ("ham", "spam")[place % 2]
    assert site.judge(mail, ANN).rule == f"allow {SUPPLIER} for {ANN}"
    assert site.judge(mail, BOB).rule == f"block {SUPPLIER} for example.org"
    assert site.judge(mail, BOB, ANN).verdict == "ham"


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("*@Shop.Example", "shop.example"),
        ("*.shop.example.", "shop.example"),
        ("Ann Lee <Ann@Shop.example>", "ann@shop.example"),
        ("mailto:a@bücher.example", "a@xn--bcher-kva.example"),
    ],
)
def test_senders_as_people_type_them(typed, name):
    assert sender_name(typed) == name


@pytest.mark.parametrize("typed", ["", "ann", "co.uk", "a*@b.example", "a\nb.example", "192.0.2.1"])
def test_what_is_no_sender(typed):
    with pytest.raises(ValueError, match="domain"):
        sender_name(typed)


def test_scopes_and_domains():
    assert [scope_name(each) for each in ("@Example.org", "<Ann+x@example.org>")] == [
        "example.org",
        ANN,
    ]
    assert domains_over("a@x.y.example.co.uk") == [
        "x.y.example.co.uk",
        "y.example.co.uk",
        "example.co.uk",
    ]
    assert domains_over("ann") == domains_over("a@[192.0.2.1]") == []


def test_thresholds_are_inherited_from_the_site_and_the_domain():
    thresholds = {"Example.org": {"spam_db": 10, "reject_db": "Off"}, ANN: {"spam_db": "40"}}
    site = Site(
        15, prior=0.5, reject_db=20, thresholds=thresholds | {"example.com": {"spam_db": 30}}
    )
    mail = Mail(letter("ham", 0))
    assert [site.judge(mail, each).required_db for each in (EVE, BOB, ANN)] == [20, 10, 40]
    assert [site.flags(mail, *each) for each in ([EVE], [BOB], [BOB, ANN])] == [False, True, False]
    site.prior_db = 25
    assert [site.judge(mail, each).action for each in (EVE, BOB, "a@example.com")] == [
        "reject",
        "accept",
        "accept",
    ]


def test_thresholds_reach_the_milter(trained):
    with trained.config.open("a") as file:
        file.write('[thresholds."example.org"]\nspam_db = 999\n')
    trained.stop()
    trained.start()
    assert deliver(trained, letter("spam", 900), EVE).flagged
    assert deliver(trained, letter("spam", 900), ANN).term("required") == 999


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[thresholds.example.org]\nspam_db = 5", "with the quotes"),
        ('[thresholds."example.org"]\nworkers = 5', "workers is for the whole site"),
        ('[thresholds."example.org"]\nspamdb = 5', "did you mean spam_db"),
        ('[thresholds."example.org"]\nspam_db = 30\nreject_db = 25', "spam_db is above reject_db"),
        ('[thresholds."a.example"]\n[thresholds."A.example"]', "twice"),
        ("thresholds = 5", "with the quotes"),
    ],
)
def test_mistakes_in_thresholds(tmp_path, text, complaint):
    (tmp_path / "deciban.toml").write_text(text)
    with pytest.raises(ConfigError, match=complaint):
        load_settings(tmp_path / "deciban.toml")
