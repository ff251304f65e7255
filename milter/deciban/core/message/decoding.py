# cython: language_level=3
"""Transfer encodings, opaque signatures, charsets and encoded words."""

import binascii
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from functools import lru_cache

import webencodings
from turbohtml.detect import detect

from deciban.core.message.text import clean, in_reading_order

# Mail clients read these; the web's list of encodings refuses them.
_ASCII_DISGUISES = {"utf-7", "hz-gb-2312"}
_MAIL_CHARSETS = {*_ASCII_DISGUISES, "utf-32", "utf-32be", "utf-32le", "iso-2022-kr"}
_MAX_CHARSET_CHANGES = 64
_NOT_BASE64 = bytes(b for b in range(256) if not re.fullmatch(rb"[A-Za-z0-9+/=]", bytes([b])))
_PADDING = re.compile(rb"=+")
_MAX_PADDED_RUNS = 10_000
_TRANSFER_ENCODING = re.compile(rb"quoted-printable|base64|uue")
_COMMENT = re.compile(rb"\([^()]*\)")

_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")
_DATA = bytes.fromhex("06092a864886f70d010701")
_OCTET_STRING = 0x04
_CONSTRUCTED = (0xA0, 0x24)


def is_encoded(header: bytes) -> bool:
    return _transfer_encoding(header) != b""


@lru_cache(maxsize=32)
def _transfer_encoding(header: bytes) -> bytes:
    match = _TRANSFER_ENCODING.search(_COMMENT.sub(b"", header.lower()))
    return match[0] if match else b""


def decode_transfer(data: bytes, header: bytes) -> bytes:
    """Undoes the encoding that a Content-Transfer-Encoding header names (RFC 2045, 6)."""
    encoding = _transfer_encoding(header)
    if encoding == b"quoted-printable":
        return binascii.a2b_qp(data)
    if encoding == b"base64":
        return _decode_base64(data)
    if encoding == b"uue":
        part = Message()
        part["Content-Transfer-Encoding"] = "uuencode"
        part.set_payload(data.decode("ascii", "surrogateescape"))
        return part.get_payload(decode=True)  # type: ignore[return-value]
    return data


def _decode_base64(data: bytes) -> bytes:
    """Skips foreign bytes and reads on past padding, as mail clients do."""
    if data.find(b"=", 0, -4) < 0:
        with suppress(binascii.Error):
            return binascii.a2b_base64(data)
    runs = _PADDING.split(data.translate(None, _NOT_BASE64), _MAX_PADDED_RUNS)
    runs[-1] = runs[-1].replace(b"=", b"")
    return b"".join(
        [binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs]
    )


def signed_content(signature: bytes) -> bytes:
    """What an opaque S/MIME signature encloses (RFC 5652, 5.2), if anything. It is not verified.

    ASN.1 libraries refuse a structure that is cut short, as that of a large message is.
    """
    at = signature.find(_DATA)
    if at < 0 or _SIGNED_DATA not in signature[:32]:
        return b""
    at += len(_DATA)
    pieces = []
    while at + 2 <= len(signature):
        tag, length = signature[at], int.from_bytes(signature[at + 1 : at + 2])
        at += 2
        if length >= 0x80:
            digits = signature[at : at + length - 0x80]
            at, length = at + len(digits), int.from_bytes(digits)
        if tag == _OCTET_STRING:
            pieces.append(signature[at : at + length])
            at += length
        elif pieces or tag not in _CONSTRUCTED:
            break
    return b"".join(pieces)


def decode_text(data: bytes, charset: str) -> str:
    """Always valid Unicode. A charset that is missing, unknown or "ASCII" is detected."""
    charset = charset.lower()
    # Text in a wide charset has NUL bytes, and ISO 2022 has escapes.
    if data.isascii() and 0 not in data and 0x1B not in data and charset not in _ASCII_DISGUISES:
        return data.decode()
    if charset in _MAIL_CHARSETS:
        return data.decode(charset, "replace").encode(errors="replace").decode()
    name = webencodings.LABELS.get(charset, "")
    if name in ("", "replacement") or "ascii" in charset:
        return data.decode(detect(data).codec or "utf-8", "replace")
    return webencodings.decode(data, name)[0]  # type: ignore[no-any-return]


def unfold(value: bytes) -> str:
    """A header's value as one line of text, with any encoded words as they came."""
    return clean(value.decode() if value.isascii() else decode_text(value, ""))


def decode_value(value: bytes, name: str = "") -> str:
    """The value of the header with this lower-case name, as a mail client shows it."""
    text = value.decode() if value.isascii() else decode_text(value, "")
    if "?=" in text:
        text = _decode_words(" ".join(text.split()))
    if not text.isascii() and name in ("subject", "from"):
        # An address is never reordered: that would let it pass for another.
        end = len(text) if name == "subject" else max(text.rfind("<"), 0)
        text = in_reading_order(text[:end].replace("\n", " ")) + text[end:]
    return clean(text)


def _decode_words(text: str) -> str:
    """RFC 2047. Stopping at the last word's end keeps the standard library's search linear."""
    words, end, rest = text.rpartition("?=")
    try:
        pieces = decode_header(words + end)[:_MAX_CHARSET_CHANGES]
    except (HeaderParseError, UnicodeError):
        return text
    return "".join([_piece(data, charset) for data, charset in pieces]) + rest


def _piece(data: bytes | str, charset: str | None) -> str:
    if isinstance(data, str):
        return data
    if charset is None:
        return data.decode("raw-unicode-escape", "replace")
    return decode_text(data, charset.partition("*")[0])
