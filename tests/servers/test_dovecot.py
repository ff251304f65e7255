"""The recipes of docs/training.md against a real Dovecot, 2.3 and 2.4."""

import json
import re
import shlex
import time

import pytest

from support import dovecot, manual
from support.debian import Debian
from support.mailserver import RECIPIENT
from support.sandbox import ROOT, Sandbox, wait_for
from support.traffic import SPAM_DB, letter, score, start_trained, values

OTHER = "sales@example.org"
AWKWARD = "--json $(touch pwned); `id` é"
FLAGGED = b"X-Spam-Flag: YES\n"
DAY = 86400

both_versions = pytest.mark.parametrize("sandbox", ["2.3", "2.4"], indirect=True)


@pytest.fixture
def sandbox(request):
    packages = ("postfix", *dovecot.PACKAGES)
    newer = getattr(request, "param", "") == "2.4"
    with Debian("trixie", *packages) if newer else Sandbox(*packages) as sandbox:
        yield sandbox


@pytest.fixture
def server(sandbox, service):
    """Neither set up nor started."""
    return dovecot.Dovecot(sandbox, [RECIPIENT, OTHER, AWKWARD])


@pytest.fixture
def imap(sandbox, server):
    manual.follow(sandbox, "training.md", "Dovecot")
    return server.start()


@pytest.fixture
def delivering(postfix, imap):
    postfix.restart(mailbox_transport=dovecot.LMTP)
    return postfix


def all_files(sandbox):
    listing = "find /etc/dovecot -printf '%p %m %U\\n' -type f -exec md5sum {} \\; | sort"
    return sandbox.shell(listing)


def lessons(service):
    lines = service.sandbox.shell("deciban lessons --json").splitlines()
    return [json.loads(line) for line in lines]


def test_sieve_files_flagged_mail_alone_and_teaches_nothing(service, delivering, imap):
    start_trained(service)
    before = service.counts()
    delivering.send(letter("spam", 1))
    delivering.send(letter("ham", 2, b"X-Spam-Flag: YES\n"))

    user = imap.login(RECIPIENT)
    (spam,), (ham,) = user.await_messages("Junk"), user.await_messages("INBOX")
    assert score(spam) >= SPAM_DB
    assert score(ham) < 0
    assert service.counts() == before
    assert "Error" not in imap.log()


@both_versions
def test_moves_teach_and_name_the_user(service, imap):
    service.start()
    imap.deliver(RECIPIENT, letter("spam"))
    user = imap.login(RECIPIENT)
    user.await_messages("INBOX")

    user.move_all("INBOX", "Archive")
    assert service.counts() == {"spam": 0, "ham": 0}
    user.move_all("Archive", "Junk")
    assert service.counts() == {"spam": 1, "ham": 0}
    user.move_all("Junk", "INBOX")
    assert service.counts() == {"spam": 0, "ham": 1}

    vmail = int(service.sandbox.shell("id -u vmail"))
    assert {(lesson["user"], lesson["uid"]) for lesson in lessons(service)} == {(RECIPIENT, vmail)}
    # After LMTP and IMAP it is still the message that was sent.
    assert service.ask("learn", "ham", input=letter("spam"))["result"] == "already"
    assert "Error" not in imap.log()


@both_versions
def test_only_a_move_to_the_inbox_teaches_ham(service, imap):
    service.start()
    user = imap.login(RECIPIENT)
    for number, target in enumerate(("Trash", "Papierkorb", "INBOX.Corbeille", "Junk.Old")):
        user.upload("Junk", letter("spam", number))
        user.move_all("Junk", target)
        assert service.counts() == {"spam": number + 1, "ham": 0}, target
    user.upload("Junk", letter("ham"))
    user.move_all("Junk", "inbox")
    assert service.counts() == {"spam": 4, "ham": 1}
    assert "Error" not in imap.log()


