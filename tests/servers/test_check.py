"""`deciban check` against a real Postfix, wired rightly and in each usual wrong way."""

import json
import smtplib

import pytest

from support import manual
from support.dovecot import Dovecot
from support.mailserver import RECIPIENT, submit
from support.postfix import Postfix
from support.sandbox import Sandbox, wait_for
from support.service import MILTER, Service
from support.traffic import letter, score, start_trained, train, values

CHROOT_SOCKET = "/var/spool/postfix/deciban/milter.sock"
OLD_FILTER = "inet:127.0.0.1:11332"


def report(sandbox, **options):
    """The findings by name. Of two with one name, a failure counts."""
    done = sandbox.run("deciban", "check", "--json", check=False, **options)
    findings = [json.loads(line) for line in done.stdout.splitlines()]
    findings.sort(key=lambda finding: finding["result"] == "failed")
    assert not done.stderr, done.stderr.decode()
    assert done.returncode == (findings[-1]["result"] == "failed")
    return {finding["check"]: finding for finding in findings}


def failures(sandbox, **options):
    findings = report(sandbox, **options).values()
    return {f["check"]: f"{f['detail']}\n{f['mend']}" for f in findings if f["result"] == "failed"}


def run_the_fix(postfix, text):
    postfix.sandbox.shell(text.partition("run: ")[2])
    postfix.restart()


def test_following_each_fix_leads_to_scored_mail(sandbox, service):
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
    run_the_fix(postfix, failed["mta"])
    assert failures(sandbox) == {}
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
        ("receive_override_options=no_milters", "take no_milters out"),
        ("smtpd_proxy_filter=127.0.0.1:10024", "smtpd_proxy_filter"),
    ],
)
def test_it_sees_what_master_cf_overrides(sandbox, service, postfix, override, mend):
    start_trained(service)
    sandbox.run("postconf", "-P", f"smtp/inet/{override}")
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
    sandbox.shell("postconf -F smtp/inet/chroot=n")
    assert "mta" not in failures(sandbox)


def test_trusting_everyone_is_a_failure(sandbox, service, postfix):
    start_trained(service, trusted_networks=["0.0.0.0/0"])
    assert "trusted_networks" in failures(sandbox)["milter"]


def test_a_user_without_rights_is_told_to_use_sudo(sandbox, service, postfix):
    start_trained(service)
    assert "sudo" in failures(sandbox, user="nobody")["daemon"]


def test_an_earlier_filter_keeps_its_verdict(sandbox, service):
    postfix = Postfix(sandbox, smtpd_milters=OLD_FILTER)
    start_old_filter(sandbox)
    service.start()

    sandbox.run("postconf", "-e", f"smtpd_milters = {OLD_FILTER} {MILTER}")
    postfix.restart()
    assert values(postfix.pass_through(letter("spam")), "X-Spam-Flag") == []
    failure = failures(sandbox)["filters"]
    assert OLD_FILTER in failure
    run_the_fix(postfix, failure)
    assert "filters" not in failures(sandbox)
    assert values(postfix.pass_through(letter("spam")), "X-Spam-Flag") == ["YES"]

    postfix.restart(smtpd_milters=OLD_FILTER)
    manual.follow(sandbox, "install.md", "Connect Postfix")
    postfix.restart()
    assert values(postfix.pass_through(letter("spam")), "X-Spam-Flag") == ["YES"]
    assert "header_prefix" in report(sandbox)["filters"]["mend"]


def test_with_its_own_headers_it_may_follow_another_filter(sandbox, service):
    Postfix(sandbox, smtpd_milters=f"{OLD_FILTER} {MILTER}")
    start_old_filter(sandbox)
    start_trained(service, header_prefix="X-Deciban-")
    assert report(sandbox)["filters"]["result"] == "ok"


def start_old_filter(sandbox):
    """A second daemon that flags all mail, as another filter would flag the spam."""
    flags = 'unsure_db = -99\nspam_db = -99\nmetrics = "off"\nstate_dir = "/run/old"\n'
    sandbox.write("/run/old.toml", f'{flags}milter = "{OLD_FILTER}"\n')
    sandbox.start("deciban", "serve", "--config", "/run/old.toml", log="/var/log/old.log")
    wait_for(lambda: "ready" in sandbox.read("/var/log/old.log"), "the other filter")


