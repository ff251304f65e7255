import gzip
import json

import pytest

from deciban.core.events import DAY
from support.daemon import wait_for
from support.letters import lessons, letter

SPAM = letter("spam", 999)


def listed(daemon, *words):
    return [
        json.loads(line) for line in daemon.run("lessons", "--json", *words).stdout.splitlines()
    ]


@pytest.mark.parametrize("model", ["corrected", "bayes"])
def test_a_lesson_that_the_others_contradict_is_pointed_out(start, model):
    daemon = start(model=model)
    daemon.learn_all(lessons(100))
    digest = daemon.learn("ham", SPAM, user="sales")["digest"]
    assert [entry["digest"] for entry in listed(daemon, "--doubtful")] == [digest]
    assert [entry["digest"] for entry in listed(daemon, "--by", "sales", "--since", "1h")] == [
        digest
    ]
    heads, row = daemon.run("lessons", "--limit", "1").stdout.splitlines()
    assert "for sales" in row and row.index("DOUBTFUL") == heads.index("STATE")


def test_text_from_mail_cannot_drive_the_terminal(daemon):
    daemon.learn("spam", b"Subject: =?utf-8?q?a=1B[2J=0Ab=C2=9B?=\n\nhello")
    output = daemon.run("lessons").stdout
    assert "[2J" in output and all(line.isprintable() for line in output.split("\n"))
    assert output.count("\n") == 2


def test_lessons_are_found_by_sender_and_subject_and_summed_by_teacher(trained):
    name = "A very long display name that would push the address out of view"
    raw = f"From: {name} <billing@mail.shop.example>\nSubject: Your INVOICE 77\n\nhi".encode()
    trained.learn("ham", raw, user="sales")
    for words in (
        ["--from", "Shop.example"],
        ["--subject", "invoice 77"],
        ["--source", "correction"],
    ):
        assert [row["user"] for row in listed(trained, *words)] == ["sales"]
    assert listed(trained, "--from", "hop.example") == []
    assert "billing@mail.shop.example" in trained.run("lessons", "--limit", "1").stdout
    totals = [(row["user"], row["spam"], row["ham"]) for row in listed(trained, "--teachers")]
    assert totals == [("", 40, 40), ("sales", 0, 1)]


@pytest.mark.parametrize("user", [None, "sales"])
def test_one_row_is_in_force_after_spam_ham_spam(daemon, user):
    for label in ("spam", "ham", "spam"):
        daemon.learn(label, SPAM, user=user)
    assert [row["in_force"] for row in listed(daemon)] == [True, False, False]


def test_two_users_may_hold_opposite_labels(daemon):
    daemon.learn("spam", SPAM, user="sales")
    daemon.learn("ham", SPAM, user="office")
    assert daemon.learn("spam", SPAM, user="sales")["result"] == "already"
    rows = [(row["user"], row["label"], row["in_force"]) for row in listed(daemon)]
    assert rows == [("office", "ham", True), ("sales", "spam", True)]
    daemon.must("FORGET", payload=SPAM, user="office")
    assert [row["user"] for row in listed(daemon)] == ["sales"]


def test_kept_mail_never_overrides_what_its_user_taught(daemon):
    daemon.learn("spam", SPAM, user="sales")
    assert daemon.learn("ham", SPAM, user="sales", source="kept")["result"] == "already"
    daemon.learn("ham", SPAM, user="office", source="kept")
    assert daemon.status()["lessons"] == {"spam": 1, "ham": 0}


@pytest.mark.parametrize(
    "forger", [b"billing@sh0p.example", b'"billing@shop.example" <x@forger.example>']
)
def test_a_copy_from_another_sender_does_not_relabel_the_real_message(daemon, forger):
    invoice = b"From: %b\nSubject: Invoice\n\nPlease pay."
    daemon.learn("ham", invoice % b"Shop <billing@shop.example>")
    assert daemon.learn("spam", invoice % forger)["result"] == "learned"
    assert daemon.learn("ham", invoice % b"Billing@Shop.example")["result"] == "already"
    assert daemon.status()["lessons"] == {"spam": 1, "ham": 1}


def test_a_name_that_means_two_teachers_is_refused(daemon):
    daemon.learn("spam", SPAM)
    account, uid = (listed(daemon)[0][key] for key in ("account", "uid"))
    for number, user in enumerate((account, uid)):
        daemon.learn("ham", letter("ham", number), user=user)
    for name, kind in ((account, "account"), (uid, "uid")):
        assert f"user:{name}" in daemon.ask("ROLLBACK", by=name)["error"]
        assert daemon.must("ROLLBACK", "dry-run", by=f"user:{name}")["undone"] == 1
        assert daemon.must("ROLLBACK", "dry-run", by=f"{kind}:{name}")["undone"] == 3


def test_the_oldest_of_the_larger_class_expire(start):
    daemon = start(model="bayes")
    daemon.learn_all(("ham", letter("ham", number)) for number in range(10))
    daemon.learn("spam", letter("ham", 0))
    daemon.learn_all(("spam", letter("spam", number)) for number in range(150))
    daemon.reload(max_lessons=100)
    wait_for(lambda: daemon.status()["expired_lessons"])
    assert daemon.status()["lessons"] == {"ham": 9, "spam": 85}
    assert "past 100 lessons; 67 expired" in daemon.run("status").stdout
    assert daemon.metric("deciban_expired_lessons_total") == 67
    assert daemon.learn("spam", letter("spam", 149))["result"] == "already"
    assert daemon.learn("spam", letter("spam", 0))["result"] == "learned"


def test_expiry_by_age(start):
    daemon = start(model="bayes")
    daemon.learn_all(lessons(50) + [("spam", letter("spam", n)) for n in range(50, 300)])
    with gzip.open(daemon.must("BACKUP")["backup"]) as file:
        records = [json.loads(line) for line in file]
    for record in records[1:-1]:
        record["time_ns"] -= 40 * DAY
    aged = gzip.compress("".join(json.dumps(record) + "\n" for record in records).encode())
    daemon.must("RESTORE", payload=aged)
    daemon.reload(max_lesson_days=30)
    wait_for(lambda: daemon.status()["lessons"] == {"spam": 200, "ham": 50})
