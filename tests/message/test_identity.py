"""A message is the same in flight, in a file and in a mailbox."""

import pytest

from deciban.core.message.attached import attached_messages
from deciban.core.message.intake import RESERVED_HEADERS, take
from support.mail import TOP, attachment, multipart, part

SENT = TOP + b"Cc: one@example.org,\n two@example.org\n\nHello,\nFrom here on, all is free.\n"
TRACE = (
    b"Return-Path: <seller@example.org>\nDelivered-To: buyer@example.org\n"
    b"Received: from example.org\n\tby mx.example.org\nX-Spam-Score: 23.4\nStatus: RO\n"
)
COPIES = {
    "delivered": TRACE + SENT,
    "CRLF": SENT.replace(b"\n", b"\r\n"),
    "BOM": b"\xef\xbb\xbf" + SENT,
    "blank lines": b"\r\n\n" + SENT + b"\n \n",
    "no last line end": SENT.rstrip(),
    "letter case": SENT.replace(b"Subject: ", b"SUBJECT :"),
    "refolded": SENT.replace(b",\n two", b", two"),
    "mbox": b"From seller@example.org Sat Jan  2 12:00:00 2027\n"
    + SENT.replace(b"\nFrom here", b"\n>From here")
    + b"\n",
}


def test_identity_is_part_of_the_stored_format():
    assert take(SENT).identity().hex() == "86af9758c5e992d4e21c6a93bbaa8609"
    assert take(TOP + attachment(3_000_000)).identity().hex() == "6a1288d629c481abe4f9e89ae9d15c69"


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_is_the_same_message(copy):
    assert take(COPIES[copy]).identity() == take(SENT).identity()
    assert take(COPIES[copy]).message(RESERVED_HEADERS) == take(SENT).message()


def test_what_an_mta_adds_or_wraps_changes_nothing():
    completed = b"Date: Sat, 2 Jan 2027 12:00:00 +0000\nMessage-Id: <1@example.org>\n" + SENT
    assert take(completed.replace(b"free", b"fr\r\n ee")).identity() == take(SENT).identity()


@pytest.mark.parametrize("word", [b"free", b"offer", b"buyer", b"two"])
def test_other_words_make_another_message(word):
    assert take(SENT.replace(word, b"other")).identity() != take(SENT).identity()


def test_spam_headers_are_never_stored():
    headers = take(b"x-SPAM-flag: YES\n" + TRACE + SENT).message().headers
    assert "received" in headers
    assert not [name for name in headers if "spam" in name]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_attached_messages_keep_their_identity(line_end):
    other = TOP + multipart(part(SENT, "message/rfc822"), boundary="in")
    report = TOP + multipart(
        part("These are spam."),
        part(TRACE + SENT, "message/rfc822"),
        part(other, "message/rfc822", "base64"),
        part(SENT, "application/octet-stream; name=Saved.EML", "base64"),
    )
    found = attached_messages(report.replace(b"\n", line_end))
    assert [take(raw).identity() for raw in found] == [
        take(raw).identity() for raw in (SENT, other, SENT)
    ]


@pytest.mark.parametrize("raw", [SENT, b"", b" broken"])
def test_no_attached_messages(raw):
    assert attached_messages(raw) == []
