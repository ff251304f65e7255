"""Mailboxes as people keep them: what is read, and that all else is named or counted."""

import bz2
import gzip
import json
import lzma
import os
import random
import tarfile

import lz4.block
import lz4.frame
import pytest
import zstandard

from deciban.client.mailboxes import files, mail_files, messages_in
from deciban.client.mailboxes.skipped import Marked, Unreadable
from deciban.control.syntax import LARGEST_MESSAGE
from support.letters import letter

SEPARATOR = b"From sender@example.net Sat Jan  2 10:00:00 2027\n"
RECEIVED = b"Received: from client.example.net by mx.example.org\n"
LETTERS = [letter("ham", number, "\nFrom here on, it is 10:30 text.") for number in range(3)]
UNWANTED = letter("spam", 7)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def read(*paths, label="ham"):
    """The messages, and the reports of what was left out."""
    skipped = []
    found = mail_files([str(path) for path in paths], skipped.append, label)
    return [raw for _, raw in messages_in(found, skipped.append, label)], skipped


def names(skipped):
    return sorted(os.path.basename(str(report).split(": ")[0]) for report in skipped)


def mbox(messages):
    return b"".join(SEPARATOR + raw for raw in messages)


def dovecot_lz4(data, size=1 << 16):
    pieces = (data[at : at + size] for at in range(0, len(data), size))
    chunks = (lz4.block.compress(piece, store_size=False) for piece in pieces)
    head = b"Dovecot-LZ4\x0d\x2a\x9b\xc5" + size.to_bytes(4)
    return head + b"".join(len(chunk).to_bytes(4) + chunk for chunk in chunks)


def zstd_in_two_frames(data):
    return zstandard.compress(data[:100]) + zstandard.compress(data[100:])


PACKERS = [gzip.compress, bz2.compress, lzma.compress, lz4.frame.compress]
PACKERS += [zstd_in_two_frames, dovecot_lz4]


@pytest.mark.parametrize("pack", PACKERS)
def test_compressed_mail_is_read_and_a_cut_file_is_refused(tmp_path, pack):
    many = [SEPARATOR + letter("ham", number, "x" * (number % 97)) for number in range(600)]
    write(tmp_path / "Maildir/cur/1:2,S", pack(LETTERS[0]))
    write(tmp_path / "archive", pack(b"".join(many)))
    assert read(tmp_path / "Maildir", tmp_path / "archive") == ([LETTERS[0], *many], [])

    found, (report,) = read(write(tmp_path / "cut", pack(LETTERS[0])[:-20]))
    assert found == [] and isinstance(report, Unreadable) and "damaged" in report.reason


def test_a_maildir_is_read_without_its_other_folders(tmp_path):
    for name in ("tmp/x", ".Junk/cur/x", "Lists/cur/x", "cur/.hidden"):
        write(tmp_path / name, UNWANTED)
    write(tmp_path / "dovecot-uidlist", b"3 V1 N2\n1 :1\n")
    write(tmp_path / "cur/1:2,S", LETTERS[0])
    write(tmp_path / "new/2", LETTERS[1])
    write(tmp_path / "old/3", LETTERS[2])
    found, skipped = read(tmp_path)
    assert found == LETTERS
    assert names(skipped) == [".Junk", ".hidden", "Lists", "dovecot-uidlist", "tmp"]
    assert not any(isinstance(report, Unreadable) for report in skipped)


def test_no_name_hides_mail(tmp_path):
    write(tmp_path / "dovecot-list.mbox", mbox(LETTERS[:2]))
    write(tmp_path / "new/subscriptions", mbox(LETTERS[:2]))
    write(tmp_path / "old/maildirsize.msf", LETTERS[2])
    write(tmp_path / "old/cur/archive.mbox", mbox(LETTERS[:2]))
    found, skipped = read(tmp_path)
    assert (len(found), skipped) == (7, [])


