"""A message, with what the mail server knows about how it came."""

from msgspec import Struct
from msgspec.structs import replace

from deciban.core.message.types import Message


class Envelope(Struct, frozen=True, omit_defaults=True):
    """Part of the database and backup formats. A field is empty where it is not known."""

    client: str = ""
    """The IP address of the first hop outside the site."""
    client_name: str = ""
    """The name of that address, if the MTA could verify it."""
    helo: str = ""
    sender: str = ""
    """The address in MAIL FROM, in lower case and without angle brackets."""
    recipients: tuple[str, ...] = ()
    """The addresses in RCPT TO, in the same form."""
    login: str = ""
    """The SMTP AUTH name of the user who sent it."""
    authentication: tuple[str, ...] = ()
    """The values of the Authentication-Results headers (RFC 8601) that the site trusts."""


class Delivery(Struct, frozen=True):
    message: Message
    envelope: Envelope = Envelope()


def for_recipient(delivery: Delivery, recipient: str) -> Delivery:
    """As if it had come for this address or mail user alone, if one is named."""
    if not recipient:
        return delivery
    return Delivery(delivery.message, replace(delivery.envelope, recipients=(recipient,)))