def test_an_outage_defers_only_the_mail_on_port_25(sandbox, service):
    shared = {"milter_default_action": "reject", "non_smtpd_milters": "$smtpd_milters"}
    postfix = Postfix(sandbox, **shared)
    sandbox.run("postconf", "-M", "submission/inet=submission inet n - y - - smtpd")
    manual.follow(sandbox, "install.md", "Connect Postfix")
    postfix.restart()

    with pytest.raises(smtplib.SMTPResponseException) as refusal:
        postfix.send(letter("ham"))
    assert refusal.value.smtp_code == 451
    with sandbox.network(), smtplib.SMTP("127.0.0.1", 587, "client.example.net") as session:
        submit(session, letter("ham"))
    sandbox.run("sendmail", RECIPIENT, input=letter("ham"))
    assert len(postfix.collect(2)) == 2
    assert sandbox.shell("postconf -h milter_default_action 2>&1") == "reject\n"

    outage = report(sandbox)["outage"]
    assert outage["result"] == "ok"
    assert outage["detail"] == (
        "while deciban is down, mail from outside is deferred (tempfail); mail on submission "
        "passes unscored (accept); mail from sendmail passes unscored (accept)"
    )


@pytest.mark.parametrize(
    ("action", "result"), [("reject", "failed"), ("accept", "hint"), ("tempfail", "hint")]
)
def test_it_prints_a_default_action_that_all_milters_share(sandbox, service, action, result):
    shared = {"milter_default_action": action, "non_smtpd_milters": "$smtpd_milters"}
    postfix = Postfix(sandbox, smtpd_milters=MILTER, **shared)
    outage = report(sandbox)["outage"]
    assert outage["result"] == result
    assert f"({action})" in outage["detail"]
    run_the_fix(postfix, outage["mend"])
    assert report(sandbox)["outage"]["result"] == "ok"


def test_an_old_milter_protocol_is_a_failure(sandbox, service, postfix):
    start_trained(service)
    postfix.restart(milter_protocol=2)
    run_the_fix(postfix, failures(sandbox)["protocol"])
    assert failures(sandbox) == {}
    assert sandbox.shell("postconf -h milter_protocol") == "2\n", "other milters may need it"
    assert score(postfix.pass_through(letter("spam"))) > 0


def test_the_fix_reaches_a_list_of_milters_in_master_cf(sandbox, service, postfix):
    start_trained(service)
    sandbox.run("postconf", "-P", "smtp/inet/smtpd_milters=")
    run_the_fix(postfix, failures(sandbox)["mta"])
    assert "(tempfail)" in report(sandbox)["outage"]["detail"]
    assert score(postfix.pass_through(letter("spam"))) > 0


def test_connecting_twice_is_a_failure(sandbox, service, postfix):
    start_trained(service)
    manual.follow(sandbox, "install.md", "Connect Postfix")
    run_the_fix(postfix, failures(sandbox)["mta"])
    assert failures(sandbox) == {}


def test_mail_back_from_a_content_filter_must_not_be_scored_again(sandbox, service, postfix):
    sandbox.run("postconf", "-M", "10025/inet=10025 inet n - y - - smtpd -o content_filter=")
    postfix.restart(content_filter="smtp:[127.0.0.1]:10024")
    assert "filters" not in failures(sandbox)
    service.configure(trusted_networks=[])
    assert "content_filter" in failures(sandbox)["filters"]


def test_it_places_opendkim_and_suggests_its_name():
    with Sandbox("postfix", "opendkim") as sandbox:
        service, postfix = Service(sandbox), Postfix(sandbox, smtpd_milters="inet:127.0.0.1:8891")
        manual.follow(sandbox, "install.md", "Connect Postfix")
        start_trained(service)
        start_opendkim(sandbox, 8891)
        senders = report(sandbox)["senders"]
        assert senders["result"] == "hint"
        assert 'authserv_ids = ["mail.example.org"]' in senders["mend"]
        assert "AlwaysAddARHeader" in senders["mend"]
        run_the_fix(postfix, senders["mend"])
        assert sandbox.shell("postconf -h smtpd_milters").startswith("inet:127.0.0.1:8891 {")

        service.configure(authserv_ids=["mail.example.org"])
        assert "AlwaysAddARHeader" in failures(sandbox)["senders"]
        start_opendkim(sandbox, 8892, "AlwaysAddARHeader yes\n")
        sandbox.run("sed", "-i", "s/:8891/:8892/", "/etc/postfix/main.cf")
        assert report(sandbox)["senders"]["result"] == "ok"


