"""Whether an IMAP session can run the hook that teaches. Dovecot itself only logs a failure."""

import os
import pwd
import stat
import subprocess
from collections.abc import Iterator
from grp import getgrnam

from deciban.checkup.accounts import cannot_read, refusal
from deciban.checkup.finding import Finding
from deciban.client.control import Control
from deciban.dovecot.doveconf import Doveconf, read_doveconf
from deciban.dovecot.health import settings_faults
from deciban.dovecot.programs import find_program
from deciban.dovecot.recipe import SCRIPTS, hook_path, own_folder
from deciban.errors import DecibanError

_SET_UP = "run: deciban dovecot setup"
_MESSAGE = b"Subject: Check\n\nMay this user teach?\n"


def finding(control: str | None, trainer_group: str) -> Finding:
    """`control` is None while the daemon is down."""
    if find_program("doveconf") is None:
        return Finding("dovecot", "skipped", "this host has no Dovecot")
    if os.geteuid() != 0:
        return Finding("dovecot", "skipped", "run this with sudo to try Dovecot's hook")
    try:
        conf = read_doveconf()
    except DecibanError as error:
        if "dovecot.conf) failed: No such file" in str(error):
            return Finding("dovecot", "skipped", "Dovecot is not set up on this host")
        return Finding("dovecot", "failed", str(error), f"fix Dovecot's settings, or {_SET_UP}")
    if f"{own_folder(conf)}/" not in conf.text:
        return Finding("dovecot", "hint", "moving mail into Junk teaches nothing yet", _SET_UP)
    if faults := [*settings_faults(conf, trainer_group), *_trials(conf, control, trainer_group)]:
        return Finding("dovecot", "failed", "; ".join(faults), _SET_UP)
    return Finding("dovecot", "ok", f"mail users can run {hook_path(conf)}")


def _trials(conf: Doveconf, control: str | None, trainer_group: str) -> Iterator[str]:
    """What fails for the user nobody who, like a mail user, has only the group Dovecot gives."""
    user = pwd.getpwnam("nobody")
    try:
        groups = [int(trainer_group if trainer_group.isdecimal() else getgrnam(trainer_group)[2])]
    except KeyError:
        yield f"there is no group {trainer_group}, so Dovecot refuses every login"
        return
    for name in SCRIPTS:
        if reason := cannot_read(user, str(own_folder(conf) / name), groups):
            yield f"mail users cannot read {name}: {reason}"
    hook = str(hook_path(conf))
    if reason := refusal(user, lambda: _run(hook), groups):
        yield f"mail users cannot run {hook}: {reason}"
    elif os.stat(hook).st_mode & stat.S_IWOTH:
        yield f"Sieve refuses to run {hook}, since anyone may write to it"
    if control is not None and (reason := refusal(user, lambda: _score(control), groups)):
        yield f"mail users may not teach: {reason}"


def _run(hook: str) -> None:
    """--help in place of the label reaches the command, and teaches nothing."""
    done = subprocess.run(
        [hook, "--help", "nobody"],
        input="",
        capture_output=True,
        text=True,
        errors="replace",
        env={},
        cwd="/",
        timeout=30,
    )
    if done.returncode:
        raise DecibanError(done.stderr.strip() or f"it exits with {done.returncode}")


def _score(control: str) -> None:
    """Scoring needs the same rights as teaching."""
    with Control(control) as daemon:
        daemon.ask(b"SCORE %d\n" % len(_MESSAGE), _MESSAGE)
