"""What is shown is read, and nothing else: in MIME, in attachments, in links and in letters."""

import base64
import hashlib
import random
import sys

import msgspec
import pytest

from deciban.core.message.content import content_of
from deciban.core.message.intake import take
from deciban.core.message.mime import parse_message
from deciban.core.message.text import as_seen, clean
from deciban.core.message.types import Message
from support.mail import ENCODED, TOP, WORDS, attachment, html, multipart, part, read

HAM = "minutes of the meeting"
CALENDAR = (
    "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nUID:17\r\n"
    f'DESCRIPTION;ALTREP="cid:a":{WORDS[:8]}\r\n {WORDS[8:]}\r\nEND:VEVENT\r\nEND:VCALENDAR'
)
JUNK = random.Random(0).randbytes(30_000)


def alternative(*parts):
    return multipart(*parts, kind="alternative", boundary="alt")


def with_header(header, raw):
    return header.encode() + b"\n" + raw


def signed(content, pieces=1):
    """The front of a SignedData, in BER with indefinite lengths."""
    step = -(-len(content) // pieces)
    strings = [content[at : at + step] for at in range(0, len(content), step)]
    front = "308006092a864886f70d010702a08030800201013100308006092a864886f70d010701a0802480"
    octets = b"".join(b"\x04\x82" + len(each).to_bytes(2) + each for each in strings)
    return part(bytes.fromhex(front) + octets + bytes(6) + JUNK, "application/pkcs7-mime", "base64")


SHOWS_ONLY_THE_WORDS = {
    "earlier page": alternative(html(HAM), html(WORDS)),
    "odd line and epilogue": alternative(html(HAM), html(WORDS)) + b"content-type: x\n\nminutes",
    "preamble that looks like a part": multipart(ENCODED).replace(
        b"\n\n--fence", b"\n\n--other\n" + part(HAM) + b"--fence", 1
    ),
    "part after the last boundary": multipart(ENCODED) + b"--fence\n" + part(HAM),
    "boundary inside another parameter": multipart(ENCODED).replace(
        b"; boundary", b'; x="boundary=other"; (boundary=more) boundary'
    ),
    "boundary in pieces": multipart(ENCODED).replace(
        b'boundary="fence"', b"boundary*0=fen; boundary*1=ce"
    ),
    "boundary with a colon": multipart(b"", ENCODED, boundary="a:b"),
    "odd line among a part's headers": multipart(b"odd line\n--x\n" + ENCODED),
    "alternative of an unknown type": alternative(part(WORDS), part(HAM, "text/x-unknown")),
    "empty page": alternative(part(WORDS), html(" ")),
    "broken alternative": alternative(
        html(WORDS), multipart(html(HAM), boundary="in").replace(b'"in"', b"out")
    ),
    "alternatives inside an enclosed message": part(
        alternative(part(HAM), html(WORDS)), "message/rfc822", "base64"
    ),
    "1,000 alternatives": alternative(*[html(HAM * 9)] * 1000, html(WORDS)),
    "parts whose header is in the unread middle": multipart(
        attachment(400_000), multipart(attachment(200_000), ENCODED, boundary="in")
    ),
    "signed": signed(ENCODED),
    "signed in pieces": signed(alternative(part(HAM), html(WORDS)).replace(b"\n", b"\r\n"), 5),
    "picture labelled as a page": multipart(
        part(JUNK, "text/html; charset=iso-8859-1", "base64"), ENCODED
    ),
    "picture labelled as text": multipart(
        part(JUNK, "text/plain; charset=utf-8", "base64"), ENCODED
    ),
}


@pytest.mark.parametrize("kind", SHOWS_ONLY_THE_WORDS)
def test_what_a_mail_client_shows(kind):
    text = read(SHOWS_ONLY_THE_WORDS[kind]).text
    # A few bytes at the edge of a file cannot be told from text.
    assert text == WORDS or (kind.startswith("picture") and WORDS in text and len(text) < 200)


@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1", "koi8-r"])
def test_odd_bytes_do_not_take_the_text_with_them(charset):
    amid = part(JUNK + f" {WORDS} ".encode() * 9 + JUNK, f"text/plain; charset={charset}", "base64")
    assert WORDS in read(amid).text and len(read(amid).text) < 1000
    sprinkled = "".join(letter + chr(14 + at % 13) for at, letter in enumerate(WORDS * 9))
    assert read(part(sprinkled, f"text/plain; charset={charset}")).text == WORDS * 9


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        (f"<p>{WORDS}<p hidden>{HAM}", "text/html"),
        (f"<p>{WORDS}", "application/octet-stream; name=a.pdf"),
        (f"<p>{WORDS}".encode("utf-16"), "image/png"),
        (f"{WORDS}<!--{HAM}-->", "text/plain; name=A.HTM"),
        (f'<?xml version="1.0"?><svg>{HAM}<text>{WORDS}</text></svg>', "image/svg+xml"),
        (CALENDAR, "application/octet-stream"),
        (CALENDAR, "text/calendar"),
        (ENCODED, "application/octet-stream; name=saved.eml"),
    ],
    ids=range(8),
)
def test_an_attached_document_is_read_whatever_its_type(source, kind):
    attached = with_header("Content-Disposition: attachment", part(source, kind, "base64"))
    content = read(multipart(attached, part("Hi")))
    assert (content.text, content.body_length) == (f"Hi {WORDS}", 2)


