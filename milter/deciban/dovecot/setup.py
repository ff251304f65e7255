"""Installs the recipe, and takes it out again. No server sees a file that has not been checked."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from deciban.client.spool import lessons_folder
from deciban.dovecot.changes import Changes, Record, read_record
from deciban.dovecot.doveconf import Doveconf, read_doveconf
from deciban.dovecot.health import check_host, settings_faults
from deciban.dovecot.programs import find_program, run, succeeds
from deciban.dovecot.recipe import LMTP_FILE, SETTINGS_FILE, SHIPPED, Recipe, own_folder, recipe_for
from deciban.errors import DecibanError
from deciban.settings import Settings

_LMTP = "lmtp:unix:private/dovecot-lmtp"
_TIMER = "deciban-learn-kept.timer"
_RECORD = "before-setup.json"


def set_up(
    settings: Settings, program: Path, junk: str | None, lmtp: bool, kept: bool
) -> Iterator[str]:
    """Yields a line for each thing done. It can be run again, as after an upgrade of Dovecot."""
    if not find_program("sievec"):
        raise DecibanError("Sieve is missing; install the package dovecot-sieve")
    check_host(program, settings.trainer_group)
    folder = _dovecot_folder()
    record = read_record(folder / "deciban" / _RECORD) or Record()
    with Changes() as changes:
        # Dovecot 2.4 cannot read the files that were written for 2.3, so those go first.
        had_lmtp = _take_out_settings(folder, changes)
        conf = read_doveconf()
        if lmtp and "lmtp" not in conf.top.words("protocols"):
            raise DecibanError("Dovecot's LMTP is off; install the package dovecot-lmtpd")
        transport = _transport() if lmtp else _LMTP
        recipe = recipe_for(conf, settings, program, junk)
        _write_scripts(conf, recipe, changes)
        settings_file = _write_settings(conf, recipe, lmtp or had_lmtp, settings, changes)
        if faults := settings_faults(read_doveconf(), settings.trainer_group):
            raise DecibanError("; ".join(faults))
        _compile(conf, recipe, changes)
        # The site's main file is not put back whole, since the site may go on to edit it.
        written = {k: v for k, v in changes.before.items() if k != str(conf.main_file)}
        record.files = written | record.files
        if transport != _LMTP:
            record.mailbox_transport = transport
        changes.write(own_folder(conf) / _RECORD, msgspec.json.encode(record), 0o600)
    yield f"Wrote {settings_file} and {own_folder(conf)}/ for Dovecot {conf.version}."
    yield f"Flagged mail goes to {recipe.junk}, unless a user's own rule files it."
    yield _reload_dovecot()
    if transport != _LMTP:
        yield _set_transport(_LMTP)
    if not (spool := lessons_folder(settings.spool_dir)).is_dir():
        yield f"There is no folder {spool}, so a move teaches only while deciban is running."
    yield _switch_timer(kept)


def undo() -> Iterator[str]:
    """Puts back what was there before the first setup. The lessons and users' folders stay."""
    folder = _dovecot_folder()
    record_file = folder / "deciban" / _RECORD
    record = read_record(record_file)
    if record is None:
        raise DecibanError(f"there is no setup to undo, since {record_file} is missing")
    with Changes() as changes:
        _take_out_settings(folder, changes)
        changes.put(record_file, None)
        for name, saved in record.files.items():
            changes.put(Path(name), saved)
        read_doveconf()
        # Before Dovecot closes the socket that Postfix delivers to.
        if record.mailbox_transport is not None and _transport() == _LMTP:
            yield _set_transport(record.mailbox_transport)
    yield f"Put the files in {folder} back as they were."
    yield _reload_dovecot()
    yield _switch_timer(False)


def _dovecot_folder() -> Path:
    """doveconf is asked last, since it says nothing while a file is broken."""
    usual = Path("/etc/dovecot/dovecot.conf")
    return (usual if usual.exists() else read_doveconf().main_file).parent


