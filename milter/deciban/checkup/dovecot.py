"""Whether an IMAP session can run the hook that teaches. Dovecot itself only logs a failure."""

import grp
import os
import pwd
import re
import subprocess
from functools import partial

from deciban.checkup.accounts import refusal
from deciban.checkup.finding import Finding
from deciban.checkup.wiring import ask_settings, find_program
from deciban.client.control import Control
from deciban.errors import DecibanError

_SET_UP = "run: deciban dovecot setup"
_MESSAGE = b"Subject: Check\n\nMay this user teach?\n"


def finding(control: str | None, trainer_group: str) -> Finding:
    """`control` is None while the daemon is down."""
    doveconf = find_program("doveconf")
    if doveconf is None:
        return Finding("dovecot", "skipped", "this host has no Dovecot")
    if os.geteuid() != 0:
        return Finding("dovecot", "skipped", "run this with sudo to try Dovecot's hook")
    try:
        settings = ask_settings(doveconf, "-n")
    except DecibanError as error:
        if "dovecot.conf) failed: No such file" in str(error):
            return Finding("dovecot", "skipped", "Dovecot is not set up on this host")
        return Finding("dovecot", "failed", str(error), f"fix Dovecot's settings, or {_SET_UP}")
    scripts = {value for _, value in settings if re.fullmatch(r"/\S*/deciban/\S*\.sieve", value)}
    if not scripts:
        return Finding("dovecot", "hint", "moving mail into Junk teaches nothing yet", _SET_UP)

    groups = _access_groups(settings)
    folders = [value for name, value in settings if name == "sieve_pipe_bin_dir"]
    hook = os.path.join(folders[-1] if folders else "", "learn")
    words = set(re.findall(r"\w+", " ".join(map(" ".join, settings))))
    missing = {"imap_sieve", "sieve_imapsieve", "sieve_extprograms", "sieve_pipe_bin_dir"} - words
    if missing:
        detail = f"Dovecot cannot run the hook without {', '.join(sorted(missing))}"
        return Finding("dovecot", "failed", detail, _SET_UP)

    # Like a mail user, nobody has no rights but those that Dovecot gives the session.
    user = pwd.getpwnam("nobody")
    trials = {f"read {script}": partial(_read, script) for script in sorted(scripts)}
    trials[f"run {hook}"] = partial(_run, hook)
    for task, trial in trials.items():
        if reason := refusal(user, trial, groups):
            return Finding("dovecot", "failed", f"mail users cannot {task}: {reason}", _SET_UP)
    if control is not None and (reason := refusal(user, lambda: _score(control), groups)):
        mend = f"add {trainer_group} to Dovecot's mail_access_groups, or {_SET_UP}"
        return Finding("dovecot", "failed", f"mail users may not teach: {reason}", mend)
    return Finding("dovecot", "ok", f"mail users can run {hook}")


def _access_groups(settings: list[tuple[str, str]]) -> list[int]:
    """Dovecot 2.3 prints a list on one line. 2.4 may print a block of `name = yes` lines."""
    names, in_block = [], False
    for name, value in settings:
        if name == "mail_access_groups":
            names += re.split(r'[\s,"]+', value)
        elif in_block and value == "yes":
            names.append(name)
        in_block = name == "mail_access_groups {" or (in_block and name != "}")
    return [
        group.gr_gid for group in grp.getgrall() if {group.gr_name, str(group.gr_gid)} & set(names)
    ]


def _read(script: str) -> None:
    open(script, "rb").close()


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
