"""Whose mail an address is. A user's name is a login, with or without a domain."""

from collections.abc import Iterator, Sequence

from deciban.core.entries import Entries, Fact

ALIAS = "alias"
"""The kind of entry that is named after an address, and holds for a user who gets its mail."""
HOME = "home"
"""For a login without a domain: the first address in that name whose mail the user got."""

# An address with more readers is a list, of whom most have said nothing.
_MOST_READERS = 8

Person = tuple[str, ...]
"""The names by which one person may be known, the most personal first."""


def without_tag(address: str) -> str:
    """`ann@example.org` for `ann+shop@example.org` (RFC 5233)."""
    if "+" not in address and '"' not in address:
        return address
    local, at, domain = address.rpartition("@") if "@" in address else (address, "", "")
    local = local.strip('"')
    return (local.partition("+")[0] or local) + at + domain


def user_name(text: str) -> str:
    """The one spelling of a login or an address under which a user's lessons are stored."""
    return without_tag(text.strip().lower())


def people_of(recipient: str, entries: Entries) -> list[Person]:
    """Who reads the mail to this address: its owner if it has one, else those it is an alias of."""
    address = without_tag(recipient)
    login = address.partition("@")[0]
    if not entries.has(ALIAS):
        return [(address, login)]
    readers = [each.teacher.user for each in entries.of_anyone(ALIAS, address, _MOST_READERS + 1)]
    if login in readers:
        return [(address, login)]
    if address in readers or len(readers) > _MOST_READERS:
        return [(address,)]
    if readers:
        return [(reader, entries.get(HOME, "", reader) or reader, address) for reader in readers]
    # A system user gets the mail in that name at any domain, until deliveries show which is theirs.
    return [(address,) if entries.get(HOME, "", login) else (address, login)]


def own_recipient(user: str, recipients: Sequence[str], delivered_to: str = "") -> str:
    """At which address a user got a message that went to all these, if that can be told.

    `delivered_to` is what the user's copy says. A user can write anything there, so it only chooses
    among the real recipients.
    """
    addresses = list(dict.fromkeys(map(without_tag, recipients)))
    stated = without_tag(delivered_to)
    for fitting in (
        [each for each in addresses if each == user],
        [each for each in addresses if each == stated],
        [each for each in addresses if each.partition("@")[0] == user],
        addresses,
    ):
        if len(fitting) == 1:
            return fitting[0]
    return ""


def address_facts(user: str, address: str, entries: Entries) -> Iterator[Fact]:
    """The entries that say that this user gets the mail to this address."""
    yield Fact(ALIAS, address, "1", user)
    if address.partition("@")[0] == user != address and not entries.get(HOME, "", user):
        yield Fact(HOME, "", address, user)
