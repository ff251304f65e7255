# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""From a message to the slots of its tokens."""

import cython
import numpy as np

from deciban.core.message.content import content_of
from deciban.core.message.types import Message
from deciban.core.model.table import Slots

TABLE_ROWS = 1 << 21
_HEADERS = ("subject", "from", "reply-to", "to", "cc", "message-id", "x-mailer", "list-id")


def tokens_of(message: Message) -> Slots:
    content = content_of(message)
    pieces = [content.text[:1500], " ".join(content.links)[:300], content.markup[:300]]
    pieces += [message.header(name)[:120] for name in _HEADERS]
    pieces += [f"{part.type} {part.name[:60]} {part.digest}" for part in content.attachments[:3]]
    slots = np.empty(sum(map(len, pieces)), np.uint32)
    out = cython.declare(cython.uint[::1], slots)
    used: cython.Py_ssize_t = 0
    salt: cython.uint
    gram: cython.uint
    char: cython.Py_UCS4
    piece: str
    for salt, piece in enumerate(pieces):
        gram = 0
        for char in piece:
            gram = (gram << 8) ^ (cython.cast(cython.uint, ord(char)) | 32)
            out[used] = ((gram + salt) * cython.cast(cython.uint, 0x9E3779B1)) >> 11
            used += 1
    return np.unique(slots)
