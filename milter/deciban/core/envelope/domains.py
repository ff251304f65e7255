"""Registrable domains: the part of a name that one owner holds, by the public suffix list."""

from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

# RFC 1035, 2.3.4.
_LONGEST_NAME = 253


@cache
def suffix_list() -> PublicSuffixList:
    """The copy inside the library, whose version is pinned so that all hosts agree."""
    return PublicSuffixList()


def registrable_domain(host: str) -> str:
    """`example.co.uk` for `Mail.Example.CO.UK.`, with other scripts in their `xn--` form.

    A name that is itself a public suffix stands for itself. An IP address gives "".
    """
    return _registrable_domain(host[-_LONGEST_NAME:])


@lru_cache(maxsize=8192)
def _registrable_domain(host: str) -> str:
    host = host.lower().strip(". ")
    if not host or ":" in host or host[0] == "[" or host.rpartition(".")[2].isdecimal():
        return ""
    domain = suffix_list().privatesuffix(host) or host
    try:
        return domain if domain.isascii() else domain.encode("idna").decode()
    except UnicodeError:
        return domain


def domain_of(address: str) -> str:
    """The registrable domain of a mail address, or "" if it has none."""
    _, at, host = address.rpartition("@")
    return registrable_domain(host) if at else ""