@both_versions
def test_a_users_own_rules_win(sandbox, imap):
    rules = """require "fileinto";
        if header :contains "List-Id" "offers" { fileinto "Offers"; }
        if header :contains "List-Id" "wanted" { fileinto "INBOX"; }"""
    user = imap.login(RECIPIENT)
    user.create("Offers")
    sandbox.run("doveadm", "sieve", "put", "-u", RECIPIENT, "-a", "own", input=rules.encode())
    for number, name in enumerate((b"offers", b"wanted", b"other")):
        imap.deliver(RECIPIENT, letter("spam", number, FLAGGED + b"List-Id: %s\n" % name))
    for folder, name in (("Offers", "offers"), ("INBOX", "wanted"), ("Junk", "other")):
        assert [values(message, "List-Id") for message in user.messages(folder)] == [[name]]


def test_released_mail_reaches_the_inbox(sandbox, service, delivering, imap):
    start_trained(service, quarantine_db=SPAM_DB)
    queue_id = delivering.send(letter("spam", 1)).split()[-1]
    assert [entry["queue_name"] for entry in delivering.queue()] == ["hold"]
    before = service.counts()
    manual.follow(sandbox, "training.md", "Release held mail", environment={"id": queue_id})
    user = imap.login(RECIPIENT)
    assert (len(user.await_messages("INBOX")), user.messages("Junk")) == (1, [])
    assert service.counts()["ham"] == before["ham"] + 1
    assert service.ask("learn", "ham", input=letter("spam", 1))["result"] == "already"


@both_versions
def test_the_not_spam_folder_teaches_ham(service, imap):
    service.start()
    user = imap.login(RECIPIENT)
    user.upload("INBOX", letter("ham", 1))
    user.move_all("INBOX", "Not spam", verb="COPY")
    user.upload("Junk", letter("ham", 2))
    user.move_all("Junk", "Not spam")
    assert service.counts() == {"spam": 0, "ham": 2}
    assert "Error" not in imap.log()


def test_one_users_lessons_are_capped_logged_and_counted(service, imap):
    service.configure(user_lessons_per_day=3)
    service.start()
    user = imap.login(RECIPIENT)
    for number in range(5):
        user.upload("INBOX", letter("ham", number))
    user.move_all("INBOX", "Junk")
    imap.login(OTHER).upload("Junk", letter("spam"))

    assert len(user.messages("Junk")) == 5
    assert sorted(lesson["user"] for lesson in lessons(service)) == [RECIPIENT] * 3 + [OTHER]
    assert service.metric("deciban_capped_lessons_total") == 2
    assert re.search(rf"{RECIPIENT}.*user_lessons_per_day|cap.*{RECIPIENT}", service.log())


@both_versions
def test_moves_while_the_daemon_is_down_are_taught_later_and_in_order(sandbox, service, imap):
    user = imap.login(RECIPIENT)
    user.upload("Junk", letter("ham", 1))
    user.move_all("Junk", "INBOX")
    user.upload("Junk", letter("spam", 2))
    imap.login(OTHER).upload("Junk", letter("spam", 3))
    assert "Error" not in imap.log()

    service.start()
    wait_for(lambda: not sandbox.shell("ls -A /var/spool/deciban/lessons"), service.log)
    assert service.counts() == {"spam": 2, "ham": 1}
    taught = {(lesson["account"], lesson["user"]) for lesson in lessons(service)}
    assert taught == {("vmail", RECIPIENT), ("vmail", OTHER)}


def test_a_user_name_stays_text(sandbox, service, imap):
    service.start()
    user = imap.login(AWKWARD)
    user.upload("Junk", letter("spam"))
    user.upload("INBOX", letter("ham"), r"(\Seen)")
    manual.follow(sandbox, "training.md", "The first day")
    assert {lesson["user"] for lesson in lessons(service)} == {AWKWARD}
    assert service.counts() == {"spam": 1, "ham": 1}


@both_versions
def test_the_first_day_teaches_from_existing_folders(sandbox, service, server):
    server.start()
    awkward_text = b"\xe9 a form feed\n\f\nmailbox-guid: 0\nuid: 9\ntext:\n"
    for number, name in enumerate((RECIPIENT, OTHER)):
        user = server.login(name)
        user.create("Junk")
        user.upload("Junk", letter("spam", number).replace(b"Subject:", b"Subject: ***SPAM***"))
        user.upload("Junk", letter("ham", number + 20), r"(\Deleted)")
        user.upload("INBOX", letter("ham", number) + awkward_text, r"(\Seen)")
        user.upload("INBOX", letter("spam", number + 10))
        user.upload("INBOX", letter("spam", number + 30), r"(\Seen $Junk)")
        user.upload("INBOX", letter("ham", number + 40), r"(\Seen)")
    service.start()

    for result in ("learned", "already"):
        output = manual.follow(sandbox, "training.md", "The first day")
        assert f"{OTHER}: 2 {result} as ham (user 2 of 3)" in output
        assert service.counts() == {"spam": 2, "ham": 4}
    for label, raw in (("spam", letter("spam", 1)), ("ham", letter("ham", 1) + awkward_text)):
        assert service.ask("learn", label, input=raw)["result"] == "already"
    user.select("INBOX")
    assert user.search(None, "UNSEEN")[1] == [b"2"]


