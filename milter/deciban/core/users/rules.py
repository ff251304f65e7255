"""Allow and block rules: for an address or a domain, and for a user, a domain or the site."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from deciban.core.entries import Entries
from deciban.core.envelope.domains import registrable_domain
from deciban.core.policy import Policy
from deciban.core.users.people import user_name, without_tag

RULE = "rule"
"""The kind of entry. It is named after the sender, and its user is the scope."""

Effect = Literal["allow", "block"]

_DOMAIN = r"(?:[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9])?\.)+[a-z][a-z0-9-]{0,62}"
_SENDER = re.compile(rf"(?:[!#-'*+\-./0-9=?^-~]{{1,64}}@)?{_DOMAIN}")
_SCOPE = re.compile(r"[^\s<>*,;]{1,254}")
_MOST_SUBDOMAINS = 4


class Rule(NamedTuple):
    effect: str
    sender: str
    scope: str = ""

    def __str__(self) -> str:
        return f"{self.effect} {self.sender}" + (f" for {self.scope}" if self.scope else "")

    def db(self, score_db: float, policy: Policy) -> float:
        """Just enough to give the rule's verdict to a message with this score."""
        if self.effect == "allow":
            return min(policy.unsure_db - 0.15 - score_db, 0.0)
        return max(policy.spam_db + 0.04 - score_db, 0.0)


def sender_name(text: str) -> str:
    """An address or a domain as people type it, in the form of a rule. Raises ValueError."""
    bare = text.rpartition("<")[2].strip("> \t\r\n").lower().removeprefix("mailto:")
    local, at, domain = bare.removeprefix("*").lstrip("@.").rstrip(".").rpartition("@")
    try:
        name = local + at + domain.encode("idna").decode()
    except UnicodeError:
        name = ""
    if "*" in name or len(name) > 254 or not _SENDER.fullmatch(name):
        raise ValueError(
            f"{text!r} is neither an address nor a domain; "
            "write it like ann@example.org or example.org, which covers its subdomains"
        )
    if not at and registrable_domain("a." + name) != registrable_domain(name):
        raise ValueError(f"anyone can register a name under {name}; give a whole domain")
    return name


def scope_name(text: str) -> str:
    """A user or a domain as people type it, in the form of a scope. Raises ValueError."""
    name = user_name(text.strip("<> \t").removeprefix("*").removeprefix("@").rstrip("."))
    if not _SCOPE.fullmatch(name) or not name.isprintable():
        raise ValueError(f"{text!r} is neither a user nor a domain")
    return name


def domains_over(address: str) -> list[str]:
    """The address's domain, and each one above it as far as the registrable one."""
    _, at, host = address.rpartition("@")
    top = registrable_domain(host) if at else ""
    if host == top or not host.endswith(top):
        return [top] if top else []
    domains = [top]
    for label in reversed(host[: -len(top) - 1].split(".")[-_MOST_SUBDOMAINS:]):
        domains.append(f"{label}.{domains[-1]}")
    return domains[::-1] if top else []


def ruled_names(address: str, entries: Entries) -> list[str]:
    """Those names of a sender on which anybody has a rule, the most specific first."""
    if not address:
        return []
    names = dict.fromkeys([address, without_tag(address), *domains_over(address)])
    return [name for name in names if entries.of_anyone(RULE, name)]


def rule_for(
    scopes: Sequence[str],
    authors: Sequence[str],
    bounces: Sequence[str],
    entries: Entries,
    proved: Callable[[], bool],
) -> Rule | None:
    """The rule of the narrowest scope, and within that of the most specific name.

    `authors` are the `ruled_names` of From, and `bounces` those of the envelope sender, by which
    mail is only ever blocked. An allow rule does not exist for mail that is not `proved`.
    """
    for scope in (*scopes, ""):
        for name in authors:
            effect = entries.get(RULE, name, scope)
            if effect == "block" or (effect and proved()):
                return Rule(effect, name, scope)
        for name in bounces:
            if name not in authors and entries.get(RULE, name, scope) == "block":
                return Rule("block", name, scope)
    return None
