"""What a delivery says of its sender, and what the envelope has to show for it."""

from hashlib import blake2b

from msgspec import Struct

from deciban.core.delivery import Delivery
from deciban.core.envelope.authentication import Authentication, authentication_of
from deciban.core.envelope.domains import domain_of, registrable_domain
from deciban.core.envelope.networks import network_of
from deciban.core.sender.author import Author, author_of, is_shared_provider

_UNCHECKED = Authentication()
_MOST_RECIPIENTS = 8
_new_hash = blake2b(digest_size=8).copy


class Claim(Struct, frozen=True):
    author: Author
    authentication: Authentication
    vouched: bool
    """Whether DKIM or SPF passed for the author's domain."""
    network: str
    """That of the client. "" for mail from inside the site, or with no envelope."""
    host_domain: str
    """The registrable domain of the client's verified name."""
    own_domains: list[str]
    """Those of the recipients."""
    keys: list[int]
    """Of the records on this sender: all their mail, their vouched mail, then each route."""


def record_key(text: str) -> int:
    """A cryptographic hash, so that no sender can pick a name that has another's record."""
    hashed = _new_hash()
    hashed.update(text.encode("utf-8", "replace"))
    return int.from_bytes(hashed.digest())


def claim_of(delivery: Delivery) -> Claim:
    author, envelope = author_of(delivery.message.header("from")), delivery.envelope
    results = authentication_of(envelope.authentication) if envelope.authentication else _UNCHECKED
    vouched = results.checked and results.vouches_for(author.domain)
    network = network_of(envelope.client)
    host_domain = registrable_domain(envelope.client_name) if envelope.client_name else ""
    own_domains = []
    for recipient in envelope.recipients[:_MOST_RECIPIENTS]:
        domain = domain_of(recipient)
        if domain and domain not in own_domains and not is_shared_provider(domain):
            own_domains.append(domain)
    keys = []
    if author.sender:
        keys = [record_key(f"sender {author.sender}"), record_key(f"vouched {author.sender}")]
    if author.sender and not vouched:
        # Only mail that came by a route with no better proof makes that route a proof. So a
        # forger gains nothing by renting the mail service through which the sender signs.
        kind = "failed" if results.dmarc == "fail" else "route"
        for route in (network, host_domain):
            if route:
                keys.append(record_key(f"{kind} {route} {author.sender}"))
    return Claim(author, results, vouched, network, host_domain, own_domains, keys)