@both_versions
def test_the_timer_teaches_what_was_read_and_kept_for_two_days(sandbox, service, server):
    user = server.start().login(RECIPIENT)
    service.start()
    old, new = time.time() - 2.5 * DAY, time.time() - 1.5 * DAY
    user.upload("INBOX", letter("ham", 1), r"(\Seen)", old)
    user.upload("INBOX", letter("ham", 2), r"(\Seen)", new)
    user.upload("INBOX", letter("ham", 3), None, old)
    user.upload("INBOX", letter("ham", 4), r"(\Seen \Deleted)", old)
    user.upload("INBOX", letter("ham", 5), r"(\Seen $Junk)", old)
    user.upload("INBOX", letter("ham", 6, FLAGGED), r"(\Seen)", old)
    user.upload("INBOX", letter("spam", 7), r"(\Seen)", old)
    service.ask("learn", "spam", "--user", RECIPIENT, input=letter("spam", 7))

    unit = (ROOT / "systemd/deciban-learn-kept.service").read_text()
    nightly = shlex.split(re.search("^ExecStart=(.*)", unit, re.M)[1])
    sandbox.run(*nightly)

    assert service.counts() == {"spam": 1, "ham": 1}
    (kept,) = [lesson for lesson in lessons(service) if lesson["label"] == "ham"]
    assert ([kept["subject"]], kept["source"]) == (values(letter("ham", 1), "Subject"), "kept")

    service.ask("forget", input=letter("ham", 1))
    sandbox.run(*nightly)
    assert service.counts() == {"spam": 1, "ham": 0}


@pytest.mark.parametrize("method", ["gz", "bz2", "lz4", "zstd"])
def test_a_maildir_that_dovecot_compressed_is_read(sandbox, service, server, method):
    server.add_settings(f"mail_plugins = zlib\nplugin {{\n zlib_save = {method}\n}}\n")
    long = letter("ham", 1) + b"".join(b"line %d\n" % number for number in range(20_000))
    server.start().login(RECIPIENT).upload("INBOX", long)
    assert "line 19999" not in sandbox.shell("cat /var/mail/virtual/0/Maildir/[cn]??/*")
    service.start()
    assert service.ask("learn", "ham", "/var/mail/virtual/0/Maildir")["result"] == "learned"
    assert service.ask("learn", "ham", input=long)["result"] == "already"


def test_the_commands_of_the_first_release_still_work(sandbox, service, server):
    sandbox.shell("""
        cp config/dovecot/95-deciban.conf /etc/dovecot/conf.d/
        cp -r config/dovecot/deciban /etc/dovecot/
        sievec -c /etc/dovecot/dovecot.conf /etc/dovecot/deciban
        install config/dovecot/deciban-learn-folder /usr/local/sbin/
    """)
    service.start()
    user = server.start().login(RECIPIENT)
    user.upload("Junk", letter("spam"))
    for number in range(3):
        user.upload("INBOX", letter("ham", number), r"(\Seen)")
    sandbox.shell("deciban-learn-folder ham 2 mailbox INBOX seen undeleted")
    assert service.counts() == {"spam": 1, "ham": 2}
    assert service.ask("learn", "ham", input=letter("ham", 0))["result"] == "learned"

    before = all_files(sandbox)
    sandbox.shell("deciban dovecot setup; deciban dovecot undo")
    assert all_files(sandbox) == before


