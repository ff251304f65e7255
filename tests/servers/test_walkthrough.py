"""An admin follows the manual word for word, on each Debian release, booted with systemd."""

import json
import re
import shutil
import subprocess

import pytest

from support import dovecot, manual, prometheus
from support.debian import Debian
from support.mailserver import MailServer
from support.sandbox import ROOT, wait_for
from support.service import Service
from support.traffic import letter, score, train, values

pytestmark = pytest.mark.installs

COMPILER = ("build-essential", "libmilter-dev", "python3-dev", "python3-venv")
SERVERS = ("postfix", *dovecot.PACKAGES, *prometheus.PACKAGES)
BUILDING = {"online": True, "timeout": 3600, "environment": {"CC": ROOT / "tests/support/quick-cc"}}
RELEASE_0_1_0 = "289013f"
USER = "staff1"
NEWSLETTER = letter("spam", 1)


def on(release):
    """The tests of one release share a worker, and so a package."""
    return pytest.param(release, marks=pytest.mark.xdist_group(release))


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The package for a release, built on a machine of its own."""
    built = {}

    def package(release):
        if release not in built:
            with Debian(release, *COMPILER) as builder:
                builder.shell("rm -rf dist")
                manual.follow(builder, "install.md", "Without a compiler on the server", **BUILDING)
                (file,) = builder.path(ROOT / "dist").iterdir()
                built[release] = shutil.copy(file, tmp_path_factory.mktemp(release))
        return built[release]

    return package


class DebiansPostfix(MailServer):
    port = 25

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def log(self):
        return self.sandbox.shell("journalctl --no-pager -n 40")


def install(host, package):
    shutil.copy(package, host.path(ROOT))
    manual.follow(host, "install.md", "Without a compiler on the server", 1, **BUILDING)


@pytest.mark.parametrize("release", [on("bookworm"), on("trixie")])
def test_mail_is_tagged_filed_corrected_and_seen_in_prometheus(packages, release):
    with Debian(release, *SERVERS, booted=True) as host:
        host.run("useradd", "--create-home", USER)
        host.run("chpasswd", input=f"{USER}:{dovecot.PASSWORD}".encode())
        # This server has no DNS to ask for a client's name.
        host.run("postconf", "-e", "smtpd_peername_lookup=no")
        install(host, packages(release))
        assert host.run("sh", "-c", "command -v cc", check=False).returncode
        assert host.shell("systemctl is-enabled deciban deciban-backup.timer") == "enabled\n" * 2

        # What is installed needs no checkout.
        host.empty(ROOT)
        manual.follow(host, "install.md", "Connect Postfix")
        manual.follow(host, "training.md", "Dovecot")
        manual.follow(host, "training.md", "Deliver through Dovecot")
        manual.follow(host, "monitoring.md", "Prometheus")
        host.run("sed", "-i", "s/_interval: .*/_interval: 200ms/", prometheus.SETTINGS)
        host.run("systemctl", "restart", "prometheus")
        wait_for(lambda: host.listens(25) and host.listens(143), "Postfix and Dovecot")
        service, postfix = Service(host, installed=True), DebiansPostfix(host)
        with host.network():
            user = dovecot.Session(USER)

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
        host.run("doveadm", "expunge", "-u", USER, "mailbox", "*", "all")
        check = manual.follow(host, "install.md", "Check")
        assert re.findall(r"(?m)^(?!ok)(\w+) +(\w+)", check) == [("skipped", "senders")]

        host.run("deciban", "rebuild")
        postfix.send(NEWSLETTER, to=[f"{USER}@example.org"])
        (flagged,) = user.await_messages("Junk")
        assert values(flagged, "X-Spam-Flag") == ["YES"]
        user.move_all("Junk", "INBOX")
        wait_for(lambda: service.counts() == {"spam": 100, "ham": 101}, postfix.log)
        postfix.send(NEWSLETTER, to=[f"{USER}@example.org"])
        assert score(user.await_messages("INBOX", 2)[1]) < 20

        def seen_in_prometheus():
            return 'verdict="spam"} => 1 ' in manual.follow(host, "monitoring.md", "Prometheus", 1)

        wait_for(seen_in_prometheus, "Prometheus")
        assert not re.search("Error|Traceback", host.shell("journalctl -u dovecot -u deciban"))
        host.shell("systemctl start deciban-backup; ls /var/lib/deciban/backups/*")

        examples = "/usr/share/doc/deciban/docs/examples"
        evaluate = f"deciban evaluate --ham {examples}/ham --spam {examples}/spam"
        host.shell(f"cd /tmp; {evaluate} --report report.html", user=USER)
        assert "<svg" in host.read("/tmp/report.html")

        manual.follow(host, "install.md", "Remove")
        assert not host.listens(8894)
        assert not host.path("/usr/lib/deciban").exists()
        assert "deciban" not in host.shell("doveconf -n")
        install(host, packages(release))
        assert service.counts() == {"spam": 100, "ham": 101}
        manual.follow(host, "install.md", "Remove", 1)
        folders = "/etc/deciban /etc/systemd /usr/bin /usr/lib /usr/local /usr/share /var/lib"
        left = host.shell(f"find {folders} /var/spool -name 'deciban*' 2>/dev/null || true")
        # systemd keeps the time at which a timer last ran.
        assert [path for path in left.split() if "/timers/" not in path] == []


def test_an_upgrade_from_the_first_release_keeps_training_settings_and_hooks():
    old = subprocess.run(["git", "-C", ROOT, "archive", RELEASE_0_1_0], capture_output=True)
    if old.returncode:
        pytest.skip("needs release 0.1.0: run the tests in a git clone with its whole history")
    with Debian("bookworm", *COMPILER, booted=True) as host:
        host.run("sh", "-ec", "mkdir /srv/old; tar -x -C /srv/old", input=old.stdout)
        host.run("/srv/old/scripts/install", **BUILDING)
        service = Service(host, installed=True)
        service.configure(spam_db=15)
        host.shell("systemctl restart deciban; systemctl enable deciban-learn-kept.timer")
        train(service)
        assert host.shell("deciban --version") == "deciban 0.1.0\n"

        manual.follow(host, "install.md", "Install the service", **BUILDING)
        assert host.shell("/usr/local/bin/deciban --version") != "deciban 0.1.0\n"
        assert service.counts() == {"spam": 30, "ham": 30}
        assert service.ask("status")["spam_db"] == 15
        assert service.ask("score", input=letter("spam"))["score_db"] > 0
        assert service.ask("score", input=letter("ham"))["score_db"] < 0
        assert not host.path("/opt/deciban").exists()
        units = "deciban.service deciban-backup.timer deciban-learn-kept.timer"
        assert host.shell(f"systemctl is-enabled {units}") == "enabled\n" * 3
        assert host.shell("find /etc/systemd -xtype l -name 'deciban*'") == ""
        assert "/usr/local" not in host.shell("systemctl cat deciban")


@pytest.mark.parametrize("release", [on("trixie")])
def test_the_unit_outlasts_an_address_that_comes_up_late(packages, release):
    with Debian(release, "python3", booted=True) as host:
        install(host, packages(release))
        Service(host, installed=True).configure(milter="inet:late.example:8894")
        host.run("systemctl", "restart", "deciban", check=False)
        # Unless it is told otherwise, systemd gives up after five quick starts.
        assert host.shell("systemctl show --value -p StartLimitIntervalUSec deciban") == "0\n"
        restarts = "systemctl show --value -p NRestarts deciban"
        wait_for(lambda: int(host.shell(restarts)) >= 2, "restarts")
        host.shell("echo 127.0.0.1 late.example >>/etc/hosts")
        wait_for(lambda: host.listens(8894), lambda: host.shell("journalctl -n 40 -u deciban"))


@pytest.mark.parametrize("release", [on("trixie")])
def test_the_steps_of_the_image_give_a_healthy_daemon(packages, release):
    """Without a container engine: the last stage's commands, run on the system that it names."""
    stage = (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2].replace("\\\n", "")
    health, command = map(json.loads, re.findall(r"CMD (\[.*\])", stage))
    with Debian(release, "python3") as host:
        host.shell("mkdir /package; dpkg --purge systemd")
        shutil.copy(packages(release), host.path("/package"))
        for step in re.findall(r"(?m)^RUN (?:--mount\S+)?(.*)", stage):
            host.shell(step, **BUILDING)
        assert host.shell("id -u deciban") == "8894\n"
        host.start("deciban", *command, user="deciban", log="/var/log/image.log")
        wait_for(
            lambda: host.run(*health, user="deciban", check=False).returncode == 0,
            lambda: host.read("/var/log/image.log")[:4000],
        )
