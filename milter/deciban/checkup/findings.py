"""The questions that `deciban check` asks, in order."""

import grp
import os
import pwd
import shlex
from collections.abc import Iterator
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any

from deciban.addresses import DEFAULT_CONTROL, HEALTH_QUEUE_ID, Address, milter_address
from deciban.checkup import dovecot, other_milters
from deciban.checkup.accounts import cannot_connect, cannot_read
from deciban.checkup.finding import Finding
from deciban.checkup.postfix import Postfix
from deciban.checkup.sendmail import SENDMAIL_CF, Sendmail
from deciban.checkup.sockets import as_client_names, leads_to
from deciban.checkup.wiring import Wiring
from deciban.client.control import Control
from deciban.client.mta import present_message
from deciban.config_file import DEFAULT_FILE, load_settings
from deciban.dovecot.programs import find_program
from deciban.errors import ConfigError, DecibanError, DeniedError
from deciban.settings import DEFAULT_STATE_DIR, Settings

_READ_THE_LOG = "read the log (journalctl -u deciban), then run: systemctl restart deciban"
# What ProtectHome and PrivateTmp in deciban.service hide.
_HIDDEN_FROM_THE_SERVICE = ("/home/", "/root/", "/run/user/", "/tmp/", "/var/tmp/")


def findings(config: Path | None, control: str) -> Iterator[Finding]:
    """Goes on after a failure, so that one run shows all there is to fix."""
    settings = Settings()
    try:
        settings = load_settings(config)
        yield _unreadable_file(settings, config) or Finding("settings", "ok", "valid")
    except ConfigError as error:
        mend = "edit it, then run: systemctl reload deciban"
        yield Finding("settings", "failed", str(error), mend)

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
    yield from _mta(name, milter, settings, status)
    yield dovecot.finding(control if status else None, settings.trainer_group)
    if status and (settings.redis or status["replication"]):
        yield _redis(status["replication"])
    yield _training(status) if status else Finding("training", "skipped", "needs the daemon")


def _unreadable_file(settings: Settings, config: Path | None) -> Finding | None:
    """Root can read files that the daemon's user cannot, and the next start would then fail."""
    is_service = settings.state_dir == DEFAULT_STATE_DIR
    files = [settings.redis_password_file] if settings.redis_password_file else []
    if config is None and DEFAULT_FILE.exists():
        files.append(str(DEFAULT_FILE))
    try:
        owner = settings.state.stat().st_uid if settings.state.exists() else None
        user = pwd.getpwnam("deciban") if owner is None else pwd.getpwuid(owner)
        group = grp.getgrgid(user.pw_gid).gr_name
    except (KeyError, OSError):
        return None
    for file in files:
        if is_service and os.path.realpath(file).startswith(_HIDDEN_FROM_THE_SERVICE):
            detail = f"the service cannot see home or temporary folders, so not {file}"
            return Finding("settings", "failed", detail, "move it to /etc/deciban")
        if os.geteuid() == 0 and (reason := cannot_read(user, file)):
            detail = f"the daemon's user {user.pw_name} cannot read {file}: {reason}"
            quoted = shlex.quote(file)
            mend = f"run: chgrp {group} {quoted} && chmod g+r {quoted}"
            return Finding(
                "settings", "failed", detail, mend if os.path.exists(file) else "make it"
            )
    return None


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


def _mta(
    name: str, milter: Address, settings: Settings, status: dict[str, Any] | None
) -> Iterator[Finding]:
    wiring: Wiring
    try:
        if find_program("postconf"):
            wiring = Postfix(milter)
        elif os.path.exists(SENDMAIL_CF):
            wiring = Sendmail(as_client_names(milter))
        else:
            yield Finding("mta", "skipped", "this host has neither Postfix nor Sendmail")
            return
    except DecibanError as error:
        yield Finding("mta", "failed", str(error), "fix the MTA's settings, or run this with sudo")
        return
    yield _access(wiring, milter) if status else Finding("access", "skipped", "needs the daemon")
    entries = [entry for entry in wiring.milters if leads_to(entry.address, milter)]
    if len(entries) != 1:
        fault = f"uses {name} more than once" if entries else f"does not use {name}"
        yield Finding("mta", "failed", f"{wiring.mta} {fault}", wiring.how_to_place([]))
        return
    yield Finding("mta", "ok", f"{wiring.mta} uses {name}")
    loopback = ip_address("127.0.0.1")
    trusts_loopback = any(loopback in ip_network(block) for block in settings.trusted_networks)
    yield from wiring.findings(entries[0], trusts_loopback)
    prefix = status["header_prefix"] if status else settings.header_prefix
    yield from other_milters.findings(wiring, entries[0], prefix, settings.authserv_ids)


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
    if reason := cannot_connect(account, milter):
        mend = (
            f'set milter_group = "{group}", and give the socket a folder of its own; then run: '
            f"install -d -o deciban -g {group} -m 2750 {shlex.quote(os.path.dirname(milter))} "
            "&& systemctl restart deciban"
        )
        return Finding("access", "failed", f"{wiring.user} cannot open {milter}: {reason}", mend)
    return Finding("access", "ok", f"{wiring.user} may open {milter}")


def _redis(replication: dict[str, Any] | None) -> Finding:
    if replication is None:
        detail = "redis is set, but the daemon has not started since"
        return Finding("redis", "failed", detail, "run: systemctl restart deciban")
    if replication["error"] or not replication["connected"]:
        detail = f"lessons are not shared: {replication['error'] or 'not connected'}"
        mend = "see that Redis runs, and that redis and its password are right"
        return Finding("redis", "failed", detail, mend)
    return Finding("redis", "ok", "lessons are shared")


def _training(status: dict[str, Any]) -> Finding:
    lessons = status["lessons"]
    if missing := [label for label in ("spam", "ham") if not lessons[label]]:
        commands = " and ".join(f"deciban learn {label} FOLDER" for label in missing)
        detail = f"no {' and no '.join(missing)} has been taught"
        return Finding("training", "failed", detail, f"run {commands} (see docs/training.md)")
    return Finding("training", "ok", f"{lessons['spam']:,} spam and {lessons['ham']:,} ham")
