"""Whom a message is from, in the senses in which a user's lesson on it speaks of later mail."""

from msgspec import Struct

from deciban.core.delivery import Delivery
from deciban.core.envelope.authentication import authentication_of
from deciban.core.envelope.networks import network_of
from deciban.core.sender.author import author_of
from deciban.core.sender.likeness import domain_skeleton

PROVENANCE_HEADERS = frozenset(("from", "list-id", "list-unsubscribe", "list-post"))

_LONGEST_LIST_ID = 200
_SHORTEST_BRAND = 4


class Provenance(Struct, frozen=True):
    address: str = ""
    origin: str = ""
    """What a forger cannot copy: that DKIM or SPF vouches for the address, or else the network."""
    doubted: bool = False
    """The site checked DKIM and SPF, and neither vouches for the address."""
    mailing: str = ""
    """For a newsletter: its domain and List-Id, which stay the same while the address changes."""
    domain: str = ""
    name_words: list[str] = []

    def owns_domain(self) -> bool:
        """Whether the display name is in the domain, as it is not at a service that many share."""
        label = domain_skeleton(self.domain)
        return any(len(word) >= _SHORTEST_BRAND and word in label for word in self.name_words)


def provenance_of(delivery: Delivery) -> Provenance:
    message, envelope = delivery.message, delivery.envelope
    author = author_of(message.header("from"))
    if not author.address:
        return Provenance()
    checked = bool(envelope.authentication)
    vouched = checked and authentication_of(envelope.authentication).vouches_for(author.domain)
    mailing = ""
    # A list to which its members can post is a discussion, and has many authors.
    if "list-unsubscribe" in message.headers and "@" not in message.header("list-post"):
        list_id = message.header("list-id").rpartition("<")[2][:_LONGEST_LIST_ID]
        mailing = f"{author.address.rpartition('@')[2]} {list_id}"
    return Provenance(
        author.address,
        "vouched" if vouched else network_of(envelope.client),
        checked and not vouched,
        mailing,
        author.domain,
        author.name_words,
    )
