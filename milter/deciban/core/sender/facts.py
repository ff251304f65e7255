# cython: language_level=3
"""The facts that set a claim against the records of earlier lessons.

A small site has no lessons of forgery, so these weights are set and not learned. A warning
stays under the spam threshold even at the highest prior, 6 dB: lists and forwarders also deliver
mail without proof. A warning and the credit of the real sender differ by 20 dB or more.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

from msgspec import Struct

from deciban.core.sender.author import Author
from deciban.core.sender.claim import Claim, record_key
from deciban.core.sender.likeness import (
    keys_of_imitation,
    keys_of_known,
    keys_of_name,
    keys_of_parts,
    keys_of_sibling,
)

GOOD_RECORD_DB = -12.0
BAD_RECORD_DB = 5.0
OWN_DOMAIN_DB = -10.0
WARNING_DB = 13.0
DMARC_FAILURE_DB = 5.0
# A record of one lesson has two thirds of the full weight.
RECORD_PRIOR_LESSONS = 0.5

Counts = tuple[int, int]
"""Spam and ham."""
LookUp = Callable[[list[int]], list[Counts]]


class Records(Protocol):
    def look_up(self, keys: list[int]) -> list[Counts]: ...

    def add(self, keys: list[int], spam: int, ham: int) -> None: ...


class Fact(Struct, frozen=True):
    text: str
    db: float
    spam: int | None = None
    """The lessons behind it, if it rests on a record."""
    ham: int | None = None


class Standing(Struct, frozen=True):
    """What the lessons say of a claim's sender."""

    spam: int
    """Only the spam that had the same proof: forgeries spoil no record."""
    ham: int
    proved: bool
    usually_vouched: bool


def standing_of(claim: Claim, look_up: LookUp, without: bool | None = None) -> Standing:
    """`without` is the label of a lesson on this very delivery, which is left out."""
    if not claim.keys:
        return Standing(0, 0, False, False)
    own_spam, own_ham = without is True, without is False
    counts = look_up(claim.keys)
    (_, ham), (vouched_spam, vouched_ham) = counts[0], counts[1]
    ham = max(ham - own_ham, 0)
    if claim.vouched:
        return Standing(max(vouched_spam - own_spam, 0), ham, True, True)
    for route_spam, route_ham in counts[2:]:
        if route_ham > own_ham:
            return Standing(max(route_spam - own_spam, 0), ham, True, vouched_ham > 0)
    return Standing(0, ham, False, 2 * vouched_ham > ham)


def facts_of(claim: Claim, look_up: LookUp) -> list[Fact]:
    standing = standing_of(claim, look_up)
    facts = facts_of_standing(claim, standing)
    stranger = claim.keys and not standing.ham and claim.author.domain not in claim.own_domains
    if stranger and (imitation := _imitation(claim, look_up)):
        facts.append(Fact(imitation, WARNING_DB))
    return facts


def facts_of_standing(claim: Claim, standing: Standing) -> list[Fact]:
    spam, ham, proved = standing.spam, standing.ham, standing.proved
    author, facts = claim.author, []
    if proved and (spam or ham):
        db = (BAD_RECORD_DB * spam + GOOD_RECORD_DB * ham) / (spam + ham + RECORD_PRIOR_LESSONS)
        facts.append(Fact(f"the record of {author.sender}", db, spam, ham))
    own, failed = author.domain in claim.own_domains, claim.authentication.dmarc == "fail"
    if proved:
        if own and not spam and not ham:
            facts.append(Fact("proved to be from the recipient's domain", OWN_DOMAIN_DB))
    elif own and (claim.network or failed):
        facts.append(Fact("claims the recipient's domain, without proof", WARNING_DB))
    elif ham and (failed or (standing.usually_vouched and claim.network)):
        facts.append(Fact(f"claims to be {author.sender}, without the usual proof", WARNING_DB))
    elif failed:
        facts.append(Fact("fails DMARC", DMARC_FAILURE_DB))
    return facts


def record(claim: Claim, spam: bool, step: int, records: Records) -> None:
    """Enters a lesson, or with a step of -1 takes it out."""
    if not claim.keys:
        return
    proofs = claim.keys[1:] if claim.vouched else claim.keys[2:]
    if spam:
        records.add(proofs, step, 0)
        return
    keys = [claim.keys[0], *proofs]
    # The records on names and likenesses count senders, not lessons.
    author = claim.author
    if _is_first_or_last(keys[0], step, records) and not author.shared:
        records.add(keys_of_known(author.domain), 0, step)
    records.add(keys, 0, step)
    if author.name_words:
        signature = record_key(f"name {''.join(author.name_words)} of {author.sender}")
        if _is_first_or_last(signature, step, records):
            records.add([_name_key(author)], 0, step)
        records.add([signature], 0, step)


def _is_first_or_last(key: int, step: int, records: Records) -> bool:
    return records.look_up([key])[0][1] == (step < 0)


def _name_key(author: Author) -> int:
    return record_key(f"name {''.join(author.name_words)}")


@lru_cache(maxsize=256)
def _keys_of_own(domain: str) -> frozenset[int]:
    return frozenset(keys_of_known(domain))


def _imitation(claim: Claim, look_up: LookUp) -> str:
    """How a sender with no ham passes itself off as one with ham, or as the site; else ""."""
    author = claim.author
    if not author.shared:
        domain, host = author.domain, author.address.rpartition("@")[2]
        if _is_known(keys_of_imitation(domain) + keys_of_parts(host, domain), claim, look_up):  # noqa: SIM102
            if not _is_known(keys_of_sibling(domain), claim, look_up):
                return f"{host} looks like a known domain"
    # A name that several senders use, such as "Support", belongs to none of them.
    if author.name_words and (
        look_up([_name_key(author)])[0][1] == 1
        or _is_known(keys_of_name(author.name_words), claim, look_up)
    ):
        return f'"{author.name}" is the name of another, known sender'
    return ""


def _is_known(keys: list[int], claim: Claim, look_up: LookUp) -> bool:
    if not keys:
        return False
    for domain in claim.own_domains:
        if not _keys_of_own(domain).isdisjoint(keys):
            return True
    return look_up(keys).count((0, 0)) < len(keys)
