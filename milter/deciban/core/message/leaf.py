# cython: language_level=3
"""One leaf of a MIME tree, turned into a `Part`."""

import re
from functools import lru_cache
from hashlib import sha256

from deciban.core.message.decoding import decode_text
from deciban.core.message.lines import without_white_space
from deciban.core.message.text import clean
from deciban.core.message.types import Part

NAME_CHARACTERS = 255

_MEDIA_TYPE = re.compile(
    r"(?:\s*\([^)]*\))?[\s\"']*([a-z]{1,20})\s*/\s*([a-z0-9][a-z0-9.+_-]{0,99})"
)
_CHARSET = re.compile(r"charset\*?\s*=[\s\"']*([\w.:-]{1,40})", re.ASCII)


@lru_cache(maxsize=64)
def media_type(content_type: str) -> str:
    """As RFC 2045 advises, a type that cannot be read stands for plain text."""
    match = _MEDIA_TYPE.match(content_type.lower())
    return f"{match[1]}/{match[2]}" if match else "text/plain"


def leaf(content_type: str, data: bytes, name: str = "", attached: bool = False) -> Part:
    kind = media_type(content_type)
    text = digest = ""
    # A container that ends up as a leaf has lost its boundaries: what it holds is shown as text.
    if kind.startswith(("text/", "message/", "multipart/")):
        charset = _CHARSET.search(content_type.lower())
        text = decode_text(data, charset[1] if charset else "")
        if text.isspace():
            text = ""
    else:
        attached = True
    if attached:
        digest = sha256(without_white_space(text.encode()) or data).hexdigest()[:16]
    return Part(kind, text, name and clean(name)[-NAME_CHARACTERS:], digest)