def test_junk_and_trash_within_a_folder_are_not_ham(tmp_path):
    write(tmp_path / "Inbox", mbox(LETTERS))
    for name in ("Junk", "Trash.sbd/old", "Papierkorb.mbox.gz"):
        write(tmp_path / name, mbox([UNWANTED]))
    found, skipped = read(tmp_path)
    assert (len(found), names(skipped)) == (3, ["Junk", "Papierkorb.mbox.gz", "Trash.sbd"])
    assert len(read(tmp_path / "Junk")[0]) == 1
    assert len(read(tmp_path, label="spam")[0]) == 6


@pytest.mark.parametrize(
    ("header", "mark"),
    [
        ("X-Mozilla-Status: 0009", "deleted"),
        ("X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000", "deleted"),
        ("X-Mozilla-Status: 0001\nX-Mozilla-Keys: $label1 junk   ", "spam"),
        ("X-Mozilla-Status: 0001\nX-Mozilla-Keys: nonjunk", None),
        ("Status: RO\nX-Status: AD", "deleted"),
        ("X-Status: Delivered", None),
        ("X-Keywords: $Junk", "spam"),
        ("X-Evolution: 0000002a-0012", "deleted"),
        ("X-Evolution: 0000002a-0010", None),
        ("X-Gmail-Labels: Category Updates,\n Spam,Unread", "spam"),
        ("X-Gmail-Labels: Trash,Opened", "deleted"),
        ("X-Gmail-Labels: =?UTF-8?Q?Ge=C3=B6ffnet,Papierkorb?=", "deleted"),
        ("X-Gmail-Labels: Inbox,Spam research", None),
    ],
)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_marked_messages_are_not_ham(tmp_path, header, mark, line_end):
    marked = header.encode() + b"\n" + RECEIVED + UNWANTED
    path = write(tmp_path / "all", mbox([LETTERS[0], marked]).replace(b"\n", line_end))
    found, skipped = read(path)
    assert len(found) == 2 - bool(mark)
    assert [(type(report), report.reason) for report in skipped] == [(Marked, mark)] * bool(mark)
    assert len(read(path, label="spam")[0]) == 2 - (mark == "deleted")


def test_marks_in_file_names_and_apple_mail(tmp_path):
    def emlx(raw, flags):
        return b"%d  \n%s<plist><key>flags</key>\n<integer>%d</integer>" % (len(raw), raw, flags)

    write(tmp_path / "Maildir/dovecot-keywords", b"0 $NotJunk\n1 $Junk\n")
    for name in ("Maildir/cur/2:2,ST", "Maildir/cur/3:2,Sb", "Maildir/cur/4!2,T", "mh/,5"):
        write(tmp_path / name, UNWANTED)
    write(tmp_path / "Maildir/cur/1.T:2,Sa", LETTERS[0])
    write(tmp_path / "apple/1.emlx", emlx(LETTERS[1], 1))
    write(tmp_path / "apple/2.emlx", emlx(UNWANTED, 3))
    found, skipped = read(tmp_path)
    assert found == LETTERS[:2]
    marks = [report.reason for report in skipped if isinstance(report, Marked)]
    assert sorted(marks) == ["deleted"] * 4 + ["spam"]


def test_a_sender_cannot_mark_spam_as_deleted(tmp_path):
    forged = RECEIVED + b"X-Mozilla-Status: 0009\nX-Status: D\nX-Gmail-Labels: Trash\n" + UNWANTED
    write(tmp_path / "cur/1:2,S", forged)
    write(tmp_path / "Junk", mbox([b"X-Mozilla-Status: 0001\n" + forged]))
    found, skipped = read(tmp_path, label="spam")
    assert (len(found), skipped) == (2, [])


