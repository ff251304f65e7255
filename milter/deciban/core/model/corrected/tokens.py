# cython: language_level=3
"""What the model reads of a message, and how much of each."""

from deciban.core.message.content import content_of
from deciban.core.message.text import clean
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

_TEXT_CHARACTERS = 12_000
_HEADER_CHARACTERS = 200
_ATTACHMENTS = 4


def read(message: Message) -> Content:
    return content_of(message, characters=_TEXT_CHARACTERS)


def scan(message: Message, content: Content, scanner: Scanner) -> list[int]:
    """Returns how many tokens there were at the end of each of CONTENT_SOURCES."""
    _scan_subject(clean(message.header("subject"))[:_HEADER_CHARACTERS], scanner)
    ends = [scanner.used]
    _scan_text(content.text, scanner)
    ends.append(scanner.used)
    if content.links:
        scanner.begin("link", FRAGMENT_ROWS)
        scanner.words(" ".join(content.links[:20])[:1500], 25, 0)
    ends.append(scanner.used)
    if content.markup:
        scanner.begin("html", FRAGMENT_ROWS)
        scanner.words(content.markup, 25, 0)
    ends.append(scanner.used)
    _scan_attachments(content, scanner)
    ends.append(scanner.used)
    _scan_headers(message, scanner)
    ends.append(scanner.used)
    return ends


def _scan_subject(subject: str, scanner: Scanner) -> None:
    scanner.begin("subject", WORD_ROWS)
    scanner.words(subject, 30, 30)
    scanner.begin("subject", FRAGMENT_ROWS)
    scanner.fragments(subject, 80)
    scanner.shapes(subject, 20)
    scanner.begin(TEXT, WORD_ROWS)
    scanner.words(subject, 30, 0)


def _scan_text(text: str, scanner: Scanner) -> None:
    """Reads both ends: the end has the signature or the offer, and survives padding in front."""
    head = text[:6000]
    scanner.begin(TEXT, WORD_ROWS)
    scanner.words(head, 300, 150)
    scanner.words(text[-600:], 70, 70)
    scanner.begin(TEXT, FRAGMENT_ROWS)
    scanner.fragments(head, 300)
    scanner.fragments(text[-280:], 280)
    scanner.shapes(text[:2000], 160)
    scanner.fact(f"(under {1 << len(text).bit_length()} characters)")


def _scan_attachments(content: Content, scanner: Scanner) -> None:
    for part in content.attachments[:_ATTACHMENTS]:
        name = part.name[-80:]
        scanner.begin("attachment", WORD_ROWS)
        scanner.words(name, 8, 0)
        scanner.fact(f"the content of {name or part.type[:80]}", part.digest)


def _scan_headers(message: Message, scanner: Scanner) -> None:
    scanner.begin("part", FRAGMENT_ROWS)
    for part in message.parts[:8]:
        scanner.fact(part.type[:80])
    headers = message.headers
    for name in _ADDRESS_HEADERS + _OTHER_HEADERS:
        if values := headers.get(name):
            value = values[0][:_HEADER_CHARACTERS]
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
