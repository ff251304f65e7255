"""The client in a Received header (RFC 5321, 4.4), as the common MTAs write it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from deciban.core.envelope.networks import plain_ip

_IP = r"(?P<ip>(?:ipv6:)?[0-9a-f.:]++)"
# The client chooses its HELO, which may look like an address. So each form is matched whole.
_FORMS = [
    re.compile(form)
    for form in (
        # Exim: from NAME ([IP]:PORT helo=HELO)
        rf"from (?P<name>\S++) \(\[{_IP}\](?::\d++)? (?:ident=\S++ )?helo=(?P<helo>[^\s)]*+)",
        # Exim, for a client without a name: from [IP] (port=PORT helo=HELO)
        rf"from \[{_IP}\](?::\d++)? \((?:port=\d++ )?helo=(?P<helo>[^\s)]*+)",
        # Postfix and Sendmail: from HELO (USER@NAME [IP] (may be forged))
        rf"from (?P<helo>\S++) \((?:[^\s()@]*+@)?(?:(?P<name>[^\s()\[]++) ?)?\[{_IP}\]"
        r"(?P<doubt> \(may be forged)?",
        # qmail: from NAME (HELO HELO) (USER@IP)
        rf"from (?P<name>\S++) \([he][eh]lo (?P<helo>[^\s)]*+)\) \((?:[^\s()@]*+@)?\[?{_IP}\]?\)",
        # Exchange: from HELO (IP)
        rf"from (?P<helo>\S++) \({_IP}\)",
        rf"from (?:(?P<helo>\S++) )?\[{_IP}\]",
    )
]
# These hand mail to its own mailbox. An MTA's own words follow the client's, hence the last match.
_PROTOCOL = re.compile(r" by [^\s()]++(?: \([^()]*+\))*+ with (\w++)")
_QUEUE_ID = re.compile(r" id ([\w-]{1,64})(?![^ ;])", re.ASCII)
_DELIVERY = ("lmtp", "pop", "imap")


class Hop(NamedTuple):
    client: str
    client_name: str
    helo: str


def hop_of(value: str) -> Hop | None:
    """None for a header that tells of no SMTP client."""
    value = value.lower()
    if _is_delivery(value):
        return None
    for form in _FORMS:
        if (found := form.match(value)) and (client := plain_ip(found["ip"])):
            parts = found.groupdict("")
            name = "" if parts.get("doubt") else verified_name(parts.get("name", ""))
            return Hop(client, name, parts["helo"][:255])
    return None


def queue_id_of(values: Iterable[str]) -> str:
    """The id that the last MTA gave a message with these Received headers, or ""."""
    for value in values:
        if not _is_delivery(value.lower()) and (ids := _QUEUE_ID.findall(value)):
            return str(ids[0])
    return ""


def _is_delivery(value: str) -> bool:
    protocols = _PROTOCOL.findall(value)
    return bool(protocols) and protocols[-1].startswith(_DELIVERY)


def verified_name(name: str) -> str:
    """For a client without one, MTAs say `unknown`, or give its address in brackets."""
    return "" if name == "unknown" or name.startswith("[") else name.lower().rstrip(".")[:255]
