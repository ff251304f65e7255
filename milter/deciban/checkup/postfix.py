"""Reads Postfix's milter settings through postconf, as its MILTER_README describes them."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from deciban.addresses import Address
from deciban.checkup.finding import Finding
from deciban.checkup.sockets import as_client_names, leads_to
from deciban.checkup.wiring import Milter
from deciban.dovecot.programs import run
from deciban.errors import DecibanError

_PORT_25 = re.compile(r"(.*:)?(smtp|25)/inet|smtpd/pass")
_LIST_ENTRY = re.compile(r"\{[^}]*\}|[^\s,{}]+")
# The manual's own parameter: "accept" in main.cf, and "tempfail" on port 25.
_ACTION = "deciban_default_action"
_WHAT_HAPPENS = {
    "accept": "passes unscored",
    "tempfail": "is deferred",
    "shutdown": "is deferred",
    "quarantine": "is held",
    "reject": "is refused",
}


class Postfix:
    mta = "Postfix"

    def __init__(self, listener: Address) -> None:
        self._listener, self._own = listener, as_client_names(listener)
        main = _ask("-x")
        self.user, self.hostname = main["mail_owner"], main["myhostname"]
        self._queue = main["queue_directory"]
        fields, overrides = _ask("-F"), _ask("-P")
        names = [
            field.removesuffix("/command")
            for field, command in fields.items()
            if field.endswith("/command") and command.split()[0] == "smtpd"
        ]
        if not names:
            raise DecibanError("Postfix receives no mail: master.cf has no smtpd service")
        self._services = [_Service(name, main, fields, overrides) for name in names]
        self._local = _Service("cleanup/unix", main, fields, overrides)
        on_port_25 = (service for service in self._services if _PORT_25.fullmatch(service.name))
        self._inbound = next(on_port_25, self._services[0])
        self.milters = [] if self._obstacle() else self._inbound.milters()

    def how_to_place(self, after: list[Milter]) -> str:
        return self._obstacle() or f"run: {self._command(after)}"

    def findings(self, own: Milter, trusts_loopback: bool) -> Iterator[Finding]:
        in_place = self.how_to_place(self.milters[: self.milters.index(own)])
        version = self._inbound.attribute(own, "protocol")
        if version.split()[:1] == ["6"]:
            yield Finding("protocol", "ok", "Postfix speaks milter protocol 6 to deciban")
        else:
            detail = f"milter protocol {version} makes each message wait, by 40 ms on TCP"
            yield Finding("protocol", "failed", detail, in_place)
        yield self._outage(own, in_place)
        if self._inbound.settings["content_filter"] and not trusts_loopback and self._rescores():
            detail = "mail that content_filter hands back is scored again, and loses its verdict"
            mend = "put 127.0.0.0/8 in trusted_networks, or give that smtpd -o smtpd_milters="
            yield Finding("filters", "failed", detail, mend)

    def _outage(self, own: Milter, in_place: str) -> Finding:
        inbound = self._inbound.attribute(own, "default_action")
        others = {
            service.label: service.attribute(milter, "default_action")
            for service in (*self._services, self._local)
            if not _PORT_25.fullmatch(service.name) and service is not self._inbound
            if (milter := self._own_in(service))
        }
        detail = "while deciban is down, " + "; ".join(
            f"mail {source} {_WHAT_HAPPENS.get(action, 'fails')} ({action})"
            for source, action in {"from outside": inbound, **others}.items()
        )
        if not {inbound, *others.values()} <= _WHAT_HAPPENS.keys() - {"reject"}:
            return Finding("outage", "failed", detail, in_place)
        shared = "default_action" not in own.name
        if set(others.values()) - {"accept"} or (shared and inbound == "accept"):
            return Finding("outage", "hint", detail, in_place)
        return Finding("outage", "ok", detail)

    def _rescores(self) -> bool:
        """Whether an smtpd that takes mail back from the content filter also uses deciban."""
        takers = (service for service in self._services if not service.settings["content_filter"])
        return any(map(self._own_in, takers))

    def _own_in(self, service: "_Service") -> Milter | None:
        if "no_milters" in service.settings["receive_override_options"]:
            return None
        return next((m for m in service.milters() if leads_to(m.address, self._listener)), None)

    def _obstacle(self) -> str | None:
        settings, own = self._inbound.settings, self._own
        if "no_milters" in settings["receive_override_options"]:
            return "take no_milters out of receive_override_options"
        if settings["smtpd_proxy_filter"]:
            return "smtpd_proxy_filter hides mail from milters; use content_filter"
        outside = isinstance(own, str) and not Path(own).resolve().is_relative_to(
            Path(self._queue).resolve()
        )
        if self._inbound.chrooted and outside:
            return (
                f"smtpd is chrooted in {self._queue} and cannot see this socket; "
                "move it there, or use inet:127.0.0.1:8894 (see docs/install.md)"
            )
        return None

    def _command(self, after: list[Milter]) -> str:
        service = self._inbound
        attributes = [self._own_name(), f"default_action=${_ACTION}"]
        if service.settings["milter_protocol"] != "6":
            attributes.append("protocol=6")
        rest = [
            m for m in self.milters if m not in after and not leads_to(m.address, self._listener)
        ]
        entries = [m.name for m in after] + [f"{{ {', '.join(attributes)} }}"]
        entries += [m.name for m in rest]
        main, master = [f"{_ACTION}=accept"], [f"{service.name}/{_ACTION}=tempfail"]
        if "smtpd_milters" in service.overrides:
            # master.cf allows no white space in a value.
            compact = re.sub(r"[\s,]+", ",", " ".join(entries)).replace("{,", "{")
            master.append(f"{service.name}/smtpd_milters={compact.replace(',}', '}')}")
        else:
            main.append(f"smtpd_milters = {' '.join(entries)}")
        commands = (["postconf", "-e", *main], ["postconf", "-P", *master], ["postfix", "reload"])
        return " && ".join(map(shlex.join, commands))

    def _own_name(self) -> str:
        if isinstance(self._own, str):
            return "unix:" + self._own.removeprefix(self._queue + "/")
        host, port = self._own
        return f"inet:[{host}]:{port}" if ":" in host else f"inet:{host}:{port}"


class _Service:
    """A line of master.cf, with the settings that it runs under."""

    def __init__(
        self,
        name: str,
        main: dict[str, str],
        fields: dict[str, str],
        overrides: dict[str, str],
    ) -> None:
        self.name = name
        self._is_local = name == "cleanup/unix"
        self.label = "from sendmail" if self._is_local else f"on {name.removesuffix('/inet')}"
        self.chrooted = fields.get(f"{name}/chroot") == "y"
        self.overrides = {
            key.removeprefix(f"{name}/"): value
            for key, value in overrides.items()
            if key.rpartition("/")[0] == name
        }
        # An override also changes each setting whose value refers to it.
        options = [f"-o{key}={value}" for key, value in self.overrides.items()]
        self.settings = _ask("-x", *options) if options else main

    def milters(self) -> list[Milter]:
        listed = self.settings["non_smtpd_milters" if self._is_local else "smtpd_milters"]
        return [Milter(entry, self._address(entry)) for entry in _LIST_ENTRY.findall(listed)]

    def attribute(self, milter: Milter, name: str) -> str:
        """The milter's own value, else the one that all milters share."""
        own = re.search(rf"\b{name}\s*=\s*([^\s,}}]*)", milter.name)
        return (own[1] if own else self.settings[f"milter_{name}"]).lower()

    def _address(self, entry: str) -> Address | None:
        found = re.search(r"\b(inet|unix|local):([^\s,{}]+)", entry)
        if found is None:
            return None
        kind, place = found.groups()
        if kind != "inet":
            queue = self.settings["queue_directory"]
            return os.path.join(queue, place.lstrip("/") if self.chrooted else place)
        host, _, port = place.rpartition(":")
        return (host.strip("[]"), int(port)) if port.isdecimal() else None


def _ask(*options: str) -> dict[str, str]:
    pairs = (line.partition(" =") for line in run("postconf", *options).splitlines())
    return {name: value.strip() for name, _, value in pairs}
