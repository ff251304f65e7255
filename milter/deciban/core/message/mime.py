# cython: language_level=3
"""The parts of a body, read as a MIME tree where that is safe and loses nothing."""

import re

from fast_mail_parser import ParseError, PyLazyMimePart, parse_email_tree
from msgspec.structs import replace

from deciban.core.message.flat import Fields, flat_parts
from deciban.core.message.leaf import leaf
from deciban.core.message.lines import lines_starting
from deciban.core.message.types import Part

# The tree parser's time and memory multiply with parts, encoded words and enclosed messages.
_MAX_LINES_OF_STRUCTURE = 200
_MAX_ENCODED_WORDS = 50
_ORDINARY_TYPE = re.compile(
    rb"content-type:\s*(?:text|image|application|audio|video|multipart/(?:alt|mix|rel|sig))", re.I
)
_HEADER_NAMES = re.compile(r"[\w.-]*")
_PLAIN_ENCODINGS = ("", "7bit", "8bit", "binary", "base64")


class _MisreadError(Exception):
    """The tree parser would lose text that a mail client shows."""


def parts_of(fields: Fields, body: bytes) -> list[Part]:
    """`fields` holds the Content-* headers of the message."""
    content_type = fields.get("content-type", b"").strip()
    if content_type[:10].lower() == b"multipart/":
        source = b"".join([b"Content-Type: ", content_type, b"\n\n", body, b"\n"])
        if _is_ordinary(source):
            try:
                return _parts(parse_email_tree(source, mode="lazy"), source.isascii())
            except (ParseError, _MisreadError):
                pass
    return flat_parts(fields, body)


def _is_ordinary(source: bytes) -> bool:
    types = lines_starting(source, b"content-type")
    return (
        len(types) + len(lines_starting(source, b"--")) <= _MAX_LINES_OF_STRUCTURE
        and (b"?" not in source or source.count(b"=?") <= _MAX_ENCODED_WORDS)
        and all(_ORDINARY_TYPE.match(source, at) for at in types)
    )


def _parts(node: PyLazyMimePart, seven_bit: bool) -> list[Part]:
    headers = {name.lower(): values[0] for name, values in node.headers.items()}
    # With no blank line after the headers, the text is taken for more of them.
    if not _HEADER_NAMES.fullmatch("".join(headers)) or "" in headers.values():
        raise _MisreadError
    content = node.content
    if content is None:
        children = [_parts(child, seven_bit) for child in node.children]
        if not any(children):
            raise _MisreadError
        if node.content_type == "multipart/alternative":
            children = _choose(children)
        return [part for child in children for part in child]
    encoding = headers.get("content-transfer-encoding", "").lower()
    # Its decoder of quoted-printable drops 8-bit bytes.
    if encoding not in _PLAIN_ENCODINGS and not (encoding == "quoted-printable" and seven_bit):
        raise _MisreadError
    if node.content_type.startswith("multipart/"):
        raise _MisreadError
    attached = (node.disposition or "").lower() == "attachment"
    part = leaf(headers.get("content-type", ""), content, node.filename, attached)
    return [part] if part.text or part.digest else []


def _choose(alternatives: list[list[Part]]) -> list[list[Part]]:
    """A mail client shows the last alternative that has HTML, else the last with plain text."""
    for kind in ("text/html", "text/plain"):
        for chosen in reversed(alternatives):
            if any(part.type == kind and not part.digest for part in chosen):
                return [
                    parts if parts is chosen else [replace(part, shown=False) for part in parts]
                    for parts in alternatives
                ]
    return alternatives
