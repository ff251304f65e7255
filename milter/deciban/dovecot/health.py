"""Would Dovecot, with its present files, file spam and run the hook that teaches?"""

import grp
import os
import re
import shlex
import shutil

from deciban.dovecot.doveconf import Doveconf
from deciban.dovecot.recipe import SCRIPTS, hook_path, own_folder


def is_set_up(conf: Doveconf) -> bool:
    return f"{own_folder(conf)}/" in conf.text


def faults_of(conf: Doveconf, trainer_group: str) -> list[str]:
    return settings_faults(conf, trainer_group) + hook_faults(conf, trainer_group)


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


def hook_faults(conf: Doveconf, trainer_group: str) -> list[str]:
    hook = hook_path(conf)
    if not _anyone_may_run(str(hook)):
        return [f"Dovecot's users cannot run {hook}"]
    # Sieve refuses such a program.
    if hook.stat().st_mode & 0o002:
        return [f"anyone may write to {hook}"]
    command = re.search(r"(?m)^exec (.*)", hook.read_text(errors="replace"))
    name = shlex.split(command[1])[0] if command else "deciban"
    program = shutil.which(name, path="/usr/local/bin:/usr/bin:/bin")
    if program is None or not _anyone_may_run(program):
        return [f"{hook} calls {name}, which Dovecot's users cannot run"]
    if not trainer_group.isdecimal():
        try:
            grp.getgrnam(trainer_group)
        except KeyError:
            # Dovecot would refuse every IMAP login.
            return [f"there is no group {trainer_group}"]
    return []


def _anyone_may_run(path: str) -> bool:
    return os.path.isfile(path) and os.stat(path).st_mode & 0o005 == 0o005
