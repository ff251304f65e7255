"""What a message that a logged-in user sends tells the site."""

import re
from collections.abc import Iterator

from deciban.core.delivery import Delivery
from deciban.core.entries import Fact
from deciban.core.envelope.domains import domain_of
from deciban.core.envelope.mailboxes import addresses_in, mailbox_of
from deciban.core.events import DAY
from deciban.core.message.types import Message
from deciban.core.sender.likeness import domain_skeleton
from deciban.core.users.correspondents import CORRESPONDENT, DOMAIN, LIKENESS, SENT, message_ids
from deciban.core.users.people import without_tag

# More recipients are a mailing, and not people whom the user knows.
MOST_RECIPIENTS = 50
# Shorter names resemble each other by chance.
_SHORTEST_IMITATED = 4

_AUTOMATIC_SUBJECT = re.compile(
    r"(?:auto(?:matic|mated|matische)?[ -]?(?:reply|response|antwort)|out of (?:the )?office"
    r"|auto:|réponse automatique|respuesta automática|abwesenheitsnotiz|unsubscribe\b)",
    re.IGNORECASE,
)
_FORWARD_SUBJECT = re.compile(r"\[?(?:fwd?|wg|tr|rv|enc|vb|pd|doorst)\s*:", re.IGNORECASE)
_ROBOT = re.compile(r"(?:mailer-daemon|no-?reply)@|[^@]*unsubscribe[^@]*@")


def is_automatic(sent: Delivery) -> bool:
    """An auto-reply (RFC 3834), a bounce or a receipt (RFC 6522), or mail that is passed on."""
    header = sent.message.header
    return (
        not sent.envelope.sender
        or header("auto-submitted").partition(";")[0].strip().lower() not in ("", "no")
        or header("precedence").strip().lower() in ("bulk", "junk", "list", "auto_reply")
        or header("content-type").lstrip().lower().startswith("multipart/report")
        or header("x-auto-response-suppress").strip().lower() == "all"
        or bool(header("x-autoreply") or header("resent-from"))
        or bool(_AUTOMATIC_SUBJECT.match(header("subject").lstrip()))
    )


def answered_id(message: Message) -> str:
    """The Message-ID of the message to which this is a reply, and not a forward."""
    if message.header("x-forwarded-message-id"):
        return ""
    if _FORWARD_SUBJECT.match(message.header("subject").lstrip()):
        return ""
    ids = message_ids(message.header("in-reply-to") or message.header("references"))
    return ids[0] if ids else ""


def goes_back_to_author(sent: Delivery, original: Delivery) -> bool:
    """A forward has In-Reply-To too, in any language, but it goes to somebody else."""
    header = original.message.header
    authors = [
        mailbox_of(header("from")).address or original.envelope.sender,
        *addresses_in(header("reply-to")),
        *addresses_in(header("list-post").replace("mailto:", "")),
    ]
    return not set(sent.envelope.recipients).isdisjoint(authors)


def facts_of(sent: Delivery, user: str, now: int) -> Iterator[Fact]:
    """The entries that a message which a person wrote makes or renews."""
    # As the value, the month has an entry renewed now and then for as long as it is in use.
    envelope, month = sent.envelope, str(now // (30 * DAY))
    if len(envelope.recipients) > MOST_RECIPIENTS:
        return
    for identifier in message_ids(sent.message.header("message-id")):
        yield Fact(SENT, identifier, month, user)
    for address in dict.fromkeys(map(without_tag, envelope.recipients)):
        domain = domain_of(address)
        if domain and address not in (user, envelope.sender) and not _ROBOT.match(address):
            yield Fact(CORRESPONDENT, address, month, user)
            yield Fact(DOMAIN, domain, month, user)
            if len(skeleton := domain_skeleton(domain)) >= _SHORTEST_IMITATED:
                yield Fact(LIKENESS, skeleton, f"{domain} {month}", user)