def test_what_is_not_mail_is_named_and_stores_get_the_way_round(tmp_path):
    noise = random.Random(1).randbytes(3000)
    harmless = {
        "photo.png": b"\x89PNG\r\n\x1a\n" + noise,
        "scan.pdf": b"%PDF-1.7\n" + noise,
        "card.vcf": b"BEGIN:VCARD\nFN:Sales\nEND:VCARD\n",
        "notes.txt": b"From now on, lunch is at 12:30.\nTo do: nothing\n",
        "Inbox.msf": b'// <!-- <mdb:mork:z v="1.4"/> -->\n',
        "noise.gz": gzip.compress(noise),
    }
    stores = {
        "m.1": (b"2 M1e C6b3b27f1\n\x01\x02N 0107\n" + UNWANTED, "deciban dovecot import"),
        "crypted": (b"CRYPTED\x03\x07\x02" + noise, "deciban dovecot import"),
        "cur/sealed": (noise, "encrypted"),
        "mmdf": (b"\x01\x01\x01\x01\n" + UNWANTED, "export it as mbox"),
        "wide.eml": (UNWANTED.decode().encode("utf-16"), "UTF-16"),
    }
    for name, content in (harmless | {name: pair[0] for name, pair in stores.items()}).items():
        write(tmp_path / name, content)
    with tarfile.open(tmp_path / "mail.tgz", "w:gz") as archive:
        archive.add(tmp_path / "mmdf", "From: x")
    found, skipped = read(tmp_path)
    assert found == []
    assert names(s for s in skipped if not isinstance(s, Unreadable)) == sorted(harmless)
    for name, (_, advice) in (stores | {"mail.tgz": (b"", "unpack")}).items():
        assert any(f"/{name}: " in str(s) and advice in s.reason for s in skipped), name


def test_lines_that_end_in_a_bare_cr(tmp_path):
    write(tmp_path / "a.eml", LETTERS[0].replace(b"\n", b"\r")[:-1] + b"\n")
    write(tmp_path / "b", mbox(LETTERS[1:]).replace(b"\n", b"\r"))
    assert read(tmp_path) == ([LETTERS[0], *(SEPARATOR + raw for raw in LETTERS[1:])], [])


def test_pipes_loops_and_dead_links_end_no_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_SECONDS_FOR_A_WRITER", 0)
    write(tmp_path / "z/1", LETTERS[0])
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "z/up").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to("self")
    (tmp_path / "dead").symlink_to("nowhere")
    found, skipped = read(tmp_path)
    assert (found, names(skipped)) == (LETTERS[:1], ["dead", "pipe", "self", "up"])
    found, skipped = read(tmp_path / "pipe", tmp_path / "dead", tmp_path / "z/1")
    assert (found, names(skipped)) == (LETTERS[:1], ["dead", "pipe"])


def test_a_message_over_the_limit_is_named_and_the_rest_are_read(tmp_path, monkeypatch):
    assert files.LARGEST_MESSAGE == LARGEST_MESSAGE
    monkeypatch.setattr(files, "LARGEST_MESSAGE", 100_000)
    huge = UNWANTED + b"padding\n" * 50_000
    write(tmp_path / "a", huge)
    write(tmp_path / "b", gzip.compress(huge))
    write(tmp_path / "c", mbox([LETTERS[0], huge, LETTERS[1], huge]))
    found, skipped = read(tmp_path)
    assert found == [SEPARATOR + raw for raw in LETTERS[:2]]
    assert names(skipped) == ["a", "b", "c:2", "c:4"]


def test_the_commands_say_what_they_skipped(daemon):
    folder = daemon.folder / "mail"
    write(folder / "photo.png", b"\x89PNG\r\n\x1a\n\0\0")
    write(folder / "maildirfolder", b"")
    write(folder / "cur/1:2,S", gzip.compress(LETTERS[0]))
    write(folder / "cur/2:2,ST", UNWANTED)
    done = daemon.run("learn", "HAM", folder)
    assert done.stdout == "1 learned\n"
    assert "as not mail (no mail headers): maildirfolder, photo.png" in done.stderr
    assert "skipped 1 message marked as deleted" in done.stderr
    (scored,) = daemon.run("score", folder, "--json").stdout.splitlines()
    assert json.loads(scored)["path"].endswith("cur/1:2,S")

    write(folder / "cur/0", b"")
    done = daemon.run("forget", folder, check=False)
    assert (done.returncode, done.stdout) == (1, "1 forgotten\n")
    assert "cur/0: the message is empty" in done.stderr
    for source in ({"input": b"\x89PNG\r\n\x1a\n\0\0"}, {"input": b"%PDF-1.7\n"}):
        assert daemon.run("learn", "ham", check=False, **source).returncode == 1
    assert daemon.status()["lessons"]["ham"] == 0