def _include_line(folder: Path) -> bytes:
    return os.fsencode(f"\n!include_try {folder}/deciban/*.conf\n")


def _take_out_settings(folder: Path, changes: Changes) -> bool:
    """Returns whether the settings for LMTP were among them."""
    had_lmtp = False
    for place in (folder / "conf.d", folder / "deciban"):
        for path in (place / SETTINGS_FILE, place / LMTP_FILE):
            if path.exists() and (path.name == SETTINGS_FILE or _is_our_lmtp_file(path)):
                had_lmtp |= path.name == LMTP_FILE
                changes.put(path, None)
    main_file = folder / "dovecot.conf"
    if main_file.exists() and _include_line(folder) in (text := main_file.read_bytes()):
        changes.edit(main_file, text.replace(_include_line(folder), b""))
    return had_lmtp


def _is_our_lmtp_file(path: Path) -> bool:
    """One that the site has changed is its own."""
    shipped = (SHIPPED / LMTP_FILE, SHIPPED / "2.4" / LMTP_FILE)
    return path.read_bytes() in [file.read_bytes() for file in shipped]


def _write_scripts(conf: Doveconf, recipe: Recipe, changes: Changes) -> None:
    for name, text in recipe.scripts.items():
        changes.write(own_folder(conf) / name, text.encode())
    changes.write(recipe.hook_path, os.fsencode(recipe.hook), 0o755)


def _write_settings(
    conf: Doveconf, recipe: Recipe, lmtp: bool, settings: Settings, changes: Changes
) -> Path:
    """Into conf.d, or after all other settings if Dovecot skips that folder or overrides it."""
    folder = conf.main_file.parent
    files = {SETTINGS_FILE: recipe.settings}
    if lmtp and not (folder / "conf.d" / LMTP_FILE).exists():
        files[LMTP_FILE] = recipe.lmtp_settings
    if (folder / "conf.d").is_dir():
        for name, text in files.items():
            changes.write(folder / "conf.d" / name, text.encode())
        written = read_doveconf()
        if not settings_faults(written, settings.trainer_group):
            return folder / "conf.d" / SETTINGS_FILE
        for name in files:
            changes.put(folder / "conf.d" / name, None)
    for name, text in files.items():
        changes.write(own_folder(conf) / name, text.encode())
    changes.edit(conf.main_file, conf.main_file.read_bytes() + _include_line(folder))
    return own_folder(conf) / SETTINGS_FILE


def _compile(conf: Doveconf, recipe: Recipe, changes: Changes) -> None:
    """Dovecot's users may not write here, so they could not keep what they compile."""
    for name in recipe.scripts:
        script = own_folder(conf) / name
        changes.put(script.with_suffix(".svbin"), None)
        run("sievec", "-c", str(conf.main_file), str(script))


def _reload_dovecot() -> str:
    if not succeeds("doveadm", "service", "status"):
        return "Dovecot is not running. The change applies when it starts."
    run("doveadm", "reload")
    return "Dovecot has reloaded its settings."


def _transport() -> str:
    return run("postconf", "-h", "mailbox_transport").strip()


def _set_transport(transport: str) -> str:
    if transport:
        run("postconf", "-e", f"mailbox_transport={transport}")
    else:
        run("postconf", "-X", "mailbox_transport")
    if succeeds("postfix", "status"):
        run("postfix", "reload")
    return f"Postfix's mailbox_transport is now {transport or 'empty'}."


def _switch_timer(on: bool) -> str:
    if not os.path.isdir("/run/systemd/system") or not succeeds("systemctl", "cat", _TIMER):
        if on:
            return "Run `deciban dovecot kept` daily from cron: there is no systemd timer for it."
    else:
        run("systemctl", "enable" if on else "disable", "--now", _TIMER)
    return f"Mail that users read and keep is {'taught each night' if on else 'not taught'}."
