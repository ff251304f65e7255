"""Fits the files of `files/` to a site, so that they add to its settings and replace none."""

import re
import shlex
from itertools import count
from pathlib import Path
from typing import NamedTuple

from deciban.dovecot.doveconf import Doveconf, Section, parse
from deciban.errors import UsageError
from deciban.settings import Settings

SHIPPED = Path(__file__).with_name("files")
SETTINGS_FILE, LMTP_FILE = "95-deciban.conf", "94-postfix.conf"
SCRIPTS = ("file-spam.sieve", "into-junk.sieve", "out-of-junk.sieve", "into-not-spam.sieve")


class Recipe(NamedTuple):
    settings: str
    lmtp_settings: str
    scripts: dict[str, str]
    hook_path: Path
    hook: str
    junk: str
    """The spam folder's full name, as in INBOX.Junk."""


def own_folder(conf: Doveconf) -> Path:
    return conf.main_file.with_name("deciban")


def hook_path(conf: Doveconf) -> Path:
    """Sieve runs programs from one folder only, so the site's own is used if it has one."""
    own = own_folder(conf) / "bin"
    folder = Path(conf.sieve.values.get("sieve_pipe_bin_dir") or own)
    return folder / ("learn" if folder == own else "deciban-learn")


def junk_folder(conf: Doveconf) -> str:
    """The full name of the folder that is marked \\Junk. Of several, one that Dovecot creates."""
    namespace = _inbox_namespace(conf)
    marked = [
        mailbox
        for mailbox in namespace.all("mailbox") + conf.top.all("mailbox")
        if "\\junk" in " ".join(mailbox.words("special_use")).lower()
    ]
    marked.sort(key=lambda box: (box.values.get("auto", "no") == "no", box.name != "Junk"))
    return namespace.values.get("prefix", "") + (marked[0].name if marked else "Junk")


def recipe_for(conf: Doveconf, settings: Settings, program: Path, junk: str | None) -> Recipe:
    """`conf` is without deciban's files, and `program` is the `deciban` command."""
    namespace = _inbox_namespace(conf)
    prefix = namespace.values.get("prefix", "")
    short_junk = (junk or junk_folder(conf)).removeprefix(prefix)
    if not re.fullmatch(r'[^"\\$%*?]+', short_junk) or not short_junk.isprintable():
        raise UsageError(f"{short_junk!r} cannot be the spam folder; name another with --junk")
    junk, hook = prefix + short_junk, hook_path(conf)

    shipped = SHIPPED if conf.version == "2.3" else SHIPPED / conf.version
    text = (shipped / SETTINGS_FILE).read_text()
    text = text.replace("/etc/dovecot/deciban/bin", "\0")
    text = text.replace("/etc/dovecot/deciban", str(own_folder(conf)))
    text = text.replace("\0", str(hook.parent)).replace("deciban-train", settings.trainer_group)
    # A mailbox section names a folder within its namespace. A rule gives the folder's full name.
    text = text.replace('mailbox "Junk"', f'mailbox "{short_junk}"')
    text = re.sub(r'(=|_from) "Junk"', lambda found: f'{found[1]} "{junk}"', text)
    text = text.replace('= "Not spam"', f'= "{prefix}Not spam"')
    if namespace.name:
        text = text.replace("namespace inbox", f'namespace "{namespace.name}"')
    elif namespace.kind:
        # A namespace without a name cannot be added to, and a second Inbox would stop all logins.
        text = re.sub(r"(?ms)^namespace inbox \{.*?^\}\n\n", "", text)
    if conf.version == "2.3":
        text = _beside_other_rules(text, conf.sieve)

    scripts = {
        name: (SHIPPED / "deciban" / name)
        .read_text()
        .replace('"X-Spam-Flag"', f'"{settings.header_prefix}Flag"')
        .replace('"learn"', f'"{hook.name}"')
        .replace('"Junk"', f'"{junk}"')
        .replace('"Not spam"', f'"{prefix}Not spam"')
        for name in SCRIPTS
    }
    options = [f"--control={settings.control_path}", f"--spool={settings.spool_dir}"]
    hook_text = (
        (SHIPPED / "deciban/bin/learn")
        .read_text()
        .replace("--spool=/var/spool/deciban", shlex.join(options))
        .replace("exec deciban", f"exec {shlex.quote(str(program))}")
    )
    return Recipe(text, (shipped / LMTP_FILE).read_text(), scripts, hook, hook_text, junk)


def _inbox_namespace(conf: Doveconf) -> Section:
    namespaces = conf.top.all("namespace")
    return next((n for n in namespaces if n.values.get("inbox") == "yes"), Section())


def _beside_other_rules(text: str, plugin: Section) -> str:
    """Dovecot 2.3 numbers its rules, stops at the first gap, and keeps one value for each list."""
    rules = next(n for n in count() if f"imapsieve_mailbox{n + 1}_name" not in plugin.values)
    taken = {_folders_of_rule(plugin, number + 1) for number in range(rules)}
    own = parse(text).find("plugin")
    for number in (1, 2, 3):
        name, source = _folders_of_rule(own, number)
        if (name, source) in taken:
            # It skips a second rule for the same folders, unless that has a wildcard. The script
            # checks the exact name.
            key = f"imapsieve_mailbox{number}_name"
            line = re.findall(f"{key} = .*", text)[0]
            text = text.replace(line, f'{key} = "{name}*"')
    text = re.sub(r"(?<=imapsieve_mailbox)\d", lambda found: str(int(found[0]) + rules), text)
    after = (f"sieve_after{n if n > 1 else ''}" for n in count(1))
    text = text.replace("sieve_after", next(key for key in after if not plugin.values.get(key)))
    for key in ("sieve_plugins", "sieve_global_extensions"):
        ours = re.findall(rf"{key} = (.*)", text)[0]
        theirs = plugin.words(key)
        # A list of bare names replaces the default list, and may not mix with +names.
        bare = theirs and not theirs[0].startswith(("+", "-"))
        merged = dict.fromkeys(theirs + (ours.replace("+", "") if bare else ours).split())
        text = text.replace(f"{key} = {ours}", f"{key} = {' '.join(merged)}")
    return text


def _folders_of_rule(plugin: Section, number: int) -> tuple[str, str]:
    name, source = (plugin.values.get(f"imapsieve_mailbox{number}_{k}") for k in ("name", "from"))
    return name or "", source or ""
