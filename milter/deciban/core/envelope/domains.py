# cython: language_level=3
"""Registrable domains: the part of a name that one owner holds, by the public suffix list.

The list is the copy in `publicsuffixlist`, whose version is pinned so that all hosts agree. That
library's own look-up would take a twentieth of the time of a message.
"""

from functools import cache
from importlib.resources import files

import cython

# RFC 1035, 2.3.4.
_LONGEST_NAME = 253
# How many labels in front of a listed name belong to the registrable domain.
_EXCEPTION, _SUFFIX, _WILDCARD = 0, 1, 2


@cache
def suffix_list() -> dict[str, int]:
    """The rules (publicsuffix.org/list), by name in both its Unicode and its `xn--` form."""
    text = (files("publicsuffixlist") / "public_suffix_list.dat").read_text("utf-8")
    listed = [line.split()[0] for line in text.splitlines() if line.strip() and line[:2] != "//"]
    rules = dict.fromkeys([rule for rule in listed if rule[0] not in "*!"], _SUFFIX)
    rules |= {rule[2:]: _WILDCARD for rule in listed if rule[0] == "*"}
    rules |= {rule[1:]: _EXCEPTION for rule in listed if rule[0] == "!"}
    return rules | {_in_ascii(name): rule for name, rule in rules.items()}


def registrable_domain(host: str) -> str:
    """`example.co.uk` for `Mail.Example.CO.UK.`, with other scripts in their `xn--` form.

    A name that is itself a public suffix stands for itself. An IP address gives "".
    """
    host = host[-_LONGEST_NAME:].lower()
    if host.startswith((".", " ")) or host.endswith((".", " ")):
        host = host.strip(". ")
    last: cython.Py_ssize_t = host.rfind(".") + 1
    if (
        not host
        or ":" in host
        or host[0] == "["
        or (host[-1].isdecimal() and host[last:].isdecimal())
    ):
        return ""
    if ".." in host:
        return _in_ascii(host)
    rules: dict[str, int] = suffix_list()
    # The longest listed name counts. Every top-level domain is a suffix, listed or not.
    start: cython.Py_ssize_t = 0
    while start < last and host[start:] not in rules:
        start = host.find(".", start) + 1
    labels: cython.int = rules.get(host[start:], _SUFFIX)
    while labels and start:
        labels, start = labels - 1, host.rfind(".", 0, start - 1) + 1
    return _in_ascii(host[start:])


def domain_of(address: str) -> str:
    """The registrable domain of a mail address, or "" if it has none."""
    at: cython.Py_ssize_t = address.rfind("@")
    return registrable_domain(address[at + 1 :]) if at >= 0 else ""


@cython.cfunc
def _in_ascii(name: str) -> str:
    try:
        return name if name.isascii() else name.encode("idna").decode()
    except UnicodeError:
        return name
