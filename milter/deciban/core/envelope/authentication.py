"""Authentication-Results headers (RFC 8601): what they say, and which of them to believe."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from deciban.core.envelope.domains import registrable_domain

# Senders choose parts of the quoted strings and comments, so nothing in them is read as a result.
_PIECE = re.compile(r'"(?:[^"\\]|\\.)*+"?|\\.|[();]|[^"();\\]++')
_COMMENT_PIECE = re.compile(r"\\.|[()]")
_SERVER = re.compile(r'\s*"?([^\s"/]*)')
_METHOD = re.compile(r"\s*([\w-]+)\s*(?:/\s*\d+\s*)?=\s*(\w+)")
_PROPERTY = re.compile(r'\s([\w.-]++)\s*+=\s*+((?:"(?:[^"\\]|\\.)*+"?|[^\s"])*+)')


class Authentication(NamedTuple):
    dkim: tuple[str, ...] = ()
    """The registrable domains whose signatures passed."""
    spf: str = ""
    """The registrable domain of the envelope sender, if it passed SPF."""
    dmarc: str = ""
    """pass, fail, none, temperror or permerror; "" if it was not checked."""
    checked: bool = False
    """Whether a trusted server reported on the message at all."""

    def vouches_for(self, domain: str) -> bool:
        """Whether DKIM or SPF passed for this registrable domain (RFC 7489, 3.1, relaxed)."""
        return bool(domain) and (domain in self.dkim or domain == self.spf)


class _Report(NamedTuple):
    server: str
    methods: frozenset[str]
    results: Authentication


def authentication_of(values: Iterable[str]) -> Authentication:
    """What the values in `Envelope.authentication` say. The topmost word on each method counts."""
    found = Authentication()
    seen: frozenset[str] = frozenset()
    for value in values:
        _, methods, results = _report(value)
        found = Authentication(
            found.dkim if "dkim" in seen else results.dkim,
            found.spf if "spf" in seen else results.spf,
            found.dmarc or results.dmarc,
            checked=True,
        )
        seen |= methods
    return found


def trusted_results(values: Iterable[str], authserv_ids: frozenset[str]) -> tuple[str, ...]:
    """Of a message's headers, from the top, those that the site's own servers wrote.

    The name is not proof: anyone can write it, and OpenDKIM by default removes only the forgeries
    that speak of DKIM (compare RFC 8601, 5). But DKIM is checked first and each filter writes
    above the last, so the site's headers end with the first that has a DKIM result. Without such
    a header the end is not known, and only a DMARC failure, which no forger wants, is believed.
    """
    own = []
    for value in values:
        report = _report(value)
        if report.server in authserv_ids:
            own.append(value)
            if "dkim" in report.methods:
                return tuple(own)
    return tuple([value for value in own if _report(value).results.dmarc == "fail"][:1])


# Each header is read twice in a row: to choose it, and to score it.
@lru_cache(maxsize=32)
def _report(value: str) -> _Report:
    first, *clauses = _clauses(value.lower())
    dkim, spf, dmarc, methods = [], "", "", set()
    for clause in clauses:
        if not (stated := _METHOD.match(clause)):
            continue
        method, result = stated.groups()
        if method == "dmarc":
            dmarc = dmarc or result
        elif result == "pass" and method in ("dkim", "spf"):
            properties = dict(reversed(_PROPERTY.findall(clause, stated.end())))
            if method == "spf":
                spf = spf or _domain(properties.get("smtp.mailfrom", ""))
            elif domain := _domain(properties.get("header.d") or properties.get("header.i", "")):
                dkim.append(domain)
        methods.add(method)
    server = _SERVER.match(first)
    results = Authentication(tuple(dict.fromkeys(dkim)), spf, dmarc)
    return _Report(server[1] if server else "", frozenset(methods), results)


def _domain(identity: str) -> str:
    return registrable_domain(identity.rpartition("@")[2].strip('"<>'))


def _clauses(value: str) -> Iterator[str]:
    """What stands between the semicolons, without the comments, which nest (RFC 5322, 3.2.2)."""
    clause, position = "", 0
    while piece := _PIECE.match(value, position):
        position = piece.end()
        if piece[0] == ";":
            yield clause
            clause = ""
        elif piece[0] == "(":
            position = _end_of_comment(value, position)
            clause += " "
        else:
            clause += piece[0]
    yield clause


def _end_of_comment(value: str, start: int) -> int:
    depth = 1
    for piece in _COMMENT_PIECE.finditer(value, start):
        depth += (piece[0] == "(") - (piece[0] == ")")
        if not depth:
            return piece.end()
    return len(value)
