"""Prints a digest of the identity and tokens of many messages, to compare between Pythons.

It imports nothing but deciban, so that any installation can run it.
"""

import base64
import hashlib

from deciban.core.delivery import Delivery, Envelope
from deciban.core.message.intake import take
from deciban.core.model.registry import MODELS

# Each Python knows another version of Unicode. These planes hold all characters that one has added.
PLANES = [*range(0x20, 0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE0200)]
CHARSETS = (
    "big5 big5-hkscs euc-jp euc-kr gb18030 gbk iso-2022-jp iso-2022-kr koi8-r shift_jis utf-7 "
    "utf-16 windows-1252 windows-1255 cp949 unknown"
)
# Where the standard library's mail and URL parsers have changed between releases.
ADDRESSES = (
    "a@example.org)<b@example.net>",
    '"a@example.org" <b@example.net>, c@[192.0.2.1',
    "a@example.org <b@example.net>",
    "Shop, Inc. <shop@xn--bcher-kva.example>",
    "=?utf-8?q?caf=C3?= =?utf-8?q?=A9?= <cafe@faß.example>",
    "group: ;",
)
LINKS = "http://[::1/x http://a.example\\@b.example/ http://[x.example]/ http://[::ffff:1.2.3.4]/"


def message(sender, subject, body, kind="text/plain; charset=utf-8"):
    head = f"From: {sender}\nSubject: {subject}\nContent-Type: {kind}\n"
    return head.encode() + b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(body)


def samples():
    for start in range(0, len(PLANES), 256):
        block = [chr(code) for code in PLANES[start : start + 256]]
        words = " ".join(f"ab{char}cd" for char in block)
        name = "".join(block[::8]).replace('"', "")
        sender = f'"{name}" <a@b{block[-1]}.example>'
        yield f"U+{ord(block[0]):04X}", message(sender, words[:400], words.encode())
    for charset in CHARSETS.split():
        pairs = b" ".join(bytes([a, b]) for a in range(0x81, 0xFF, 5) for b in range(0x40, 0xFF, 7))
        yield charset, message("a@example.org", "a", pairs, f"text/plain; charset={charset}")
    for number, address in enumerate(ADDRESSES):
        yield f"address-{number}", message(address, address, LINKS.encode())


if __name__ == "__main__":
    envelope = Envelope(client="::ffff:192.0.2.1", helo="[192.0.2.1]", sender="a@example.org")
    for name, raw in samples():
        delivery = Delivery(take(raw).message(), envelope)
        digest = hashlib.sha256()
        for model in MODELS.values():
            digest.update(model.tokens(model.features(delivery)))
        print(name, digest.hexdigest()[:16])
