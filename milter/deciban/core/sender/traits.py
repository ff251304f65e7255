# cython: language_level=3
"""What can be said of a sender at first sight. The model learns a weight for each trait.

No trait names the sender: anyone can write a From header, so only `facts` gives credit for it.
The wording is hashed, and so a change of it needs a new `tokenizer`.
"""

import cython

from deciban.core.delivery import Delivery
from deciban.core.envelope.domains import domain_of, registrable_domain
from deciban.core.envelope.mailboxes import mailbox_of
from deciban.core.message.types import Content
from deciban.core.sender.author import Author, is_shared_provider
from deciban.core.sender.claim import Claim
from deciban.core.sender.likeness import skeleton

HEADERS = frozenset(("from", "reply-to", "message-id"))

_LINKS = 20
_SHORTEST_WORD = 3
_SHARES = ("no link", "a few links", "most links", "every link")
_LENGTHS = ("under 4", "4 to 7", "8 to 11", "12 to 15", "16 to 19", "20 or more")
_NUMBERS = ("0", "1", "2", "3")


def traits_of(delivery: Delivery, claim: Claim, content: Content | None) -> list[str]:
    """Without `content`, only those that the headers and the envelope show."""
    traits: list[str] = []
    if "from" in delivery.message.headers:
        named = _add_name(traits, claim.author)
        _add_address(traits, claim.author)
        _add_route(traits, delivery, claim)
        if content is not None:
            _add_body(traits, claim.author, content, named)
    return traits


@cython.cfunc
def _add_name(traits: list[str], author: Author) -> bool:
    """Whether the display name and the domain have a word in common."""
    words = [word for word in author.name_words if len(word) >= _SHORTEST_WORD]
    local, _, host = author.address.rpartition("@")
    label = skeleton(author.domain.partition(".")[0])
    named = _has_any(label, words) or (bool(label) and label in "".join(words))
    if not author.name:
        place = "missing"
    elif named:
        place = "in the domain"
    elif len(host) > len(author.domain) and _has_any(skeleton(host), words):
        place = "in the subdomain only"
    elif _has_any(skeleton(local), words):
        place = "before the @ only"
    else:
        place = "not in the address"
    traits.append(f"name {place}, shared provider" if author.shared else f"name {place}")
    traits.append("name in ASCII" if author.name.isascii() else "name not in ASCII")
    return named


@cython.cfunc
def _add_address(traits: list[str], author: Author) -> None:
    local, _, host = author.address.rpartition("@")
    label, _, suffix = author.domain.partition(".")
    traits.append(f"domain ends in .{suffix}")
    length = "long" if len(local) > 20 else "short"
    traits.append(f"{length} mailbox name, digits: {_NUMBERS[min(_digits(local), 3)]}")
    if not author.shared:
        traits.append(f"domain of {_LENGTHS[min(len(label) // 4, 5)]} letters")
        traits.append("domain with digits" if _digits(label) else "domain without digits")
        levels = max(0, min(host.count(".") - author.domain.count("."), 2))
        traits.append(f"subdomains: {_NUMBERS[levels]}")


@cython.cfunc
def _add_route(traits: list[str], delivery: Delivery, claim: Claim) -> None:
    message, envelope, domain = delivery.message, delivery.envelope, claim.author.domain
    if reply_to := message.header("reply-to"):
        traits.append(f"Reply-To at {_relation(domain_of(mailbox_of(reply_to).address), domain)}")
    else:
        traits.append("no Reply-To")
    if message_id := message.header("message-id"):
        traits.append(f"Message-ID at {_relation(domain_of(message_id.strip('<> ')), domain)}")
    if envelope.sender:
        traits.append(f"envelope sender at {_relation(domain_of(envelope.sender), domain)}")
    if claim.network:
        helo = registrable_domain(envelope.helo)
        traits.append(f"client in {claim.network}")
        traits.append(f"HELO at {helo or 'an address'}")
        traits.append(f"HELO at {_relation(helo, domain)}")
        if claim.host_domain:
            traits.append(f"client at {claim.host_domain}")
            traits.append("HELO fits the client" if helo == claim.host_domain else "HELO differs")
        else:
            traits.append("client without a verified name")
    results = claim.authentication
    if results.checked:
        signer = domain if domain in results.dkim else "".join(results.dkim[:1])
        traits.append(f"DKIM passed for {_relation(signer, domain)}")
        traits.append(f"SPF passed for {_relation(results.spf, domain)}")
        traits.append(f"DMARC result: {results.dmarc[:12] or 'unknown'}")


@cython.cfunc
def _add_body(traits: list[str], author: Author, content: Content, named: bool) -> None:
    if not author.shared:
        # The greeting and the signature.
        text: str = content.text
        ends = (text if len(text) < 1200 else text[:400] + text[-800:]).lower()
        label = author.domain.partition(".")[0]
        found = label in ends or label.replace("-", "") in ends.replace(" ", "")
        traits.append(f"domain {_in(found)} the text")
    links: cython.int = 0
    own: cython.int = 0
    plain: cython.int = 0
    link: str
    host = domain = ""
    for link in content.links[:_LINKS]:
        start: cython.int = link.find("://", 4, 8) + 3
        if start < 7 or link[0] not in "hH":
            continue
        end: cython.int = start
        while end < len(link) and link[end] not in "/?#: ":
            end += 1
        if link[start:end] != host:
            host = link[start:end]
            domain = registrable_domain(host)
        links += 1
        own += domain == author.domain
        plain += start == 7
    if links:
        share = _SHARES[(own > 0) + (2 * own >= links) + (own == links)]
        traits.append(f"{share} to the sender's domain")
        traits.append(f"links {'to' if own else 'not to'} the domain, name {_in(named)} it")
        traits.append(f"{_SHARES[(plain > 0) + 2 * (plain == links)]} without https")


@cython.cfunc
def _relation(other: str, domain: str) -> str:
    if not other:
        return "no domain"
    if other == domain:
        return "the sender's domain"
    return "a shared provider" if is_shared_provider(other) else "another domain"


@cython.cfunc
def _in(found: bool) -> str:
    return "in" if found else "not in"


@cython.cfunc
def _has_any(text: str, words: list[str]) -> bool:
    for word in words:  # noqa: SIM110
        if word in text:
            return True
    return False


@cython.cfunc
def _digits(text: str) -> cython.int:
    char: cython.Py_UCS4
    digits: cython.int = 0
    for char in text:
        digits += "0" <= char <= "9"
    return digits
