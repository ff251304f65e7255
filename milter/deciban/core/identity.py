"""What makes two copies the same message. Part of the stored format, so it never changes."""

import re
from hashlib import sha256

from deciban.core.events import DIGEST_BYTES
from deciban.core.message.types import Message

_ADDRESS = re.compile(r"[^\s<>()\"',;:@]{1,64}@[^\s<>()\"',;:@]{1,255}", re.ASCII)


def author_of(message: Message) -> bytes:
    """Every address in From, since a forger may put the real one in the display name."""
    addresses = _ADDRESS.findall(message.header("from")[:1000])
    return b" ".join(sorted({a.encode(errors="replace").lower() for a in addresses}))


def digest_of(content: bytes, message: Message) -> bytes:
    """`content` is `Intake.identity()`, which leaves From out and was the digest of format 1."""
    author = author_of(message)
    return sha256(content + author).digest()[:DIGEST_BYTES] if author else content
