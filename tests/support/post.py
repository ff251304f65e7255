"""Mail through a daemon's milter, to given recipients and from given users."""

import re
from itertools import count
from typing import NamedTuple

from deciban.client.mta import OUTSIDE_CLIENT, Mta, greeting_steps, message_steps
from support.letters import letter

AUTHSERV_ID = "mx.example.com"

_queue_ids = count(0x100000)


class Delivered(NamedTuple):
    action: str
    headers: dict[str, str]

    @property
    def flagged(self):
        return self.headers.get("X-Spam-Flag") == "YES"

    def term(self, name):
        return float(re.search(rf"\b{name}=(\S+)", self.headers["X-Spam-Status"])[1])


def deliver(daemon, raw, *recipients, client=OUTSIDE_CLIENT, sender=None, login=""):
    steps = list(message_steps(raw, f"{next(_queue_ids):X}", recipients, login))
    if sender is not None:
        steps = [(c, f"<{sender}>\0".encode() if c == b"M" else data) for c, data in steps]
    # Postfix's word for a client without a verified name.
    greeting = [
        (c, data.replace(b"client.example", b"unknown")) for c, data in greeting_steps(client)
    ]
    with Mta(daemon.address) as mta:
        answer = mta.present([*greeting, *steps])
    return Delivered(answer.action, dict(answer.added))


def header(raw, name):
    found = re.search(rf"(?im)^{name}: *(.*?)\r?$".encode(), raw)
    return found[1].decode(errors="replace") if found else ""


def send(daemon, login, to, headers="", subject="hello", sender=None):
    """A message from a logged-in user. Returns its Message-ID."""
    identifier = f"<{next(_queue_ids):x}@sent.example.org>"
    raw = f"{headers}From: {login}\nTo: {to}\nSubject: {subject}\nMessage-ID: {identifier}\n\nHi.\n"
    sender = login if sender is None else sender
    assert deliver(daemon, raw.encode(), to, sender=sender, login=login).headers == {}
    return identifier


def from_sender(address, label, number, headers="", name=""):
    """A made-up message with that From."""
    rest = letter(label, number).partition(b"\n")[2]
    return f"{headers}From: {name} <{address}>\n".encode() + rest


def signed(domain):
    """The header of a site that has checked DKIM. Without a domain, it found no signature."""
    result = f"pass header.d={domain}" if domain else "none"
    return f"Authentication-Results: {AUTHSERV_ID}; dkim={result}\n"
