"""The questions that `deciban check` asks, each with its answer and its mend."""

import grp
import os
import pwd
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from deciban.addresses import DEFAULT_CONTROL, HEALTH_QUEUE_ID, Address, milter_address
from deciban.checkup.sockets import leads_to, refusal
from deciban.checkup.wiring import Wiring, local_wiring
from deciban.client.control import Control
from deciban.client.mta import present_message
from deciban.config_file import load_settings
from deciban.errors import ConfigError, DecibanError, DeniedError
from deciban.settings import Settings

_READ_THE_LOG = "read the log (journalctl -u deciban), then run: systemctl restart deciban"


class Finding(NamedTuple):
    check: str
    result: Literal["ok", "failed", "skipped"]
    detail: str
    mend: str = ""


def findings(config: Path | None, control: str) -> Iterator[Finding]:
    """Goes on after a failure, so that one run shows all there is to mend."""
    settings = Settings()
    try:
        settings = load_settings(config)
        yield Finding("settings", "ok", "valid")
    except ConfigError as error:
        yield Finding("settings", "failed", str(error), "edit it, then: systemctl reload deciban")

    status: dict[str, Any] | None = None
    control = settings.control_path if control == DEFAULT_CONTROL else control
    try:
        with Control(control) as daemon:
            status = daemon.ask(b"STATUS\n")
        yield Finding("daemon", "ok", f"answers on {control}")
    except DecibanError as error:
        mend = "run this with sudo" if isinstance(error, DeniedError) else _READ_THE_LOG
        yield Finding("daemon", "failed", str(error), mend)

    # The running daemon knows best: an option may override the file.
    name = status["milter"] if status else settings.milter
    milter = milter_address(name)
    yield _scoring(name, milter) if status else Finding("milter", "skipped", "needs the daemon")
    yield from _mta(name, milter, running=status is not None)
    yield _training(status) if status else Finding("training", "skipped", "needs the daemon")


def _scoring(name: str, milter: Address) -> Finding:
    if isinstance(milter, str) and os.geteuid() != 0 and not os.access(milter, os.W_OK):
        return Finding("milter", "skipped", f"run this with sudo to try {name}")
    try:
        answer = present_message(milter, b"Subject: Check\n\nIs mail scored?\n", HEALTH_QUEUE_ID)
    except DecibanError as error:
        return Finding("milter", "failed", str(error), _READ_THE_LOG)
    if not answer.added:
        mend = "see that trusted_networks does not cover every address; else read the log"
        return Finding("milter", "failed", "mail from outside comes back without a score", mend)
    return Finding("milter", "ok", f"scores mail on {name}")


def _mta(name: str, milter: Address, running: bool) -> Iterator[Finding]:
    try:
        wiring = local_wiring(milter)
    except DecibanError as error:
        yield Finding("mta", "failed", str(error), "mend the MTA's settings, or run this with sudo")
        return
    if wiring is None:
        yield Finding("mta", "skipped", "this host has neither Postfix nor Sendmail")
        return
    yield _access(wiring, milter) if running else Finding("access", "skipped", "needs the daemon")
    if any(leads_to(named, milter) for named in wiring.milters):
        yield Finding("mta", "ok", f"{wiring.mta} uses {name}")
    else:
        yield Finding("mta", "failed", f"{wiring.mta} does not use {name}", wiring.mend)


def _access(wiring: Wiring, milter: Address) -> Finding:
    if not isinstance(milter, str):
        return Finding("access", "ok", "every user may open a TCP port")
    if os.geteuid() != 0:
        return Finding("access", "skipped", f"run this with sudo to try it as {wiring.user}")
    try:
        account = pwd.getpwnam(wiring.user)
        group = grp.getgrgid(account.pw_gid).gr_name
    except KeyError:
        return Finding("access", "skipped", f"{wiring.user} is not a user with a named group")
    if reason := refusal(account, milter):
        mend = (
            f"run: install -d -o deciban -g {group} -m 2750 {os.path.dirname(milter)} "
            f'(use a folder that holds this socket alone); set milter_group = "{group}"; restart'
        )
        return Finding("access", "failed", f"{wiring.user} cannot open {milter}: {reason}", mend)
    return Finding("access", "ok", f"{wiring.user} may open {milter}")


def _training(status: dict[str, Any]) -> Finding:
    lessons = status["lessons"]
    if missing := [label for label in ("spam", "ham") if not lessons[label]]:
        commands = " and ".join(f"deciban learn {label} FOLDER" for label in missing)
        detail = f"no {' and no '.join(missing)} has been taught"
        return Finding("training", "failed", detail, f"run {commands} (see docs/training.md)")
    return Finding("training", "ok", f"{lessons['spam']:,} spam and {lessons['ham']:,} ham")
