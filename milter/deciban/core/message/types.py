# cython: language_level=3
"""A message as deciban keeps it, and as its reader sees it."""

from msgspec import Struct


class Part(Struct, frozen=True, omit_defaults=True):
    """One leaf of the MIME tree."""

    type: str
    """The lower-case media type."""
    text: str = ""
    """The decoded source of a text part; HTML keeps its markup."""
    name: str = ""
    digest: str = ""
    """Stands for the content of an attachment, which is not kept."""
    shown: bool = True
    """False for an alternative that a mail client would pass over."""


class Message(Struct, frozen=True):
    """What a lesson stores. Part of the database and backup formats: no tokenizer shapes it."""

    headers: dict[str, list[str]]
    """Decoded and unfolded values by lower-case name."""
    parts: list[Part]

    def header(self, name: str) -> str:
        values = self.headers.get(name)
        return values[0] if values else ""


class Content(Struct, frozen=True):
    """What the body of a message puts before its reader."""

    text: str
    """The visible text of the shown parts."""
    links: list[str]
    """Targets of the HTML's links and pictures."""
    markup: str
    """A bounded sample of the HTML's tags and attributes."""
    attachments: list[Part]
