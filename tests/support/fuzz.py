"""Mutates mail and checks what must hold for any input. `scripts/fuzz` runs it at length."""

import itertools
import random
import re

import msgspec

from deciban.core.message.content import MAX_CHARACTERS, content_of
from deciban.core.message.intake import Intake, take
from deciban.core.message.lines import read_headers, start_of_message
from deciban.core.message.types import Message
from support import pages
from support.mail import HOSTILE, TOP, WORDS, attachment, html, multipart, part

FRAGMENTS = [
    *(bytes([byte]) for byte in b"\0\t\n\r\x1b \"'*-:;<=>?\\{}\x80\xff"),
    *b"""
    =?utf-8?b? =?utf-7?q?+2AA- ?= =C3 --fence --fence-- boundary= charset=utf-16 charset=utf-7
    charset=iso-2022-jp charset=utf-32 name*0*= filename= base64 quoted-printable x-uuencode <!--
    <style> </style> <table> <svg> <math> <select> <template> <frameset> <plaintext> <b> </b> <p>
    &#xD800; &#0; &#x110000; /* @media{ .a{display:none} font-size:1e999 !important \\ud800 \\U9
    ) ( ] [ & , @layer @supports not( :is( :has( ::before{content:"a"} var(--a) --a: calc( rgb( url(
    display:flex; float:right; order:1; position:absolute; overflow:hidden; <details> <bdo <img alt=
    http%3A%2F%2F aHR0cDovL2E BEGIN:VCALENDAR multipart/related start= application/pkcs7-mime .eml
    """.split(),
    b"\nContent-Type: message/rfc822\n\n",
    b"\nContent-Type: multipart/alternative; boundary=fence\n\n--fence\n",
    b"\nContent-Transfer-Encoding: base64\n",
    b"\nFrom a\n",
    b"\nbegin 644 a\n",
    b' style="',
    "\u200b\u0301\ufdfa\U0001d41c".encode(),
    *(char.encode() for char in "\u202e\u202c\u2067\u05d0\u0430\u0434"),
    bytes.fromhex("06092a864886f70d01070206092a864886f70d010701a08024800484"),
]


def seeds():
    page = html(f'<style>.a{{color:#fff}}</style><p class=a style="top:0">a</p><a href=b>{WORDS}')
    ordinary = multipart(part(WORDS, encoding="quoted-printable"), page, kind="alternative")
    report = multipart(part(TOP + ordinary, "message/rfc822"), attachment(512), boundary="out")
    small = [raw for build in HOSTILE.values() if len(raw := build()) < 5000]
    return (
        small
        + [html(pages.page(number)) for number in range(100)]
        + [b"Subject: =?utf-8?q?caf=C3=A9?= b\n" + raw for raw in (page, ordinary, report)] * 9
    )


def mutants(originals, seed):
    dice = random.Random(seed)
    while True:
        raw = bytearray(dice.choice(originals))
        for _ in range(dice.randint(1, 8)):
            at = dice.randint(0, len(raw))
            span = int(2 ** dice.uniform(0, 8))
            match dice.randrange(6):
                case 0:
                    del raw[at : at + span]
                case 1:
                    raw[at : at + 1] = dice.randbytes(1)
                case 2:
                    raw[at:at] = raw[at : at + span] * int(2 ** (13 * dice.random() ** 4))
                case 3:
                    other = dice.choice(originals)
                    raw[at:] = other[dice.randint(0, len(other)) :]
                case _:
                    raw[at:at] = dice.choice(FRAGMENTS) * int(2 ** (15 * dice.random() ** 12))
        yield bytes(raw)


def in_flight(raw, chunk_size=65_535):
    """An Intake fed as by an MTA."""
    intake = Intake()

    def header(name, value):
        intake.header(name, value.removeprefix(b" ").removesuffix(b"\r").replace(b"\r\n", b"\n"))

    start, _ = read_headers(raw, start_of_message(raw), header)
    body = re.sub(rb"\r?\n", b"\r\n", raw[start:]) + b"\r\n"
    for at in range(0, len(body), chunk_size):
        intake.body(body[at : at + chunk_size])
    return intake


def in_pieces(raw, sizes):
    intake, at = Intake(), 0
    for size in itertools.cycle(sizes):
        if at >= len(raw):
            return intake
        intake.feed(raw[at : at + size])
        at += size
    raise AssertionError


def check(raw):
    """Returns the message, once it has been found storable, bounded and the same when streamed."""
    intake = take(raw)
    message = intake.message()
    content = content_of(message)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(message), type=Message) == message
    assert len(msgspec.msgpack.encode(content)) < 4_000_000
    assert len(content.text) <= 2 * MAX_CHARACTERS
    streamed = in_pieces(raw, [len(raw) // 7 + 1])
    assert (streamed.identity(), streamed.message()) == (intake.identity(), message)
    return message
