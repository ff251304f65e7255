"""A new admin follows the manual on a host with Debian's Postfix, Dovecot and Prometheus."""

from support import dovecot, manual, prometheus
from support.postfix import Postfix
from support.sandbox import ROOT, Sandbox, wait_for
from support.service import Service
from support.traffic import letter, score, values

USER = "staff1"
NEWSLETTER = letter("spam", 1)


def test_mail_is_tagged_filed_corrected_and_seen_in_prometheus():
    with Sandbox("postfix", "systemd", *dovecot.PACKAGES, *prometheus.PACKAGES) as host:
        host.empty("/etc/deciban", "/etc/prometheus", "/opt/deciban")
        host.run("useradd", "--create-home", "--base-dir", "/var/lib", USER)
        host.run("chpasswd", input=f"{USER}:{dovecot.PASSWORD}".encode())
        postfix, imap = Postfix(host), dovecot.Dovecot(host).start()

        quick = {"CC": ROOT / "tests/support/quick-cc"}
        manual.follow(
            host, "install.md", "Install the service", online=True, environment=quick, timeout=900
        )
        assert host.shell("systemctl is-enabled deciban deciban-backup.timer") == "enabled\n" * 2
        manual.follow(host, "install.md", "Connect Postfix")
        manual.follow(host, "training.md", "Dovecot")
        manual.follow(host, "training.md", "Deliver through Dovecot")
        manual.follow(host, "monitoring.md", "Prometheus")

        service = Service(host, installed=True).start()
        postfix.restart()
        user = imap.restart().login(USER)
        watcher = prometheus.Prometheus(host)

        # The folders that the user had before. doveadm fills Junk without teaching.
        for number in range(100, 200):
            user.upload("INBOX", letter("ham", number), r"(\Seen)")
        user.create("Old")
        for number in range(100, 200):
            user.upload("Old", letter("spam", number))
        host.run("doveadm", "move", "-u", USER, "Junk", "mailbox", "Old", "all")
        assert service.counts() == {"spam": 0, "ham": 0}
        manual.follow(host, "training.md", "The first day")
        assert service.counts() == {"spam": 100, "ham": 100}
        assert not host.path("/var/lib/deciban/mail").exists()
        host.run("doveadm", "expunge", "-u", USER, "mailbox", "*", "all")
        assert "failed" not in manual.follow(host, "install.md", "Check")

        # What is installed needs the checkout no more.
        host.empty(ROOT)
        host.run("deciban", "rebuild")
        postfix.send(NEWSLETTER, to=[f"{USER}@example.org"])
        (flagged,) = user.await_messages("Junk")
        assert values(flagged, "X-Spam-Flag") == ["YES"]

        user.move_all("Junk", "INBOX")
        assert service.counts() == {"spam": 100, "ham": 101}
        postfix.send(NEWSLETTER, to=[f"{USER}@example.org"])
        assert score(user.await_messages("INBOX", 2)[1]) < 20

        corrections = 'deciban_corrections_total{label="ham"}'
        wait_for(lambda: watcher.values(corrections) == [1], "Prometheus")
        assert 'verdict="spam"} => 1 ' in manual.follow(host, "monitoring.md", "Prometheus", 1)
        assert "Error" not in imap.log()