@both_versions
def test_setup_can_be_repeated_and_undone(sandbox, service, server):
    before = all_files(sandbox)
    server.start()
    for _ in range(2):
        assert "has reloaded" in manual.follow(sandbox, "training.md", "Dovecot")
    server.deliver(RECIPIENT, letter("spam", 1, FLAGGED))
    assert len(server.login(RECIPIENT).messages("Junk")) == 1

    sandbox.shell("deciban dovecot undo")
    assert all_files(sandbox) == before
    server.deliver(RECIPIENT, letter("spam", 2, FLAGGED))
    assert len(server.login(RECIPIENT).messages("INBOX")) == 1
    assert b"no setup to undo" in sandbox.run("deciban", "dovecot", "undo", check=False).stderr


@both_versions
def test_a_setup_that_fails_its_checks_changes_nothing(sandbox, service, server):
    def refusal():
        before, done = all_files(sandbox), sandbox.run("deciban", "dovecot", "setup", check=False)
        assert (done.returncode, all_files(sandbox)) == (1, before)
        return done.stderr.decode()

    service.configure(trainer_group="missing")
    assert "nothing was changed: there is no group missing" in refusal()
    service.configure()
    sandbox.shell("deciban dovecot setup")
    server.add_settings("no_such_setting = yes\n")
    assert "30-site.conf" in refusal()


@pytest.mark.parametrize("sandbox", ["2.4"], indirect=True)
def test_setup_mends_the_files_of_2_3_after_an_upgrade_to_2_4(sandbox, server):
    sandbox.shell("cp config/dovecot/9?-*.conf /etc/dovecot/conf.d/")
    assert sandbox.run("doveconf", "-n", check=False).returncode
    manual.follow(sandbox, "training.md", "Dovecot")
    assert "%Ln" not in sandbox.shell("doveconf -n")
    assert "| lower" in sandbox.read("/etc/dovecot/conf.d/94-postfix.conf")


SITE_FOLDERS = """
namespace inbox {
  prefix = INBOX.
  separator = .
  mailbox Spam {
    auto = create
    special_use = \\Junk
  }
}
"""
SITE_RULES = {
    "2.3": """
protocol imap {
  mail_plugins = imap_sieve imap_zlib
}
plugin {
  sieve_after = /etc/dovecot/site/after.sieve
  sieve_plugins = sieve_imapsieve sieve_extprograms
  sieve_global_extensions = +vnd.dovecot.pipe +editheader
  sieve_pipe_bin_dir = /etc/dovecot/site
  imapsieve_mailbox1_name = INBOX.Spam
  imapsieve_mailbox1_before = /etc/dovecot/site/note.sieve
  imapsieve_mailbox2_name = *
  imapsieve_mailbox2_from = INBOX.Spam
  imapsieve_mailbox2_before = /etc/dovecot/site/note.sieve
}
""",
    "2.4": """
sieve_script site-after {
  type = after
  path = /etc/dovecot/site/after.sieve
}
sieve_pipe_bin_dir = /etc/dovecot/site
mailbox Spam {
  sieve_script site-note {
    type = before
    cause = copy
    path = /etc/dovecot/site/note.sieve
  }
}
""",
}


@both_versions
@pytest.mark.parametrize("one_file", [False, True])
def test_setup_adds_to_what_a_site_has(sandbox, service, server, one_file):
    sandbox.write("/etc/dovecot/site/after.sieve", 'if exists "X-Drop" { discard; }')
    note = 'require ["copy", "vnd.dovecot.pipe"]; pipe :copy "note";'
    sandbox.write("/etc/dovecot/site/note.sieve", note)
    sandbox.write("/etc/dovecot/site/note", "#!/bin/sh\ncat >/var/mail/virtual/noted\n")
    sandbox.shell("chmod 755 /etc/dovecot/site/note")
    server.add_settings(SITE_FOLDERS + SITE_RULES[server.version], "92-site.conf")
    if one_file:
        sandbox.shell("cd /etc/dovecot; doveconf -nP >all; mv all dovecot.conf; rm conf.d/*")
    service.configure(header_prefix="X-Site-")
    before = all_files(sandbox)
    manual.follow(sandbox, "training.md", "Dovecot")
    service.start()

    user = server.start().login(RECIPIENT)
    server.deliver(RECIPIENT, letter("spam", 1, b"X-Drop: yes\n"))
    server.deliver(RECIPIENT, letter("ham", 2, b"X-Site-Flag: YES\n"))
    assert (len(user.messages("INBOX.Spam")), user.messages("INBOX")) == (1, [])
    user.move_all("INBOX.Spam", "INBOX")
    assert service.counts() == {"spam": 0, "ham": 1}
    user.move_all("INBOX", "INBOX.Spam")
    user.upload("INBOX.Not spam", letter("ham", 3))
    user.create("INBOX.Spam-research")
    user.upload("INBOX.Spam-research", letter("ham", 4))
    assert service.counts() == {"spam": 1, "ham": 1}
    assert "X-Site-Flag" in sandbox.read("/var/mail/virtual/noted")
    assert ("imap_zlib" in sandbox.shell("doveconf -n")) == (server.version == "2.3")

    sandbox.shell("deciban dovecot undo")
    assert all_files(sandbox) == before


