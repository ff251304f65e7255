# cython: language_level=3
"""Reads a body with no regard to nesting: cut at every boundary, each piece on its own.

No fault in one piece can hide another, and depth costs no time.
"""

import re
from contextlib import suppress

from fast_mail_parser import ParseError, parse_email_tree
from msgspec.structs import replace

from deciban.core.message.decoding import decode_transfer, decode_value
from deciban.core.message.leaf import leaf, media_type
from deciban.core.message.lines import capped, normalise, read_headers
from deciban.core.message.types import Part

Fields = dict[str, bytes]
"""The first value of each header that matters to a part, by lower-case name."""
_Piece = tuple[bytes | None, Fields, bytes]
"""The boundary in front of a piece, its headers and its body."""

MAX_PIECES = 900
MAX_ENCLOSURES = 1024
MAX_ENCODED_ENCLOSURES = 4
ENCLOSED_TYPES = ("message/rfc822", "message/global")

_FIELDS = {"content-type", "content-transfer-encoding", "content-disposition", "from", "subject"}
_BOUNDARY = re.compile(rb'boundary\s*=\s*"?((?<=")[^"\n]{1,200}|[^\s;"]{1,200})', re.I)
_LINE_BEFORE_HEADER = re.compile(rb"\n--(.+)\n(?=content-)", re.I)
_DASHED_LINE = re.compile(rb"\n--(.+)")


def flat_parts(fields: Fields, body: bytes) -> list[Part]:
    if not _is_container(fields):
        return _leaf(fields, body)
    parts: list[Part] = []
    alternatives: set[bytes] = set()
    passed_over: list[int] = []
    pending = _cut(fields, body)[::-1]
    enclosures, encoded_enclosures = MAX_ENCLOSURES, MAX_ENCODED_ENCLOSURES
    while pending:
        boundary, fields, body = pending.pop()
        kind = type_of(fields)
        if kind == "multipart/alternative":
            alternatives.update(_BOUNDARY.findall(fields["content-type"]))
        if kind in ENCLOSED_TYPES and enclosures and encoded_enclosures:
            enclosures -= 1
            decoded = decode_transfer(body, encoding_of(fields))
            fields, rest = split(body if decoded is body else normalise(decoded))
            encoded_enclosures -= decoded is not body
            pending += [(None, fields, rest)] if decoded is body else _cut(fields, rest)[::-1]
            parts += _heading(fields)
        elif not (
            kind.startswith("multipart/") and pending and pending[-1][0] in _declared(fields)
        ):
            found = _leaf(fields, body)
            if found and kind == "text/plain" and boundary in alternatives:
                passed_over.append(len(parts))
            parts += found
    if any(part.type == "text/html" and not part.digest for part in parts):
        for number in passed_over:
            parts[number] = replace(parts[number], shown=False)
    return parts


def split(raw: bytes) -> tuple[Fields, bytes]:
    fields: Fields = {}

    def accept(name: str, value: bytes) -> None:
        if name.lower() in _FIELDS:
            fields.setdefault(name.lower(), capped(value))

    return fields, raw[read_headers(raw, 0, accept)[0] :]


def type_of(fields: Fields) -> str:
    return media_type(fields.get("content-type", b"").decode("latin-1"))


def encoding_of(fields: Fields) -> str:
    return fields.get("content-transfer-encoding", b"").decode("latin-1")


def _is_container(fields: Fields) -> bool:
    return type_of(fields).startswith(("multipart/", *ENCLOSED_TYPES))


def _declared(fields: Fields) -> list[bytes]:
    return _BOUNDARY.findall(fields.get("content-type", b""))


def _cut(fields: Fields, body: bytes) -> list[_Piece]:
    """A boundary is what some header declares as one, or what stands before a Content-* header."""
    if not _is_container(fields):
        return [(None, fields, body)]
    body = b"\n" + body
    known = {*_declared(fields), *_BOUNDARY.findall(body), *_LINE_BEFORE_HEADER.findall(body)}
    known |= {boundary + b"--" for boundary in known}
    cuts = [line for line in _DASHED_LINE.finditer(body) if line[1] in known]
    starts = [0, *(line.end() for line in cuts)]
    ends = [*(line.start() for line in cuts), len(body)]
    pieces: list[_Piece] = [(None, fields, body[1 : ends[0]])]
    for number in _worth_reading([end - start for start, end in zip(starts, ends, strict=True)]):
        pieces.append((cuts[number - 1][1], *split(body[starts[number] + 1 : ends[number]])))
    return pieces


def _worth_reading(sizes: list[int]) -> list[int]:
    """Of too many pieces after the preamble: the first, the last and the largest."""
    numbers = range(1, len(sizes))
    if len(numbers) <= MAX_PIECES:
        return list(numbers)
    share = MAX_PIECES // 3
    largest = sorted(numbers, key=sizes.__getitem__)[-share:]
    return sorted({*numbers[:share], *largest, *numbers[-share:]})


def _heading(fields: Fields) -> list[Part]:
    """What a mail client shows above an enclosed message."""
    lines = [decode_value(fields[name]) for name in ("from", "subject") if name in fields]
    return [Part("message/rfc822", "\n".join(lines))] if lines else []


def _leaf(fields: Fields, body: bytes) -> list[Part]:
    content_type = fields.get("content-type", b"")
    disposition = fields.get("content-disposition", b"")
    name = ""
    if b"name" in (content_type + disposition).lower():
        source = b"Content-Type:%b\nContent-Disposition:%b\n\n" % (content_type, disposition)
        with suppress(ParseError):
            name = parse_email_tree(source, mode="metadata").filename
    data = decode_transfer(body, encoding_of(fields))
    attached = disposition.lstrip().lower().startswith(b"attachment")
    part = leaf(content_type.decode("latin-1"), data, name, attached)
    return [part] if part.text or part.digest else []