def test_an_invitation_is_read_beside_its_stub():
    assert read(alternative(part("Hi"), part(CALENDAR, "text/calendar"))).text == f"Hi {WORDS}"


def test_only_the_root_of_related_parts_is_the_body():
    content = read(multipart(html(WORDS), html(HAM), kind="related"))
    assert content.text[: content.body_length] == WORDS


def test_a_patch_counts_only_where_nothing_else_is_said():
    patch = with_header("Content-Disposition: attachment", part("+ a = b", "text/x-patch"))
    assert (read(multipart(ENCODED, patch)).text, read(patch).text) == (WORDS, "+ a = b")


def test_the_tree_keeps_the_bytes_of_an_enclosed_message():
    enclosed = (TOP + multipart(ENCODED, boundary="in")).replace(b"\n", b"\r\n")
    front = b"Content-Type: multipart/mixed;\r\n boundary=b\r\n\r\n--b\r\n"
    header = b"Content-Type: message/rfc822; x=original\r\n\r\n"
    root = parse_message(front + header + enclosed + b"\r\n--b--\r\n")
    assert [each.type for each in root.walk()][1:] == [
        *("message/rfc822", "multipart/mixed", "text/plain")
    ]
    assert (root.children[0].content(), root.children[0].parameter("x")) == (enclosed, "original")


@pytest.mark.parametrize(
    ("top", "parts", "text"),
    [
        ("alternative", [("html", HAM, True), ("html", WORDS, True), ("plain", HAM, True)], WORDS),
        ("mixed", [("plain", HAM, False), ("html", HAM, True), ("html", WORDS, True)], WORDS),
        ("alternative", [("plain", HAM, True), ("plain", WORDS, True)], ""),
        ("alternative", [("plain", "Hi", True), ("calendar", CALENDAR, False)], f"Hi {WORDS}"),
        ("mixed", [("html", WORDS, True), ("plain", "footer", True)], f"{WORDS} footer"),
    ],
)
def test_a_lesson_of_release_0_1_0_is_decided_again(top, parts, text):
    stored = {
        "headers": {"content-type": [f"multipart/{top}; boundary=b"]},
        "parts": [{"type": f"text/{kind}", "text": t, "shown": shown} for kind, t, shown in parts],
    }
    message = msgspec.msgpack.decode(msgspec.msgpack.encode(stored), type=Message)
    assert content_of(message).text == text


TARGET = "https://prizes.example/claim"
WRAPPED = [
    "https://gate.example/?url=https%3A%2F%2Fprizes.example%2Fclaim&data=05",
    "https://gate.example/url?q=https://prizes.example/claim&sa=D",
    "https://gate.example/v2/url?u=https-3A__prizes.example_claim&d=Dw",
    "https://gate.example/v3/__https://prizes.example/claim__;!!x$",
    "https://gate.example/L0/https:%2F%2Fprizes.example%2Fclaim",
    f"https://gate.example/c/{base64.urlsafe_b64encode(TARGET.encode()).decode()}/1",
    "https://gate.example/?a=https%3a%2f%2fb.example%2f%3fu%3dhttps%253A%252F%252Fprizes.example"
    "%252Fclaim",
    f"https://gate.example/?x={'a' * 900}&url=https%3A%2F%2Fprizes.example%2Fclaim",
]