def test_postfix_delivers_system_users_mail_through_dovecot(sandbox, service, postfix):
    server = dovecot.Dovecot(sandbox).start()
    sandbox.shell("useradd -m -d /var/mail/home sales")
    start_trained(service)
    manual.follow(sandbox, "training.md", "Deliver through Dovecot")
    postfix.restart()
    postfix.send(letter("spam"), to=["Sales@example.org"])
    wait_for(lambda: "X-Spam-Flag" in sandbox.read("/var/mail/home/mail/Junk"), server.log)
    sandbox.shell("deciban dovecot undo")
    assert sandbox.shell("postconf -h mailbox_transport").strip() == ""


def test_the_import_reads_an_encrypted_mdbox_that_learn_refuses(sandbox, service, server):
    sandbox.shell("""
        cd /etc/dovecot
        openssl ecparam -name prime256v1 -genkey | openssl pkey -out private.pem
        openssl pkey -in private.pem -pubout -out public.pem
    """)
    server.add_settings("""
        mail_location = mdbox:~/mdbox
        mail_plugins = mail_crypt
        plugin {
          mail_crypt_global_private_key = </etc/dovecot/private.pem
          mail_crypt_global_public_key = </etc/dovecot/public.pem
          mail_crypt_save_version = 2
        }
    """)
    user = server.start().login(RECIPIENT)
    for number in range(3):
        user.upload("INBOX", letter("ham", number), r"(\Seen)")
    service.start()
    refused = sandbox.run("deciban", "learn", "ham", "/var/mail/virtual/0/mdbox", check=False)
    assert refused.returncode == 1 and b"deciban dovecot import" in refused.stderr
    sandbox.shell("deciban dovecot import")
    assert service.counts() == {"spam": 0, "ham": 3}
    assert service.ask("learn", "ham", input=letter("ham", 2))["result"] == "already"


def test_the_spool_and_the_timer_work_under_systemd_for_a_system_user():
    with Debian("trixie", "postfix", *dovecot.PACKAGES, booted=True) as host:
        host.provide_deciban()
        host.shell(f"""
            useradd --create-home sales
            echo sales:{dovecot.PASSWORD} | chpasswd
            cp systemd/*.service systemd/*.timer /etc/systemd/system
            systemd-sysusers $PWD/systemd/deciban.sysusers
            systemd-tmpfiles --create $PWD/systemd/deciban.tmpfiles
            systemctl daemon-reload
        """)
        manual.follow(host, "training.md", "Dovecot")
        assert host.shell("systemctl is-enabled deciban-learn-kept.timer") == "enabled\n"
        with host.network():
            user = dovecot.Session("sales")
        user.upload("Junk", letter("spam"))
        user.upload("INBOX", letter("ham"), r"(\Seen)", time.time() - 3 * DAY)
        user.logout()
        assert host.run("ls", "/var/spool/deciban/lessons", user="sales", check=False).returncode

        host.shell("systemctl start deciban; systemctl start deciban-learn-kept")
        found = map(json.loads, host.shell("deciban lessons --json").splitlines())
        assert {(each["label"], each["account"], each["user"]) for each in found} == {
            ("spam", "sales", "sales"),
            ("ham", "root", "sales"),
        }
        assert host.shell("ls -A /var/spool/deciban/lessons") == ""
        host.shell("deciban dovecot undo")
        assert host.shell("systemctl is-active deciban-learn-kept.timer || true") == "inactive\n"
