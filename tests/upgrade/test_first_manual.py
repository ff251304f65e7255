"""What an admin wrote from the manual of release 0.1.0 still works.

Never adapt the files in manual-0.1.0/ to a change: they stand for what users have. `script.out` is
what that release printed, and `dovecot/` is what it shipped. If one must break, the changelog needs
an upgrade step.
"""

import os
import subprocess
from pathlib import Path

from support import dovecot
from support.daemon import DECIBAN
from support.letters import letter
from support.mailserver import RECIPIENT
from support.postfix import Postfix
from support.sandbox import Sandbox
from support.service import Service
from support.traffic import SPAM_DB, train

OLD = Path(__file__).with_name("manual-0.1.0")


def write_mail(folder):
    for name in ("cur", "new", "tmp"):
        (folder / "Maildir" / name).mkdir(parents=True)
    for number in range(30):
        (folder / f"Maildir/cur/{number}:2,S").write_bytes(letter("ham", number))
    separator = b"From sender@example.net Mon Jan  4 09:00:00 2027\n"
    junk = (separator + letter("spam", number) + b"\n" for number in range(30))
    (folder / "junk.mbox").write_bytes(b"".join(junk))
    for label in ("spam", "ham"):
        (folder / f"{label}.eml").write_bytes(letter(label, 100))


def test_a_settings_file_and_a_script(start):
    daemon = start(started=False)
    metrics = daemon.settings["metrics"]
    daemon.config.write_text((OLD / "deciban.toml").read_text().replace("127.0.0.1:9894", metrics))
    write_mail(daemon.folder)
    daemon.start()
    path = f"{Path(DECIBAN).parent}:{os.environ['PATH']}"
    result = subprocess.run(
        [OLD / "script.sh", f"http://{metrics}/metrics"],
        cwd=daemon.folder,
        env=os.environ | {"PATH": path, "DECIBAN_CONTROL": daemon.control},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == (OLD / "script.out").read_text()


def test_the_postfix_line_the_dovecot_files_and_a_users_sieve_rules():
    with Sandbox("postfix", *dovecot.PACKAGES) as sandbox:
        service, postfix = Service(sandbox), Postfix(sandbox)
        server = dovecot.Dovecot(sandbox, [RECIPIENT])
        sandbox.shell(f"""
            postconf -e "smtpd_milters = $(postconf -h smtpd_milters) inet:127.0.0.1:8894"
            cd '{OLD}/dovecot'
            cp 95-deciban.conf /etc/dovecot/conf.d/
            cp -r deciban /etc/dovecot/
            sievec -c /etc/dovecot/dovecot.conf /etc/dovecot/deciban
        """)
        server.start()
        postfix.restart(mailbox_transport=dovecot.LMTP)
        service.configure(spam_db=SPAM_DB)
        service.start()
        rules = (OLD / "user.sieve").read_bytes()
        sandbox.run("doveadm", "sieve", "put", "-u", RECIPIENT, "-a", "own", input=rules)
        user = server.login(RECIPIENT)
        for folder in ("Unsure", "Good"):
            user.create(folder)

        postfix.send(letter("ham", 1))
        user.await_messages("Unsure")
        train(service)
        postfix.send(letter("ham", 2))
        postfix.send(letter("spam", 3))
        assert [len(user.await_messages(folder)) for folder in ("Good", "Junk")] == [1, 1]

        user.move_all("Junk", "INBOX")
        assert service.counts() == {"spam": 30, "ham": 31}
        user.move_all("INBOX", "Junk")
        assert service.counts() == {"spam": 31, "ham": 30}
        user.upload("INBOX", letter("ham", 4), "(\\Seen)")
        sandbox.run(OLD / "dovecot/deciban-learn-folder", "ham", "9", "mailbox", "INBOX", "seen")
        assert service.counts() == {"spam": 31, "ham": 31}
        assert "Error" not in server.log()