def start_opendkim(sandbox, port, more=""):
    settings = f"/run/opendkim-{port}.conf"
    sandbox.write(settings, f"Mode v\nSocket inet:{port}@127.0.0.1\nBackground no\n{more}")
    sandbox.start("opendkim", "-x", settings, log="/var/log/opendkim.log")
    wait_for(lambda: sandbox.listens(port), lambda: sandbox.read("/var/log/opendkim.log"))


def test_redis_down_and_a_password_that_only_root_can_read(sandbox, service, postfix):
    password = "/etc/deciban/redis-password"
    sandbox.write(password, "only-for-tests\n")
    start_trained(service, redis="redis://127.0.0.1:6379", redis_password_file=password)
    assert set(failures(sandbox)) == {"redis"}

    sandbox.run("chmod", "600", password)
    failure = failures(sandbox)["settings"]
    assert f"deciban cannot read {password}" in failure
    run_the_fix(postfix, failure)
    assert set(failures(sandbox)) == {"redis"}

    service.configure(redis="redis://127.0.0.1:6379", redis_password_file="/root/password")
    assert "home" in failures(sandbox)["settings"]


def test_it_tries_dovecots_hook_as_a_mail_user(sandbox, service, postfix):
    Dovecot(sandbox)
    start_trained(service)
    assert report(sandbox)["dovecot"]["result"] == "hint"
    manual.follow(sandbox, "training.md", "Dovecot")
    assert report(sandbox)["dovecot"]["result"] == "ok"

    hook, settings = "/etc/dovecot/deciban/bin/learn", "/etc/dovecot/conf.d/95-deciban.conf"
    for damage, reason in {
        f"chmod 644 {hook}": "cannot run",
        f"chmod 777 {hook}": "anyone may write",
        f"rm {hook}": "cannot run",
        "chmod 700 /etc/dovecot/deciban/bin": "Permission denied",
        rf"sed -i 's/$/\r/' {hook}": "cannot run",
        f"sed -i 's|deciban learn|gone learn|' {hook}": "gone",
        "chmod 600 /etc/dovecot/deciban/*.sieve": "cannot read",
        f"sed -i /mail_access_groups/d {settings}": "lacks deciban-train",
        f"sed -i 's/ imap_sieve//' {settings}": "lacks imap_sieve",
    }.items():
        sandbox.shell(f"rm -rf /run/whole; cp -a /etc/dovecot /run/whole; {damage}")
        assert reason in failures(sandbox)["dovecot"], damage
        sandbox.shell("cp -a /run/whole/. /etc/dovecot")

    sandbox.shell("chmod 700 /run/deciban")
    assert "may not teach" in failures(sandbox)["dovecot"]


def test_the_steps_of_a_migration(sandbox, service):
    postfix = Postfix(sandbox, smtpd_milters=OLD_FILTER)
    Dovecot(sandbox)
    start_old_filter(sandbox)
    manual.follow(sandbox, "migrating.md", "Run it beside the old filter")
    manual.follow(sandbox, "install.md", "Connect Postfix")
    train(service.start())
    postfix.restart()
    beside = postfix.pass_through(letter("ham"))
    assert values(beside, "X-Spam-Flag") == ["YES"]
    assert float(*values(beside, "X-Deciban-Score")) < 0

    sandbox.empty("/home", "/var/vmail")
    sandbox.write("/home/a/.dovecot.sieve", 'if header :contains "X-Spam-Level" "*****" {}')
    sandbox.write("/home/b/.dovecot.sieve", 'if header :is "X-Spam" "Yes" {}')
    sandbox.write("/home/c/.dovecot.sieve", 'if header :is "X-Spam-Flag" "YES" {}')
    rules = manual.follow(sandbox, "migrating.md", "Check the rules that read its headers")
    homes = sorted(rule for rule in rules.split() if rule.startswith("/home"))
    assert homes == ["/home/a/.dovecot.sieve", "/home/b/.dovecot.sieve"]

    sandbox.run("sed", "-i", f"s/ {OLD_FILTER}//", "/etc/postfix/main.cf")
    manual.follow(sandbox, "migrating.md", "Switch")
    service.stop()
    service.start()
    postfix.restart()
    assert score(postfix.pass_through(letter("ham"))) < 0
