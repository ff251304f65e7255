"""`deciban check` against a real Postfix, wired rightly and in each usual wrong way."""

import json

import pytest

from support.postfix import Postfix
from support.service import MILTER
from support.traffic import letter, score, start_trained

CHROOT_SOCKET = "/var/spool/postfix/deciban/milter.sock"


def failures(sandbox, **options):
    done = sandbox.run("deciban", "check", "--json", check=False, **options)
    findings = [json.loads(line) for line in done.stdout.splitlines()]
    failed = {
        f["check"]: f"{f['detail']}\n{f['mend']}" for f in findings if f["result"] == "failed"
    }
    assert done.returncode == bool(failed), done.stderr
    return failed


def test_following_each_mend_leads_to_scored_mail(sandbox, service):
    postfix = Postfix(sandbox)
    service.configure(spam_bd=20)
    failed = failures(sandbox)
    assert set(failed) == {"settings", "daemon", "mta"}
    assert "did you mean spam_db" in failed["settings"]

    service.configure(spam_db=20)
    service.start()
    service.learn("spam", [letter("spam")])
    failed = failures(sandbox)
    assert set(failed) == {"mta", "training"}
    assert "deciban learn ham" in failed["training"]
    assert "deciban learn spam" not in failed["training"]

    service.learn("ham", [letter("ham")])
    sandbox.shell(failed["mta"].partition("run: ")[2])
    assert failures(sandbox) == {}
    postfix.restart()
    assert score(postfix.pass_through(letter("spam"))) > 0


def test_it_reads_milter_lists_as_postfix_does(sandbox, service):
    postfix = Postfix(sandbox, own_milter=MILTER)
    start_trained(service)
    for milters, wired in {
        f"unix:opendkim/opendkim.sock,{MILTER}": True,
        "inet:localhost:8894": True,
        "inet:[127.0.0.1]:8894": True,
        f"{{ {MILTER}, default_action=accept }}": True,
        "$own_milter": True,
        "inet:127.0.0.1:88945": False,
        "inet:127.0.0.2:8894": False,
        "inet:8894@127.0.0.1": False,
    }.items():
        postfix.restart(smtpd_milters=milters)
        assert set(failures(sandbox)) == (set() if wired else {"mta"}), milters


@pytest.mark.parametrize(
    ("override", "mend"),
    [
        ("smtpd_milters=", f"postconf -P '25/inet/smtpd_milters={MILTER}'"),
        ("receive_override_options=no_milters", "take no_milters out"),
        ("smtpd_proxy_filter=127.0.0.1:10024", "smtpd_proxy_filter"),
    ],
)
def test_it_sees_what_master_cf_overrides(sandbox, service, postfix, override, mend):
    start_trained(service)
    sandbox.run("postconf", "-P", f"25/inet/{override}")
    assert mend in failures(sandbox)["mta"]


def test_a_full_path_does_not_work_in_the_chroot(sandbox, service):
    Postfix(sandbox, smtpd_milters=f"unix:{CHROOT_SOCKET}")
    sandbox.shell("install -d -o deciban /var/spool/postfix/deciban")
    start_trained(service, milter=f"unix:{CHROOT_SOCKET}")
    failed = failures(sandbox)
    assert "unix:deciban/milter.sock" in failed["mta"]
    assert "Permission denied" in failed["access"]
    assert 'milter_group = "postfix"' in failed["access"]


def test_a_socket_outside_the_chroot(sandbox, service):
    Postfix(sandbox, smtpd_milters="unix:/run/deciban/milter.sock")
    start_trained(service, milter="unix:/run/deciban/milter.sock")
    assert "chrooted" in failures(sandbox)["mta"]
    sandbox.shell("postconf -F 25/inet/chroot=n")
    assert "mta" not in failures(sandbox)


def test_trusting_everyone_is_a_failure(sandbox, service, postfix):
    start_trained(service, trusted_networks=["0.0.0.0/0"])
    assert "trusted_networks" in failures(sandbox)["milter"]


def test_a_user_without_rights_is_told_to_use_sudo(sandbox, service, postfix):
    start_trained(service)
    assert "sudo" in failures(sandbox, user="nobody")["daemon"]
