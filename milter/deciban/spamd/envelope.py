"""The protocol has no envelope, so it is read from the message and from `User`."""

import re

from msgspec.structs import replace

from deciban.core.delivery import Envelope
from deciban.core.envelope.mailboxes import addresses_in, plain_address

# Exim writes these above its own Received header. Anywhere else, the sender wrote them.
_EXIM = re.compile(rb"From .*\n(?:X-Envelope-From: (.*)\n)?X-Envelope-To: (.*)\n(?=Received: )")


def completed(traced: Envelope, start: bytes, user: str) -> Envelope:
    """`traced` is what the trace headers say, and `start` is the start of the raw message."""
    if exim := _EXIM.match(start):
        sender, recipients = (part.decode(errors="replace") for part in exim.groups(b""))
        traced = replace(
            traced, sender=plain_address(sender), recipients=tuple(addresses_in(recipients))
        )
        # Exim's `spam = NAME` is mostly one system account for all mail.
        if "@" not in user:
            return traced
    # A login says less than the address at which it got the message.
    if not user or any(address.partition("@")[0] == user for address in traced.recipients):
        return traced
    return replace(traced, recipients=(user,))
