# cython: language_level=3
"""What the model reads of a message, and how much of each."""

import cython

from deciban.core.message.text import as_seen
from deciban.core.message.types import Content, Message
from deciban.core.model.corrected.layout import FRAGMENT_ROWS, HEADER_ROWS, WORD_ROWS
from deciban.core.model.corrected.scanner import Scanner

TEXT = "text"
CONTENT_SOURCES = ("subject", TEXT, "links", "html", "attachments", "headers")

# Only what an author's software or a mailing list writes, and not delivery or another filter. So a
# mailbox's copy scores like the message in flight, and junk headers count for nothing.
_ADDRESS_HEADERS = ("from", "reply-to", "to", "cc", "message-id")
_OTHER_HEADERS = (
    *("organization", "mime-version", "content-type", "content-disposition", "content-language"),
    *("user-agent", "x-mailer", "x-mimeole", "x-priority", "x-msmail-priority", "importance"),
    *("precedence", "auto-submitted", "list-unsubscribe-post"),
)
# Their values repeat the addresses, and would make a list's name outweigh what is posted to it.
# Thread headers are not among them: anyone can make those up, and the sender term checks them.
_PRESENCE_HEADERS = ("sender", "errors-to", "list-id", "list-post", "list-unsubscribe")
HEADERS = frozenset(("subject", "date", *_ADDRESS_HEADERS, *_OTHER_HEADERS, *_PRESENCE_HEADERS))

_HEADER_CHARACTERS = 200
_ATTACHMENTS = 4
_LENGTHS = [f"(under {1 << bits} characters)" for bits in range(32)]


def subject_of(message: Message) -> str:
    return as_seen(message.header("subject"), _HEADER_CHARACTERS)[:_HEADER_CHARACTERS]


def scan(message: Message, content: Content, scanner: Scanner) -> list[int]:
    """Returns how many tokens there were at the end of each of CONTENT_SOURCES."""
    ends = scan_prose(subject_of(message), content.text, scanner)
    if content.links:
        scanner.begin("link", FRAGMENT_ROWS)
        scanner.words(" ".join(content.links[:20])[:1500], 25, 0)
    ends.append(scanner.used)
    if content.markup:
        scanner.begin("html", FRAGMENT_ROWS)
        scanner.words(content.markup, 25, 0)
        if content.hidden:
            most = 4 ** ((content.hidden.bit_length() + 1) // 2)
            scanner.fact(f"(hidden text, under {most} characters)")
    ends.append(scanner.used)
    _scan_attachments(content, scanner)
    ends.append(scanner.used)
    _scan_headers(message, scanner)
    ends.append(scanner.used)
    return ends


def scan_prose(subject: str, text: str, scanner: Scanner) -> list[int]:
    """The first two of CONTENT_SOURCES."""
    _scan_subject(subject, scanner)
    ends = [scanner.used]
    _scan_text(text, scanner)
    return [*ends, scanner.used]


@cython.cfunc
def _scan_subject(subject: str, scanner: Scanner) -> None:
    scanner.begin("subject", WORD_ROWS)
    scanner.words(subject, 30, 30)
    scanner.begin("subject", FRAGMENT_ROWS)
    scanner.fragments(subject, 80)
    scanner.shapes(subject, 20)
    scanner.begin(TEXT, WORD_ROWS)
    scanner.words(subject, 30, 0)


@cython.cfunc
def _scan_text(text: str, scanner: Scanner) -> None:
    """Reads both ends: the end has the signature or the offer. `passages` reads the rest."""
    head = text[:6000]
    scanner.begin(TEXT, WORD_ROWS)
    scanner.words(head, 300, 150)
    scanner.words(text[-600:], 70, 70)
    scanner.begin(TEXT, FRAGMENT_ROWS)
    scanner.fragments(head, 300)
    scanner.fragments(text[-280:], 280)
    scanner.shapes(text[:2000], 160)
    scanner.fact(_LENGTHS[len(text).bit_length()])


@cython.cfunc
def _scan_attachments(content: Content, scanner: Scanner) -> None:
    for part in content.attachments[:_ATTACHMENTS]:
        name = part.name[-80:]
        scanner.begin("attachment", WORD_ROWS)
        scanner.words(name, 8, 0)
        scanner.fact(f"the content of {name or part.type[:80]}", part.digest)


@cython.cfunc
def _scan_headers(message: Message, scanner: Scanner) -> None:
    scanner.begin("part", FRAGMENT_ROWS)
    for part in message.parts[:8]:
        scanner.fact(part.type[:80])
    headers: dict[str, list[str]] = message.headers
    for name in _ADDRESS_HEADERS + _OTHER_HEADERS:
        if values := headers.get(name):
            value: str = values[0][:_HEADER_CHARACTERS]
            if name == "from" and not value.isascii():
                # Only the display name: an address that merely looks like another is not that one.
                shown, bracket, address = value.rpartition("<")
                value = as_seen(shown) + " " + bracket + address
            scanner.begin(name, HEADER_ROWS)
            scanner.fact("(present)")
            scanner.words(value, 16, 8)
            if name in _ADDRESS_HEADERS:
                scanner.shapes(value, 20)
    for name in _PRESENCE_HEADERS:
        if name in headers:
            scanner.begin(name, HEADER_ROWS)
            scanner.fact("(present)")
    if date := message.header("date")[:_HEADER_CHARACTERS]:
        # Form and time zone only. The day itself would tell old ham from new spam.
        scanner.begin("date", HEADER_ROWS)
        scanner.shapes(date, 20)
        scanner.fact("zone" + date.rpartition(":")[2][2:8])
