# cython: language_level=3
"""A message as deciban keeps it, and as its reader sees it."""

from msgspec import Struct


class Part(Struct, frozen=True, omit_defaults=True):
    """One leaf of the MIME tree."""

    type: str
    """The lower-case media type."""
    text: str = ""
    """The decoded source of a text, page or calendar; HTML keeps its markup."""
    name: str = ""
    digest: str = ""
    """Stands for the content of an attachment. Empty for a part of the body."""
    shown: bool = True
    """False for an alternative that a mail client would pass over."""


class Message(Struct, frozen=True, omit_defaults=True):
    """What a lesson stores. Part of the database and backup formats: no tokenizer shapes it."""

    headers: dict[str, list[str]]
    """Decoded and unfolded values by lower-case name."""
    parts: list[Part]
    from_tree: bool = False
    """False in lessons of release 0.1.0, whose `shown` cannot always be trusted."""

    def header(self, name: str) -> str:
        values = self.headers.get(name)
        return values[0] if values else ""


class Content(Struct, frozen=True):
    """What the body of a message puts before its reader."""

    text: str
    """The visible text of the body, and then that of the attachments."""
    links: list[str]
    """Targets of the HTML's links and pictures. A wrapped target comes before its wrapper."""
    markup: str
    """A bounded sample of the HTML's tags and attributes."""
    attachments: list[Part]
    body_length: int = 0
    """How much of the text is shown without a click."""
    hidden: int = 0
    """How many characters of the HTML are kept out of sight."""
