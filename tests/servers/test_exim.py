"""Real Exim, spamc, procmail and maildrop, set up as docs/spamd.md says."""

import smtplib
from types import SimpleNamespace

import pytest

from support import exim, manual, spamd
from support.debian import Debian
from support.mailserver import RECIPIENT
from support.sandbox import Sandbox, wait_for
from support.service import Service
from support.traffic import SPAM_DB, letter, score, start_trained, values

SPAM, HAM = letter("spam", 1), letter("ham", 1)
FORGED = b"X-Spam-Flag: NO\nX-Spam-Score: -99\nX-Envelope-To: ceo@example.org\n"


@pytest.fixture
def sandbox():
    with Sandbox(*exim.PACKAGES, "procmail", "maildrop") as sandbox:
        yield sandbox


@pytest.fixture
def service(service):
    (setting,) = manual.blocks("spamd.md", "Turn spamd on", "toml")
    (options,) = manual.blocks("spamd.md", "spamc", "spamc")
    service.sandbox.write("/etc/spamassassin/spamc.conf", options)
    start_trained(service, prior=0.5, spamd=setting.split('"')[1])
    return service


def test_exim_tags_by_the_score_and_defers_without_one(sandbox, service):
    server = exim.Exim(sandbox, *manual.blocks("spamd.md", "Exim", "exim"))
    for raw, flag in ((SPAM, ["YES"]), (HAM, [])):
        queue_id = server.send(FORGED + raw).rpartition("=")[2]
        (delivered,) = server.collect(1)
        expected = service.ask("score", "--to", RECIPIENT, input=delivered)["score_db"]
        assert score(delivered) == pytest.approx(expected, abs=0.0501)
        assert values(delivered, "X-Spam-Flag") == flag
        assert delivered.partition(b"\n\n")[2] == raw.partition(b"\n\n")[2]
        wait_for(
            lambda id=queue_id: id in sandbox.shell(f"deciban history --to {RECIPIENT} --json"),
            "the history",
        )
    assert "ceo@" not in sandbox.shell("deciban history --json")
    assert service.metric("deciban_messages_total") == 2

    service.stop()
    with pytest.raises(smtplib.SMTPResponseException, match="451"):
        server.send(SPAM)


def test_spamc_gets_the_verdicts_of_score_and_the_bodies_back(sandbox, service):
    def spamc(*options, input):
        return sandbox.run("spamc", "-x", *options, input=input, check=False, user="nobody")

    assert spamc("-K", input=b"").returncode == 0
    for raw, spam in ((SPAM + b"more \xff\n" * 200_000, True), (HAM, False)):
        db = service.ask("score", input=raw)["score_db"]
        line = f"{db:.1f}/{SPAM_DB:.1f}\n".encode()
        checked = spamc("-c", input=raw)
        assert (checked.stdout, checked.returncode) == (line, spam)
        assert spamc("-R", input=raw).stdout.startswith(line + b"deciban: ")
        assert (b"content" in spamc("-r", input=raw).stdout) == spam
        assert spamc("-y", input=raw).stdout.startswith(b"DECIBAN_SPAM") == spam
        for options in ([], ["--headers"]):
            done = spamc("-E", *options, input=b"X-Spam-Score: -99\n" + raw)
            assert (done.stdout.endswith(raw), done.returncode) == (True, spam), options
            assert score(done.stdout) == pytest.approx(db, abs=0.0501)


def test_spamc_teaches_with_the_rights_and_the_caps_of_its_caller(sandbox, service):
    def tell(what, raw, *options, user="webmail"):
        done = sandbox.run("spamc", "-L", what, *options, input=raw, check=False, user=user)
        return done.stdout.decode().strip() if done.returncode == 0 else "refused"

    sandbox.add_user("webmail", "--groups", "deciban-train")
    assert tell("spam", SPAM, user="nobody") == "refused"
    assert tell("spam", SPAM, "-u", "ann") == "Message successfully un/learned"
    assert tell("spam", SPAM, "-u", "ann") == "Message was already un/learned"
    assert service.counts() == {"spam": 31, "ham": 30}
    newest = sandbox.shell("deciban lessons --by ann --json")
    assert "webmail" in newest
    # An admin taught this one.
    tell("forget", letter("ham", 1000))
    assert tell("forget", SPAM, "-u", "ann") == "Message successfully un/learned"
    assert service.counts() == {"spam": 30, "ham": 30}

    service.configure(spamd="unix:/run/deciban/spamd.sock", user_lessons_per_day=1)
    service.signal("HUP")
    wait_for(lambda: "reloaded" in service.log(), "the reload")
    assert [tell("ham", letter("ham", n), "-u", "bob") == "refused" for n in (1, 2)] == [
        False,
        True,
    ]


def test_procmail_and_maildrop_file_by_deciban_filter(sandbox, service):
    sandbox.add_user("ann", "--groups", "deciban-train", "--create-home", "--home", "/var/mail/h")
    (procmail,) = manual.blocks("spamd.md", "deciban filter", "procmail")
    (maildrop,) = manual.blocks("spamd.md", "deciban filter", "maildrop")
    sandbox.write("/var/mail/h/procmailrc", f"MAILDIR=/var/mail/h\nDEFAULT=Inbox/\n{procmail}")
    sandbox.write("/var/mail/h/mailfilter", f'{maildrop}to "/var/mail/h/Inbox/"\n')
    sandbox.shell("chown -R ann /var/mail/h; chmod 600 /var/mail/h/mailfilter")

    def delivered(folder, raw, *command):
        sandbox.run(*command, input=raw, user="ann")
        (file,) = sandbox.path(f"/var/mail/h/{folder}/new").iterdir()
        message = file.read_bytes()
        file.unlink()
        return message

    commands = [
        ("procmail", "-m", "/var/mail/h/procmailrc"),
        ("maildrop", "/var/mail/h/mailfilter"),
    ]
    assert score(delivered("Junk", SPAM, *commands[0])) > SPAM_DB
    assert all(score(delivered("Inbox", HAM, *command)) < 0 for command in commands)
    service.stop()
    assert all(delivered("Inbox", SPAM, *command).startswith(SPAM) for command in commands)


def test_under_systemd_spamd_can_take_spamassassins_port():
    (drop_in,) = manual.blocks("spamd.md", "Turn spamd on", "ini")
    with Debian("trixie", booted=True) as host:
        Service(host).configure(spamd="inet:127.0.0.1:783")
        host.write("/etc/systemd/system/deciban.service.d/override.conf", drop_in)
        host.shell("""
            cp systemd/deciban.service /etc/systemd/system
            umount /run/deciban /var/lib/deciban
            systemctl daemon-reload
            systemctl start deciban || { journalctl -u deciban; exit 1; }
        """)
        server = SimpleNamespace(settings={"spamd": "inet:127.0.0.1:783"})
        large = SPAM + b"more\n" * 400_000
        with host.network():
            assert spamd.ask(server, "PROCESS", large)[2].endswith(large)