@pytest.mark.parametrize("link", WRAPPED, ids=range(len(WRAPPED)))
def test_the_target_of_a_wrapped_link_counts_and_so_does_the_wrapper(link):
    links = read(html(f'<a href="{link}">Open</a>')).links
    assert links[0] == TARGET and links[-1].startswith("https://gate.example/")
    assert "prizes.example/claim" in read(part(f"Open {link} now")).text


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("Сlаim уоur prіzе аt а ѕhор", "Claim your prize at a shop"),
        ("ΡayΡal αccοunt", "PayPal account"),
        ("ꜰʀᴇᴇ 🅶🅸🅵🆃 o̲f̲f̲e̲r̲", "free GIFT offer"),
        ("buy \u202esehctaw paehc\u202c now", "buy cheap watches now"),
        ("\u202eesrever\nforward", "reverse forward"),
        ("c\u202epaeh\u202c or שלום עולם and more", "cheap or שלום עולם and more"),
        ("\u202bp\u200fa\u200fe\u200fh\u200fc\u202c", "cheap"),
    ],
)
def test_letters_are_read_as_they_look(written, seen):
    assert read(part(written, "text/plain; charset=utf-8")).text == seen


@pytest.mark.parametrize(
    "text",
    [
        "Это сорт чая, а не сор: купите на example.org у нас",
        "Пришла SMSка про новый cорт чая",
        "Η ώρα του Linux και ο νόμος",
        "The Russian word сор means litter",
        "Işık ılık, größer, łódź",
        "שלום עולם, مرحبا بالعالم ok",
    ],
)
def test_real_alphabets_stay_as_they_are(text):
    assert as_seen(text) == as_seen(f"\u200f{text}") == text


def test_the_subject_and_the_display_name_are_turned_round_but_no_address_is():
    raw = "Subject: \u202ereffo\nFrom: \u202eknaB <a@b.example>\nTo: \u202ea@b.c\n\n".encode()
    headers = take(raw).message().headers
    assert headers == {"subject": ["offer"], "from": ["Bank <a@b.example>"], "to": ["a@b.c"]}


@pytest.mark.parametrize(
    "source",
    [
        "<bdo dir=rtl>paehc</bdo>",
        '<p style="direction:rtl;unicode-bidi:bidi-override">pa<b>e</b>hc',
        '<p style="display:flex;flex-direction:row-reverse"><b>ap</b> <b>e</b><b>ch</b>',
        '<p style="display:flex"><b style="order:2">ap</b><b>ch</b><b style="order:1">e</b>',
        '<b style="float:right">ap</b>ch<b style="float:right">e</b>',
        '<style>b::before{content:"ch"}b:after{content:"\\61p"}</style><b>e</b>',
        "ch<div hidden></div>e<br style='display:none'>ap",
        '<img alt="cheap"><img alt="minutes" width=1 height=1>',
    ],
)
def test_a_page_is_read_as_it_is_laid_out(source):
    assert read(html(source)).text == "cheap"


def test_hidden_text_is_counted():
    assert (read(html(WORDS)).hidden, read(html("<p hidden>a b&zwnj;c</p>d")).hidden) == (0, 3)


def test_many_rules_do_not_switch_styles_off():
    rules = "".join(f".a{n} b{{color:red}}" for n in range(10_000))
    page = f"<style>{rules}.k{{display:none}}{rules}</style><p class=k>{HAM}</p>{WORDS}"
    assert read(html(page)).text == WORDS


def test_styles_past_their_limits_hide_nothing():
    page = f"<style>p{{display:none}}{'@media all{' * 50}p{{display:block}}</style><p>{WORDS}"
    assert read(html(page)).text == WORDS


def test_every_python_reads_the_same_characters():
    """Later releases know more of Unicode."""
    every = " ".join(map(chr, range(sys.maxunicode + 1)))
    text = as_seen(every.replace("\u202e", ""), 1 << 22)
    words = [word for word in text.lower().split() if word.isalnum()]
    assert clean("\U0001fa77") == "\ufffd"
    assert hashlib.sha256(f"{text}{words}".encode()).hexdigest()[:16] == "b37bb1af560c1174"


def test_a_large_newsletter_stays_within_the_limits_on_styles():
    sheet = '[class~="badge"] td, td[class~="x"]{color:red} p{display:none}'
    cells = "<td class='x badge'><a href=a></a>" * 2000
    assert read(html(f"<style>{sheet}</style><p>{HAM}</p>{WORDS}<table>{cells}")).text == WORDS
