"""Checks what `doveconf` cannot: that deciban's settings are in force, and can work."""

import grp
from pathlib import Path

from deciban.dovecot.doveconf import Doveconf
from deciban.dovecot.recipe import SCRIPTS, own_folder
from deciban.errors import DecibanError


def check_host(program: Path, trainer_group: str) -> None:
    if not program.is_file() or program.stat().st_mode & 0o005 != 0o005:
        raise DecibanError(f"Dovecot's users cannot run {program}; use the installed command")
    if not trainer_group.isdecimal():
        try:
            grp.getgrnam(trainer_group)
        except KeyError:
            # Dovecot would refuse every IMAP login.
            raise DecibanError(f"there is no group {trainer_group}; add it with groupadd") from None


def settings_faults(conf: Doveconf, trainer_group: str) -> list[str]:
    """What is missing from the settings in force, as when a later file overrides deciban's."""
    imap, lmtp = (conf.top.find("protocol", name) for name in ("imap", "lmtp"))
    wanted = [
        ([conf.top, imap], "mail_plugins", "imap_sieve"),
        ([conf.top, lmtp], "mail_plugins", "sieve"),
        ([conf.top, imap], "mail_access_groups", trainer_group),
        ([conf.sieve], "sieve_plugins", "sieve_imapsieve"),
        ([conf.sieve], "sieve_plugins", "sieve_extprograms"),
    ]
    faults = [
        f"{key} lacks {word}"
        for sections, key, word in wanted
        if not any(word in section.words(key) for section in sections)
    ]
    if "vnd.dovecot.pipe" not in conf.text:
        faults.append("sieve_global_extensions lacks vnd.dovecot.pipe")
    for name in SCRIPTS:
        if str(own_folder(conf) / name) not in conf.text:
            faults.append(f"no setting names {name}")
    return faults
