"""Reads Sendmail's milter settings from sendmail.cf, as libmilter's README describes them."""

import re
import socket
from collections.abc import Iterator
from pathlib import Path

from deciban.addresses import Address
from deciban.checkup.finding import Finding
from deciban.checkup.wiring import Milter
from deciban.errors import DecibanError

SENDMAIL_CF = Path("/etc/mail/sendmail.cf")


class Sendmail:
    mta = "Sendmail"

    def __init__(self, own: Address) -> None:
        try:
            text = SENDMAIL_CF.read_text(errors="replace")
        except OSError as error:
            raise DecibanError(f"cannot read {SENDMAIL_CF}: {error.strerror}") from None
        self._own = own
        user = re.search(r"(?m)^O RunAsUser=([^\s:]+)", text)
        self.user = user[1] if user else "root"
        name = re.search(r"(?m)^Dj([^\s$]+)$", text)
        self.hostname = name[1] if name else socket.getfqdn()
        self._definitions = dict(re.findall(r"(?m)^X([^\s,]+)(.*)", text))
        lists = re.findall(r"(?m)^O (?:.*[=, ])?InputMailFilters=(.*)", text)
        in_use = dict.fromkeys(re.split(r"[\s,;]+", " ".join(lists)))
        self.milters = [
            Milter(name, _address(self._definitions[name]))
            for name in in_use
            if name in self._definitions
        ]

    def how_to_place(self, after: list[Milter]) -> str:
        if isinstance(self._own, str):
            place = f"unix:{self._own}"
        else:
            host, port = self._own
            place = f"{'inet6' if ':' in host else 'inet'}:{port}@{host}"
        where = f"just below {after[-1].name}" if after else "above any other filter"
        return (
            f"in sendmail.mc, put INPUT_MAIL_FILTER(`deciban', `S={place}, F=T') {where}; "
            "then run: sendmailconfig"
        )

    def findings(self, own: Milter, trusts_loopback: bool) -> Iterator[Finding]:
        flag = re.search(r"\bF=(\w*)", self._definitions[own.name])
        flags = flag[1] if flag else ""
        start = "while deciban is down, mail"
        if "R" in flags:
            mend = "write F=T in place of F=R in sendmail.mc; then run: sendmailconfig"
            yield Finding("outage", "failed", f"{start} is refused (F=R)", mend)
        elif flags:
            yield Finding("outage", "ok", f"{start} is deferred (F={flags})")
        else:
            yield Finding("outage", "ok", f"{start} passes unscored (no F=)")


def _address(definition: str) -> Address | None:
    found = re.search(r"\bS=(\w+):([^\s,]+)", definition)
    if found is None:
        return None
    if found[1] in ("unix", "local"):
        return found[2]
    port, _, host = found[2].partition("@")
    return (host.strip("[]"), int(port)) if port.isdecimal() else None
