"""What the site knows from the mail that its users send, and what that says of mail that comes in.

The three weights are set by hand, since no public corpus holds a site's outgoing mail. Either
credit spares a borderline message, and both together do not free obvious spam.
"""

from collections.abc import Callable

from deciban.core.entries import Entries
from deciban.core.envelope.domains import domain_of
from deciban.core.message.types import Message
from deciban.core.sender.author import is_shared_provider
from deciban.core.sender.likeness import domain_skeleton
from deciban.core.users.people import without_tag

CORRESPONDENT = "correspondent"
"""The kind of entry that is named after an address to which its user has written."""
LIKENESS = "likeness"
"""Named after the skeleton of a correspondent's domain. The value starts with the domain."""
DOMAIN = "domain"
"""Named after a correspondent's domain."""
SENT = "sent"
"""Named after the Message-ID of a message that its user has sent."""

THREAD_HEADERS = frozenset(("in-reply-to", "references"))

_CORRESPONDENT_DB = -10.0
_REPLY_DB = -15.0
_LOOK_ALIKE_DB = 13.0
_GOOD_RECORD_DB = -10.0
_LONGEST_ID = 250
_MOST_REFERENCES = 3


def message_ids(value: str, most: int = 1) -> list[str]:
    """The last identifiers in a header, the newest first, without brackets (RFC 5322, 3.6.4)."""
    pieces = value[-most * 2 * _LONGEST_ID :].split("<")
    found = [piece.partition(">")[0].strip() for piece in pieces[1:] or pieces]
    return [each[:_LONGEST_ID] for each in reversed(found) if each][:most]


def is_correspondent(address: str, entries: Entries) -> bool:
    return bool(
        address
        and entries.has(CORRESPONDENT)
        and entries.of_anyone(CORRESPONDENT, without_tag(address))
    )


def acquaintance(
    message: Message, address: str, sender_db: float, entries: Entries, proved: Callable[[], bool]
) -> list[tuple[str, float]]:
    """What to add to the model's `sender_db`, as reasons with their dB."""
    reasons = []
    if is_correspondent(address, entries):
        if proved():
            reasons.append(("a user has written to this sender", _CORRESPONDENT_DB))
    elif _GOOD_RECORD_DB < sender_db < _LOOK_ALIKE_DB and (real := _imitated(address, entries)):
        # The model may have seen the likeness itself, which must not count twice.
        reasons.append((f"looks like {real}, a correspondent", _LOOK_ALIKE_DB - max(sender_db, 0)))
    if entries.has(SENT) and _answers_sent_mail(message, entries):
        reasons.append(("answers a message that a user sent", _REPLY_DB))
    return reasons


def _imitated(address: str, entries: Entries) -> str:
    domain = entries.has(LIKENESS) and domain_of(address)
    if not domain or is_shared_provider(domain):
        return ""
    known = entries.of_anyone(LIKENESS, domain_skeleton(domain))
    if not known or entries.of_anyone(DOMAIN, domain):
        return ""
    return known[0].value.partition(" ")[0]


def _answers_sent_mail(message: Message, entries: Entries) -> bool:
    if "in-reply-to" not in message.headers and "references" not in message.headers:
        return False
    ids = message_ids(message.header("in-reply-to"))
    ids += message_ids(message.header("references"), _MOST_REFERENCES)
    return any(entries.of_anyone(SENT, each) for each in set(ids))
