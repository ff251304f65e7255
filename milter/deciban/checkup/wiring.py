"""What the local MTA's settings say about its milters."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from deciban.addresses import Address
from deciban.errors import DecibanError

_SENDMAIL_CF = Path("/etc/mail/sendmail.cf")
_PORT_25 = re.compile(r"(.*:)?(smtp|25)/inet|smtpd/pass")
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Wiring(NamedTuple):
    mta: str
    user: str
    milters: list[Address]
    """Those that mail from outside passes through, with paths as seen from outside any chroot."""
    mend: str
    """How to add the daemon's milter socket to them."""


def local_wiring(milter: Address) -> Wiring | None:
    """None if this host has neither Postfix nor Sendmail."""
    if not isinstance(milter, str):
        milter = (_LOOPBACK_FOR.get(milter[0], milter[0]), milter[1])
    search = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"])
    if postconf := shutil.which("postconf", path=search):
        return _postfix(postconf, milter)
    if os.path.exists(_SENDMAIL_CF):
        return _sendmail(milter)
    return None


def _postfix(postconf: str, milter: Address) -> Wiring:
    main, fields, overrides = (_ask(postconf, option) for option in ("-x", "-Fx", "-Px"))
    services = [
        name.removesuffix("/command")
        for name, command in fields.items()
        if name.endswith("/command") and command.split()[0] == "smtpd"
    ]
    queue = main["queue_directory"]
    if not services:
        return Wiring("Postfix", main["mail_owner"], [], "enable the smtp service in master.cf")
    service = next(filter(_PORT_25.fullmatch, services), services[0])
    chrooted = fields[f"{service}/chroot"] == "y"

    def setting(name: str) -> str:
        return overrides.get(f"{service}/{name}", main[name])

    milters: list[Address] = []
    for kind, place in re.findall(r"\b(inet|unix|local):([^\s,{}]+)", setting("smtpd_milters")):
        host, _, port = place.rpartition(":")
        if kind != "inet":
            milters.append(os.path.join(queue, place.lstrip("/") if chrooted else place))
        elif port.isdecimal():
            milters.append((host.strip("[]"), int(port)))

    if "no_milters" in setting("receive_override_options"):
        milters, mend = [], "take no_milters out of receive_override_options"
    elif setting("smtpd_proxy_filter"):
        milters, mend = [], "smtpd_proxy_filter hides mail from milters; use content_filter"
    elif chrooted and isinstance(milter, str) and not Path(milter).is_relative_to(queue):
        mend = (
            f"smtpd is chrooted in {queue} and cannot see this socket; "
            "move it there, or use inet:127.0.0.1:8894 (see docs/install.md)"
        )
    else:
        wanted = f"{setting('smtpd_milters')} {_as_postfix_writes(milter, queue)}".strip()
        overridden = f"{service}/smtpd_milters" in overrides
        edit = f"-P '{service}/smtpd_milters=" if overridden else "-e 'smtpd_milters = "
        wanted = re.sub(r"[\s,]+", ",", wanted) if overridden else wanted
        mend = f"run: postconf {edit}{wanted}' && postfix reload"
    return Wiring("Postfix", main["mail_owner"], milters, mend)


def _ask(postconf: str, option: str) -> dict[str, str]:
    done = subprocess.run([postconf, option], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise DecibanError(f"postconf failed: {done.stderr.strip()}")
    pairs = (line.partition(" =") for line in done.stdout.splitlines())
    return {name: value.strip() for name, _, value in pairs}


def _as_postfix_writes(milter: Address, queue: str) -> str:
    if isinstance(milter, str):
        return "unix:" + milter.removeprefix(queue + "/")
    host, port = milter
    return f"inet:[{host}]:{port}" if ":" in host else f"inet:{host}:{port}"


def _sendmail(milter: Address) -> Wiring:
    try:
        text = _SENDMAIL_CF.read_text(errors="replace")
    except OSError as error:
        raise DecibanError(f"cannot read {_SENDMAIL_CF}: {error.strerror}") from None
    lists = re.findall(r"^O (?:.*[=, ])?InputMailFilters=(.*)", text, re.MULTILINE)
    in_use = re.split(r"[\s,;]+", " ".join(lists))
    milters: list[Address] = []
    for name, kind, place in re.findall(r"^X([^\s,]+).*?\bS=(\w+):([^\s,]+)", text, re.MULTILINE):
        port, _, host = place.partition("@")
        if name in in_use and kind in ("unix", "local"):
            milters.append(place)
        elif name in in_use and port.isdecimal():
            milters.append((host.strip("[]"), int(port)))

    if isinstance(milter, str):
        socket = f"unix:{milter}"
    else:
        socket = f"{'inet6' if ':' in milter[0] else 'inet'}:{milter[1]}@{milter[0]}"
    user = re.search(r"^O RunAsUser=([^\s:]+)", text, re.MULTILINE)
    mend = f"add INPUT_MAIL_FILTER(`deciban', `S={socket}, F=T') to sendmail.mc; run sendmailconfig"
    return Wiring("Sendmail", user[1] if user else "root", milters, mend)
