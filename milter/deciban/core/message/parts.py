# cython: language_level=3
"""Which parts of a MIME tree a mail client shows. This is decided here and nowhere else."""

import re
from hashlib import sha256

from msgspec.structs import replace

from deciban.core.message.decoding import decode_text, decode_value
from deciban.core.message.lines import without_white_space
from deciban.core.message.mime import Entity
from deciban.core.message.types import Message, Part

MAX_PARTS = 900
NAME_CHARACTERS = 255

PAGE_TYPES = ("text/html", "application/xhtml+xml", "image/svg+xml")
PAGE_SUFFIXES = (".htm", ".html", ".shtm", ".shtml", ".xht", ".xhtml", ".hta", ".svg")
CALENDAR_TYPES = ("text/calendar", "application/ics", "text/x-vcalendar")

# A container that is a leaf has lost its boundaries, and what it holds is shown as text.
_TEXT_TYPES = ("text/", "message/", "multipart/")
_DOCUMENT_TYPES = PAGE_TYPES + CALENDAR_TYPES
_DOCUMENT_SUFFIXES = (*PAGE_SUFFIXES, ".ics", ".vcs", ".txt")
_DOCUMENT_START = re.compile(
    rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(?:<[!?a-z]|begin:vcalendar)", re.I
)
_SNIFFED_BYTES = 1024
_RANKS = {"text/html": 2, "text/plain": 1}

_Leaf = tuple[Entity, bool, bool]
"""An entity, whether it is shown, and whether it takes a click to see."""


def parts_of(root: Entity) -> list[Part]:
    leaves = _leaves(root) if root.children else [(root, True, root.attached)]
    parts = []
    for entity, shown, attached in leaves if len(leaves) <= MAX_PARTS else _worth_reading(leaves):
        part = _heading(entity, shown) if entity.children else _part(entity, shown, attached)
        if part.text or part.digest:
            parts.append(part)
    return parts


def shown_parts(message: Message) -> list[Part]:
    parts = message.parts if message.from_tree else _decided_again(message)
    return [part for part in parts if part.shown]


def _leaves(root: Entity) -> list[_Leaf]:
    """An enclosed message counts as a leaf too, for its heading."""
    ranks = _ranks(root)
    leaves = []
    pending = [(root, True, False)]
    while pending:
        entity, shown, attached = pending.pop()
        children: list[Entity] = entity.children
        if not children:
            if entity.size or not entity.type.startswith(_TEXT_TYPES):
                leaves.append((entity, shown, attached or entity.attached))
            continue
        if entity.is_message:
            leaves.append((entity, shown, attached))
            attached = attached or not entity.type.startswith("message/")
        main = _main_child(entity, ranks)
        for child in reversed(children):
            if main is None or child is main or child.type in CALENDAR_TYPES:
                pending.append((child, shown, attached))
            elif entity.type == "multipart/related":
                pending.append((child, shown, True))
            else:
                pending.append((child, False, attached))
    return leaves


def _ranks(root: Entity) -> dict[Entity, int]:
    """How much a mail client would like to show each entity: best HTML, then plain text."""
    ranks: dict[Entity, int] = {}
    for entity in reversed(root.walk()):
        if not entity.children:
            ranks[entity] = _RANKS.get(entity.type, 0) if entity.size and not entity.attached else 0
        else:
            # What a mail client may fail to find must not take the place of what it shows.
            ranks[entity] = 0 if entity.repaired else max([ranks[each] for each in entity.children])
    return ranks


def _main_child(entity: Entity, ranks: dict[Entity, int]) -> Entity | None:
    """The one child that is the body, or None where all are shown side by side."""
    main: Entity | None = None
    if entity.type == "multipart/alternative":
        # The last of the best (RFC 2046, 5.1.4).
        for child in entity.children:
            if ranks[child] and (main is None or ranks[child] >= ranks[main]):
                main = child
    elif entity.type == "multipart/related":
        # The one that is named, or else the first (RFC 2387, 3.2).
        start = entity.parameter("start").strip("<> ").encode("latin-1")
        for child in entity.children:
            named = start and child.header("content-id").strip(b"<> \t\r\n") == start
            if ranks[child] and (main is None or named):
                main = child
    return main


def _worth_reading(leaves: list[_Leaf]) -> list[_Leaf]:
    """Of too many leaves, those that are shown; of too many such, the first, last and largest."""
    leaves = [leaf for leaf in leaves if leaf[1]]
    if len(leaves) <= MAX_PARTS:
        return leaves
    share, numbers = MAX_PARTS // 3, range(len(leaves))
    sizes = [0 if entity.children else entity.size for entity, _, _ in leaves]
    largest = sorted(numbers, key=sizes.__getitem__)[-share:]
    return [leaves[number] for number in sorted({*numbers[:share], *largest, *numbers[-share:]})]


def _heading(enclosure: Entity, shown: bool) -> Part:
    """What a mail client shows above an enclosed message."""
    message = enclosure.children[0]
    lines = [decode_value(message.header(name), name) for name in ("from", "subject")]
    return Part("message/rfc822", "\n".join(lines).strip(), shown=shown)


def _part(entity: Entity, shown: bool, attached: bool) -> Part:
    kind: str = entity.type
    name: str = entity.filename[-NAME_CHARACTERS:]
    data = entity.content()
    text = digest = ""
    is_text = kind.startswith(_TEXT_TYPES)
    if is_text or _opens_as_text(kind, name, data):
        text = decode_text(data, entity.parameter("charset").strip("' "))
        if text.isspace():
            text = ""
    if attached or not is_text:
        digest = sha256(without_white_space(text.encode()) or data).hexdigest()[:16]
    return Part(kind, text, name, digest, shown)


def _opens_as_text(kind: str, name: str, data: bytes) -> bool:
    """A file is opened by its name or its first bytes, whatever type it declares."""
    return (
        kind in _DOCUMENT_TYPES
        or name.lower().endswith(_DOCUMENT_SUFFIXES)
        or _DOCUMENT_START.match(data[:_SNIFFED_BYTES].replace(b"\0", b"")) is not None
    )


def _decided_again(message: Message) -> list[Part]:
    """Mends a lesson of release 0.1.0, which could mark every alternative and an epilogue as shown.

    The tree was not stored, so this goes by the top Content-Type and by the order of the parts.
    """
    parts = [replace(p, shown=True) if p.type in CALENDAR_TYPES else p for p in message.parts]
    content_type = message.header("content-type").lower()
    all_alternatives = content_type.startswith("multipart/alternative")
    texts = [n for n, p in enumerate(parts) if p.shown and not p.digest and p.type in _RANKS]
    pages = [n for n in texts if parts[n].type == "text/html"]
    unseen = set()
    if all_alternatives and len(texts) > 1:
        # Of several plain texts, nothing tells the last alternative from an epilogue.
        unseen = set(texts) - set(pages)
    for number in pages:
        if number + 1 in pages and (all_alternatives or any(not p.shown for p in parts[:number])):
            unseen.add(number)
    return [replace(part, shown=False) if n in unseen else part for n, part in enumerate(parts)]
