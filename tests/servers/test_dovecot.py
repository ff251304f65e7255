"""The recipes of docs/training.md, with the files of config/, against a real Dovecot."""

import json
import re
import shlex
import time

import pytest

from support import dovecot, manual
from support.mailserver import RECIPIENT
from support.sandbox import ROOT, wait_for
from support.traffic import SPAM_DB, letter, score, start_trained, values

OTHER = "sales@example.org"
AWKWARD = "--json $(touch pwned); `id` é"


@pytest.fixture
def imap(sandbox, service, postfix):
    server = dovecot.Dovecot(sandbox, [RECIPIENT, OTHER, AWKWARD])
    postfix.restart(mailbox_transport=dovecot.LMTP)
    manual.follow(sandbox, "training.md", "Dovecot")
    return server.start()


def lessons(service):
    lines = service.sandbox.shell("deciban lessons --json").splitlines()
    return [json.loads(line) for line in lines]


def test_sieve_files_flagged_mail_alone_and_teaches_nothing(service, postfix, imap):
    start_trained(service)
    before = service.counts()
    postfix.send(letter("spam", 1))
    postfix.send(letter("ham", 2, b"X-Spam-Flag: YES\n"))

    user = imap.login(RECIPIENT)
    (spam,), (ham,) = user.await_messages("Junk"), user.await_messages("INBOX")
    assert score(spam) >= SPAM_DB
    assert score(ham) < 0
    assert service.counts() == before
    assert "Error" not in imap.log()


def test_moves_teach_and_name_the_user(service, postfix, imap):
    service.start()
    postfix.send(letter("spam"))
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


def test_deleting_spam_does_not_teach_ham(sandbox, service, imap):
    service.start()
    bin_folder = "namespace inbox {\n mailbox Papierkorb {\n special_use = \\Trash\n }\n}\n"
    sandbox.write("/etc/dovecot/local.conf", bin_folder)
    sandbox.run("doveadm", "reload")
    user = imap.login(RECIPIENT)
    targets = ("Trash", "Trash.2024", "Deleted Items", "Papierkorb", "Junk.Old", "Spam")
    for number, target in enumerate(targets):
        user.upload("Junk", letter("spam", number))
        user.move_all("Junk", target)
        assert service.counts() == {"spam": number + 1, "ham": 0}, target
    assert "Error" not in imap.log()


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


def test_a_move_succeeds_and_is_logged_while_the_daemon_is_down(imap):
    user = imap.login(RECIPIENT)
    user.upload("INBOX", letter("spam"))
    user.move_all("INBOX", "Junk")
    assert (len(user.messages("INBOX")), len(user.messages("Junk"))) == (0, 1)
    wait_for(lambda: "cannot reach the daemon" in imap.log(), imap.log)


def test_a_user_name_stays_text(sandbox, service, imap):
    service.start()
    user = imap.login(AWKWARD)
    user.upload("Junk", letter("spam"))
    user.upload("INBOX", letter("ham"), r"(\Seen)")
    manual.follow(sandbox, "training.md", "The first day")
    assert {lesson["user"] for lesson in lessons(service)} == {AWKWARD}
    assert service.counts() == {"spam": 1, "ham": 1}


def test_the_first_day_teaches_from_existing_folders(sandbox, service, postfix):
    imap = dovecot.Dovecot(sandbox, [RECIPIENT, OTHER, "unused@example.org"]).start()
    for number, name in enumerate((RECIPIENT, OTHER)):
        user = imap.login(name)
        user.create("Junk")
        user.upload("Junk", letter("spam", number))
        user.upload("INBOX", letter("ham", number) + b"a form feed\n\f\n", r"(\Seen)")
        user.upload("INBOX", letter("spam", number + 10))
    service.start()

    for _ in range(2):
        manual.follow(sandbox, "training.md", "The first day")
        assert service.counts() == {"spam": 2, "ham": 2}
    assert service.ask("learn", "spam", input=letter("spam", 1))["result"] == "already"
    user.select("INBOX")
    assert user.search(None, "UNSEEN")[1] == [b"2"]


def test_the_timer_teaches_what_was_read_and_kept_for_a_week(sandbox, service, postfix):
    imap = dovecot.Dovecot(sandbox, [RECIPIENT]).start()
    service.start()
    manual.follow(sandbox, "training.md", "The first day")
    user = imap.login(RECIPIENT)
    week_ago = time.time() - 7.5 * 86400
    user.upload("INBOX", letter("ham", 1), r"(\Seen)", week_ago)
    user.upload("INBOX", letter("ham", 2), r"(\Seen)")
    user.upload("INBOX", letter("ham", 3), None, week_ago)
    user.upload("INBOX", letter("ham", 4), r"(\Seen \Deleted)", week_ago)
    user.upload("INBOX", letter("ham", 5), r"(\Seen $Junk)", week_ago)
    user.upload("INBOX", letter("ham", 6, b"X-Spam-Flag: YES\n"), r"(\Seen)", week_ago)

    unit = (ROOT / "systemd/deciban-learn-kept.service").read_text().replace("\\\n", " ")
    sandbox.run(*shlex.split(re.search("^ExecStart=(.*)", unit, re.M)[1].replace("$$", "$")))

    assert [lesson["subject"] for lesson in lessons(service)] == values(letter("ham", 1), "Subject")
