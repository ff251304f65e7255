"""A client of the spamd protocol that sends whatever it is given."""

import socket
from contextlib import suppress

from deciban.addresses import family_of, milter_address


def connect(daemon):
    address = milter_address(daemon.settings["spamd"])
    caller = socket.socket(family_of(address))
    caller.connect(address)
    caller.settimeout(30)
    return caller


def converse(daemon, data):
    with connect(daemon) as caller, caller.makefile("rb") as replies:
        with suppress(OSError):
            caller.sendall(data)
            caller.shutdown(socket.SHUT_WR)
        return replies.read()


def request(verb, raw, **headers):
    headers["Content_length"] = len(raw)
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"{verb} SPAMC/1.5\r\n{lines}\r\n".encode() + raw


def ask(daemon, verb, raw, **headers):
    """The status line, the headers by name, and what follows them."""
    head, _, rest = converse(daemon, request(verb, raw, **headers)).partition(b"\r\n\r\n")
    status, *lines = head.decode().splitlines()
    return status, dict(line.split(": ") for line in lines), rest
