"""Addresses and display names (RFC 5322, 3.4), in header values that are already decoded.

The standard library's parser gives up on much real mail, and on different mail in each release of
Python, whereas hosts must agree.
"""

import re

from msgspec import Struct

# RFC 5321, 4.5.3.1.3.
_LONGEST_ADDRESS = 254
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = r"\((?:[^()\\]|\\.|\([^()]*+\))*+\)"
_WORD = r'(?:[^\s<>(),;:"\\]++|\\.)++'
_PIECE = re.compile(rf"<[^<>]*+>|(?:{_QUOTED})?+{_WORD}|{_QUOTED}|{_COMMENT}|[,;]")
_USUAL = re.compile(r'(?:"([^"\\]*+)"|([^"<>()@\\]*+)) ?<([^\s<>:"]++)>')
_BARE = re.compile(r'[^\s<>(),;:"\\@]*+@[^\s<>(),;:"\\]*+')
_ESCAPE = re.compile(r"\\(.)")


class Mailbox(Struct, frozen=True):
    name: str
    """The display name, without its quotes."""
    address: str
    """In lower case."""


def plain_address(path: str) -> str:
    """An address of MAIL FROM or RCPT TO, in lower case, without brackets or source route."""
    address = path.strip("<> \t").lower()
    if address.startswith("@"):
        address = address.split(":", 1)[-1]
    return address[-_LONGEST_ADDRESS:]


def mailbox_of(value: str) -> Mailbox:
    """The author in From, Sender or Reply-To.

    Decoding can put anything into the display name, another address included. The name comes
    first, so the last address is the real one.
    """
    if usual := _USUAL.fullmatch(value):
        return Mailbox((usual[1] or usual[2] or "").strip(), plain_address(usual[3]))
    if _BARE.fullmatch(value):
        return Mailbox("", plain_address(value))
    pieces = list(_PIECE.finditer(value))
    found = [piece for piece in pieces if piece[0][0] == "<"] or [
        piece for piece in pieces if _is_bare_address(piece[0])
    ]
    if not found:
        return Mailbox(_unquoted(value), "")
    last = found[-1]
    # In the old form, the name follows as a comment.
    name = _unquoted(value[: last.start()]) or _unquoted(value[last.end() :].strip(" ()"))
    return Mailbox(name, plain_address(last[0]))


def addresses_in(value: str) -> list[str]:
    """The addresses in To or Cc, in lower case."""
    addresses, address = [], ""
    for piece in _PIECE.findall(value + " ,"):
        if piece in ",;":
            if "@" in address:
                addresses.append(plain_address(address))
            address = ""
        elif piece[0] == "<" or (_is_bare_address(piece) and not address.startswith("<")):
            address = piece
    return addresses


def _is_bare_address(piece: str) -> bool:
    return piece[0] != "(" and "@" in piece.rpartition('"')[2]


def _unquoted(name: str) -> str:
    name = name.replace('\\"', "'").replace('"', "")
    return (_ESCAPE.sub(r"\1", name) if "\\" in name else name).strip()
