"""Builds messages, ordinary and hostile, and reads them."""

import base64
import binascii
import functools
import quopri

from deciban.core.message.content import content_of
from deciban.core.message.intake import take

WORDS = "cheap watches delivered overnight"
TEXT = WORDS.encode()
TOP = b"From: seller@example.org\nTo: buyer@example.org\nSubject: an offer\n"
FILLER = "minutes of the quarterly meeting " * 4000


def part(body, kind="text/plain", encoding=None):
    body = body.encode() if isinstance(body, str) else body
    headers = f"Content-Type: {kind}\n"
    if encoding:
        headers += f"Content-Transfer-Encoding: {encoding}\n"
        encode = {"base64": base64.encodebytes, "quoted-printable": quopri.encodestring}
        body = encode.get(encoding, bytes)(body)
    return headers.encode() + b"\n" + body + b"\n"


def html(source, encoding=None):
    return part(source, "text/html; charset=utf-8", encoding)


def multipart(*parts, kind="mixed", boundary="fence"):
    line = f"--{boundary}".encode()
    body = b"".join(line + b"\n" + each for each in parts) + line + b"--\n"
    return part(body, f'multipart/{kind}; boundary="{boundary}"')


def attachment(size, kind="application/pdf; name=offer.pdf"):
    return part(bytes(range(256)) * (size // 256), kind, "base64")


def nested(inner, levels):
    opening = b"Content-Type: multipart/mixed; boundary=n%04d\n\n--n%04d\n"
    before = b"".join(opening % (level, level) for level in range(levels))
    return before + inner + b"".join(b"--n%04d--\n" % level for level in reversed(range(levels)))


def read(raw):
    return content_of(take(raw).message())


ENCODED = part(TEXT, encoding="base64")
PLAIN = part(TEXT)

# Each of these shows WORDS in a mail client. They are built on demand, since some are huge.
HOSTILE = {
    "8-bit header": lambda: b"Subject: \xe9\xff\xfe\nFrom: \xff@\xfe\n" + PLAIN,
    "NUL in headers": lambda: b"Subject: a\0b\nTo: \0\n" + PLAIN,
    "NUL in the body": lambda: TOP + part(b"\0" + TEXT),
    "empty headers": lambda: b"Subject:\nFrom:\nTo: \nContent-Type:\n\n" + TEXT,
    "repeated headers": lambda: b"Subject: again\n" * 5000 + ENCODED,
    "endless folding": lambda: b"Subject: a" + b"\n b" * 200_000 + b"\n" + ENCODED,
    "10,000 headers": lambda: b"".join(b"X-%d: a\n" % n for n in range(10_000)) + ENCODED,
    "parameter without a value": lambda: TOP + part(TEXT, "text/plain; name*"),
    "group of a comment": lambda: b"To: (c):\n" + PLAIN,
    "3,000 colons": lambda: b"To: " + b":" * 3000 + b"\n" + PLAIN,
    "unfinished encoded words": lambda: (b"Subject: " + b"=?a?q? " * 9000 + b"\n") * 9 + PLAIN,
    "no headers": lambda: TEXT,
    "no blank line": lambda: TOP + TEXT,
    "first line indented": lambda: b" " + TEXT,
    "no boundary parameter": lambda: TOP + multipart(ENCODED).replace(b"boundary", b"x"),
    "wrong boundary": lambda: TOP + multipart(ENCODED).replace(b'"fence"', b"other"),
    "boundary never used": lambda: TOP + part(TEXT, "multipart/mixed; boundary=fence"),
    "only a closing boundary": lambda: part(TEXT + b"\n--a--", "multipart/mixed; boundary=a"),
    "no closing boundary": lambda: TOP + multipart(ENCODED).replace(b"--fence--", b""),
    "boundary with a space": lambda: TOP + multipart(ENCODED, boundary="a b"),
    "boundary used twice": lambda: TOP + multipart(multipart(ENCODED)),
    "boundary extends another": lambda: multipart(multipart(ENCODED, boundary="fence2")),
    "wrong inner boundary": lambda: multipart(
        part("hello"), multipart(ENCODED, boundary="in").replace(b'"in"', b"out")
    ),
    "part without a blank line": lambda: multipart(b"Content-Type: text/plain\n" + TEXT + b"\n"),
    "part without headers": lambda: TOP + multipart(TEXT + b"\n"),
    "part that starts indented": lambda: TOP + multipart(b" " + TEXT + b"\n"),
    "part with 70,000 encoded words": lambda: multipart(
        b"A:" + b" =?a?q?" * 70_000 + b"\n" + PLAIN
    ),
    "part with 100,000 headers": lambda: multipart(b"A:b\n" * 100_000 + ENCODED),
    "base64 with junk": lambda: TOP + multipart(ENCODED.replace(b"Y2hl", b"Y2*! hl")),
    "base64 without padding": lambda: part(TEXT + b"!", encoding="base64").replace(b"=", b""),
    "base64 in padded runs": lambda: (
        b"Content-Transfer-Encoding: base64\n\n"
        + base64.encodebytes(TEXT[:4])
        + base64.encodebytes(TEXT[4:])
    ),
    "base64 with a footer": lambda: TOP + part(TEXT + b" ", encoding="base64") + b"-- \nList!\n",
    "base64 of padding": lambda: multipart(
        b"Content-Transfer-Encoding: base64\n\n" + b"AA=" * 150_000 + b"\n", PLAIN
    ),
    "decorated encoding name": lambda: multipart(ENCODED.replace(b"base64", b'"Base64"; ')),
    "unknown encoding": lambda: TOP + multipart(part(TEXT, encoding="8-bits")),
    "uuencode": lambda: part(
        b"begin 644 a\n" + binascii.b2a_uu(TEXT) + b"`\nend", encoding="x-uuencode"
    ),
    "faulty quoted-printable": lambda: (
        b"Content-Transfer-Encoding: quoted-printable\n\n=ZZ ch=65ap wat= \nches" + TEXT[13:]
    ),
    "unknown charset": lambda: TOP + part(b"\xe9 " + TEXT, "text/plain; charset=x-none"),
    "charset that is a codec": lambda: TOP + part(TEXT, "text/plain; charset=rot13"),
    "wide charset on narrow text": lambda: TOP + part(TEXT, "text/plain; charset=utf-16"),
    "type after a comment": lambda: part(f"<b>c</b>{WORDS[1:]}", "(a) text/html"),
    "refused charset": lambda: TOP + part(TEXT, "text/plain; charset=csiso2022kr"),
    "bytes outside the charset": lambda: part(b"\xff " + TEXT, "text/plain; charset=utf-8"),
    "lone surrogate in UTF-7": lambda: part(b"+2AA- " + TEXT, "text/plain; charset=utf-7"),
    "type without a subtype": lambda: TOP + part(TEXT, "text"),
    "type of garbage": lambda: TOP + multipart(part(TEXT, "\x01;;=")),
    "type without a semicolon": lambda: multipart(part(f"<b>c</b>{WORDS[1:]}", "TEXT/HTML a=b")),
    "enclosed message": lambda: multipart(part("see"), part(TOP + ENCODED, "message/rfc822")),
    "enclosed multipart": lambda: part(TOP + multipart(ENCODED), "message/rfc822"),
    "encoded enclosed message": lambda: multipart(
        part(TOP + multipart(ENCODED, boundary="in"), "message/rfc822", "base64")
    ),
    "digest": lambda: multipart(b"\n" + TOP + PLAIN, kind="digest"),
    "1,000 enclosures": lambda: b"Content-Type: message/rfc822\n\n" * 1000 + ENCODED,
    "10,000 enclosures": lambda: b"Content-Type: message/rfc822\n\n" * 10_000 + PLAIN,
    "40 KB word": lambda: TOP + part(b"a" * 40_000 + b" " + TEXT),
    "200,000 accents": lambda: part("a" + "\u0301\u0316" * 100_000 + " " + WORDS),
    "first of 10,000 parts": lambda: multipart(ENCODED, *[part("a")] * 10_000),
    "last of 10,000 parts": lambda: multipart(*[part("a")] * 10_000, ENCODED),
    "amid 10,000 empty parts": lambda: multipart(*[b"\n"] * 5000, PLAIN, *[b"\n"] * 5000),
    "amid 10,000 parts": lambda: multipart(*[part("a")] * 5000, ENCODED, *[part("a")] * 5000),
    "100,000 parts": lambda: multipart(*[b"a\n"] * 100_000, ENCODED, boundary="b"),
    "10,000 HTML parts": lambda: multipart(*[html("<b><p>")] * 10_000, html(WORDS)),
    "1,000 levels of MIME": lambda: TOP + nested(ENCODED, 1000),
    "1,000 levels of HTML": lambda: html("<div><table><td>" * 1000 + WORDS),
    "100,000 levels of HTML": lambda: html("<div>" * 100_000 + WORDS),
    "unclosed formatting": lambda: html(
        "<p>" + "".join(f"<b a={n}>" for n in range(2000)) + "<p>a " * 20_000 + WORDS
    ),
    "a little unclosed formatting": lambda: html(
        "<p>" + "".join(f"<b a={n}>" for n in range(290)) + "<p>a " * 290 + WORDS
    ),
    "formatting with long attributes": lambda: html(
        "<style>.a{display:none}</style>"
        + f"<p><a class='{'b ' * 100_000}' style='{'b:c;' * 50_000}'>"
        + "<p>a " * 500
        + WORDS
    ),
    "link with 30,000 attributes": lambda: html(
        f"<p><a {' '.join(f'a{n}' for n in range(30_000))}>" + "<p>a " * 7000 + WORDS
    ),
    "bold with 30,000 attributes": lambda: html(
        f"<p><b {' '.join(f'a{n}' for n in range(30_000))}>" + "<p>a " * 550 + WORDS
    ),
    "body tags that add attributes": lambda: html(
        "".join(f"<body a{n} b{n} c{n}>" for n in range(15_000)) + WORDS
    ),
    "misnested tags": lambda: html("<a><div>" * 4000 + "</a>" * 4000 + WORDS),
    "text thrown out of a table": lambda: html("<table>" + f"{'a ' * 15}<tr>" * 14_000 + WORDS),
    "30,000 attributes": lambda: html(f"<p {' '.join(f'a{n}' for n in range(30_000))}>{WORDS}"),
    "30,000 style rules": lambda: html(
        f"<style>{''.join(f'.a{n},b,c{{font:{n}px}}' for n in range(30_000))}</style>{WORDS}"
    ),
    "40,000 declarations": lambda: html(
        f"<p style='{''.join(f'top:{n};' for n in range(40_000))}'>{WORDS}"
    ),
    "rules that match everything": lambda: html(
        f"<style>{'* *{color:red}' * 15_000}</style>{'<p>a' * 15_000}{WORDS}"
    ),
    "selectors that search the page": lambda: html(
        f"<style>{':has(x) p,p~p~x~p{top:0}' * 500}</style>{'<div>' * 400}{'<p>a' * 9000}{WORDS}"
    ),
    "nested selector functions": lambda: html(
        f"<style>{':is(' * 40}x{' *)' * 40}{{top:0}}</style>{'<div>' * 500}{'<p>a' * 9000}{WORDS}"
    ),
    "7,000 faulty selectors in one rule": lambda: html(
        f"<style>{'p, :he)}' * 7000}p{{top:0}}</style><p>{WORDS}"
    ),
    "nested rules": lambda: html(f"<style>{'p,& &,& & &{top:0;' * 15}</style><p>{WORDS}"),
    "100,000 open rules": lambda: html(f"<style>{'a{' * 100_000}</style>{WORDS}"),
    "10,000 media rules": lambda: html(
        f"<style>{''.join(f'@media (width>{n}px){{p{{top:0}}}}' for n in range(10_000))}</style>"
        + WORDS
    ),
    "15,000 colours": lambda: html(
        "".join(f"<p style='color:hsl({n},9%,9%)'>" for n in range(15_000)) + WORDS
    ),
    "variables that multiply": lambda: html(
        f"<p style='--a:{'var(--a)' * 500};color:var(--a)'>{WORDS}"
    ),
    "generated text everywhere": lambda: html(
        f"<style>*::before{{content:'{'a' * 200_000}'}}</style>{'<p>' * 50_000}{WORDS}"
    ),
    "nested reversed boxes": lambda: html(
        "<div style='display:flex;direction:rtl'><b>a</b>" * 500 + f"<p>{FILLER * 3}{WORDS}"
    ),
    "hidden text on every device": lambda: html(
        "<style>@media (width>500px){p{top:0}}@media (width>900px){p{top:0}}p{display:none}</style>"
        + f"{'<p>a' * 100_000}<div>{WORDS}"
    ),
    "unclosed comments in a sheet": lambda: html(
        f"<style>{'a/**/b' * 40_000}{{content:{chr(34) * 99_999}}}</style>{WORDS}"
    ),
    "unclosed string in a sheet": lambda: html(
        "<style>p:before{content:" + "\\'" * 200_000 + f"}}</style><p>{WORDS}"
    ),
    "60,000 overrides": lambda: part("\u202ea(\u2067" * 60_000 + "\n" + WORDS),
    "60,000 mixed words": lambda: part("a\u0430 b " * 60_000 + WORDS),
    "links inside links": lambda: part(
        f"http://{'aHR0cDovL' * 20_000} {'http://%2F' * 20_000} {WORDS}"
    ),
    "endless calendar line": lambda: multipart(
        part("BEGIN:VCALENDAR\n" + 'SUMMARY;a="b"' * 30_000, "text/calendar"), PLAIN
    ),
    "parameters of brackets": lambda: multipart(
        *[part("a", "text/plain; charset=a; name=" + bad * 4000) for bad in '(" \\*'] * 20, PLAIN
    ),
    "enclosures encoded 200 deep": lambda: functools.reduce(
        lambda inner, _: part(inner, "message/rfc822", "quoted-printable"), range(200), PLAIN
    ),
    "broken multiparts in broken multiparts": lambda: (
        b"".join(b"Content-Type: multipart/mixed\n\n--%d\n" % n for n in range(10_000)) + PLAIN
    ),
    "before 50 MB": lambda: TOP + multipart(ENCODED, attachment(37_000_000)),
    "after 50 MB": lambda: TOP + multipart(attachment(37_000_000), ENCODED),
    "after a 5 MB comment": lambda: html(f"<!--{FILLER * 40}-->{WORDS}", "base64"),
    "after 5 MB in one line": lambda: TOP + part(b"a" * 5_000_000 + b" " + TEXT),
    "after 5 MB of blank lines": lambda: TOP + part(b" \n" * 2_500_000 + TEXT),
}
