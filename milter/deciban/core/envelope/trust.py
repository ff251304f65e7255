"""The envelope of a message, from the sources that the site trusts. No DNS query is made."""

from collections.abc import Iterable

from deciban.core.delivery import Envelope
from deciban.core.envelope.authentication import trusted_results
from deciban.core.envelope.mailboxes import plain_address
from deciban.core.envelope.networks import Networks
from deciban.core.envelope.received import Hop, hop_of
from deciban.core.message.types import Message

ENVELOPE_HEADERS = frozenset(
    ("received", "authentication-results", "return-path", "delivered-to", "x-original-to")
)
"""All that `envelope_of` reads."""

# No client outside has such an address (RFC 6890).
_PRIVATE = ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fc00::/7")


class Trust:
    """Whose word on a message the site takes, besides that of its own MTA."""

    def __init__(self, authserv_ids: Iterable[str] = (), relay_networks: Iterable[str] = ()):
        relay_networks = tuple(relay_networks)
        self.authserv_ids = frozenset(name.strip(" .").lower() for name in authserv_ids) - {""}
        self.relays = Networks(relay_networks)
        self.inside = Networks(relay_networks + _PRIVATE)

    def headers_needed(self, client: str) -> frozenset[str]:
        """Which of ENVELOPE_HEADERS matter when the MTA reports this client."""
        needed = ["authentication-results"] if self.authserv_ids else []
        return frozenset([*needed, "received"] if client in self.relays else needed)


def envelope_of(message: Message, trust: Trust, reported: Envelope | None = None) -> Envelope:
    """Completes what the MTA `reported`. Without that, reads the trace headers of a file."""
    if reported is None:
        recipient = plain_address(message.header("x-original-to") or message.header("delivered-to"))
        reported = Envelope(
            sender=plain_address(message.header("return-path")),
            recipients=(recipient,) if recipient else (),
        )
        hop = _first_hop_outside(message, trust)
    elif reported.client in trust.relays:
        hop = _first_hop_outside(message, trust)
    else:
        hop = Hop(reported.client, reported.client_name, reported.helo)
    results = message.headers.get("authentication-results", ()) if trust.authserv_ids else ()
    return Envelope(
        *hop,
        sender=reported.sender,
        recipients=reported.recipients,
        login=reported.login,
        authentication=trusted_results(results, trust.authserv_ids),
    )


def _first_hop_outside(message: Message, trust: Trust) -> Hop:
    """The site's own hosts wrote every header down to this one. Those below may be made up."""
    for value in message.headers.get("received", ()):
        if (hop := hop_of(value)) and hop.client not in trust.inside:
            return hop
    return Hop("", "", "")
