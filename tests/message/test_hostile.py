"""Broken and oversized mail still gives up the words that a mail client shows."""

import tracemalloc

import msgspec
import pytest

from deciban.core.message.intake import (
    HEAD_BYTES,
    RESERVED_HEADERS,
    TAIL_BYTES,
    TRACE_HEADERS,
    Intake,
    take,
)
from support.mail import ENCODED, HOSTILE, TOP, WORDS, attachment, html, multipart, part, read


@pytest.mark.parametrize("kind", HOSTILE)
def test_the_visible_words_are_found(kind):
    assert WORDS in read(HOSTILE[kind]()).text


@pytest.mark.parametrize("raw", [b"", b"\n\n", TOP, TOP + b"\n", b"Subject: no line end"])
def test_no_body_gives_no_text(raw):
    assert read(raw).text == ""


def test_junk_headers_push_out_nothing_that_matters():
    junk = b"".join(b"X-Junk-%d: %b\n" % (n, b"j" * 100) for n in range(10_000))
    message = take(junk + TOP + ENCODED).message()
    assert message.header("from") == "seller@example.org"
    assert message.header("subject") == "an offer"
    assert message.parts[0].text == WORDS
    assert len(msgspec.json.encode(message)) < 40_000


def test_white_space_cannot_pad_a_subject_out_of_reach():
    raw = b"Subject:" + b"\n " * 20_000 + b"an offer\n\n"
    assert take(raw).message().header("subject") == "an offer"


def test_only_a_pdf():
    content = read(TOP + attachment(5000))
    [pdf] = content.attachments
    assert (content.text, pdf.type, pdf.name, pdf.text) == ("", "application/pdf", "offer.pdf", "")
    assert pdf.digest != read(TOP + attachment(6000)).attachments[0].digest


def test_only_a_link_and_a_picture():
    page = html('<a href="https://example.org/buy"><img src="cid:1"></a>')
    content = read(multipart(page, attachment(500, "image/png"), kind="related"))
    assert (content.text, content.links) == ("", ["https://example.org/buy", "cid:1"])
    assert [each.type for each in content.attachments] == ["image/png"]


def test_stored_text_is_capped():
    [stored] = take(part(b"word\n" * 1_000_000)).message().parts
    assert HEAD_BYTES < len(stored.text) <= HEAD_BYTES + TAIL_BYTES


@pytest.mark.parametrize("kind", ["attachment", "text"])
def test_25_megabytes_take_little_memory(kind):
    body = attachment(19_000_000) if kind == "attachment" else part("some words\n" * 2_300_000)
    tracemalloc.start()
    intake = Intake()
    intake.header("Content-Type", b"multipart/mixed; boundary=fence")
    intake.body(b"--fence\n")
    for start in range(0, len(body), 65_535):
        intake.body(body[start : start + 65_535])
    intake.message()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4_000_000


@pytest.mark.parametrize("name", [*TRACE_HEADERS, "x-auto-response-suppress"])
def test_a_header_that_the_site_relies_on_outlasts_a_flood_of_all_others(name):
    others = {*TRACE_HEADERS, *RESERVED_HEADERS, *(f"x-{n}" for n in range(500))} - {name}
    flood = "".join(f"{other}: {'x' * 100}\n" for other in sorted(others)) * 20
    assert take(f"{flood}{name.title()}: kept\n\nHello".encode()).message().header(name) == "kept"


def test_no_flood_takes_the_room_of_trace_headers():
    flood = b"".join(b"X-Junk-%d: %b\n" % (number, b"x" * 100) for number in range(1000))
    hops = b"".join(b"Received: hop %d\n" % number for number in range(20))
    intake = take(flood + hops + b"Authentication-Results: mx;\n spf=pass\n\nHello")
    assert intake.values("received") == [b" hop %d" % number for number in range(12)]
    assert intake.values("return-path") == []
    assert intake.message().header("authentication-results") == "mx; spf=pass"
