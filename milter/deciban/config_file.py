"""Reads the settings from the TOML file and the command line."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from deciban.core.policy import Thresholds
from deciban.core.users.rules import scope_name
from deciban.errors import ConfigError
from deciban.settings import Settings

DEFAULT_FILE = Path("/etc/deciban/deciban.toml")

_FIELDS = {field.name: field for field in msgspec.structs.fields(Settings)}
_PATHS = ("state_dir", "control", "spool_dir", "redis_password_file")
_KEYWORDS = ("off", "corrected", "bayes", "traffic", "training")
_THRESHOLD = 'a number of dB, or "off"'
_EXPECTED = {
    "model": '"corrected" or "bayes"',
    "prior": 'a number between 0 and 1, "training" or "traffic"',
    "quarantine_db": _THRESHOLD,
    "reject_db": _THRESHOLD,
    "header_prefix": 'letters, digits and hyphens that end in a hyphen, like "X-Deciban-"',
    "trusted_networks": 'a list like ["127.0.0.0/8", "192.0.2.0/24"]',
    "relay_networks": 'a list like ["192.0.2.25/32", "2001:db8::/48"]',
    "authserv_ids": 'a list like ["mx.example.org"]',
    "remember_correspondents": "true or false, without quotes",
    "learn_from_replies": "true or false, without quotes",
}


def load_settings(file: Path | None = None, flags: Mapping[str, object] = {}) -> Settings:
    """`flags` win over the file. Those that are None were not given."""
    if file is None and os.path.exists(DEFAULT_FILE):
        file = DEFAULT_FILE
    values = {} if file is None else _read(file)
    return settings_from(values | _checked(flags, Path.cwd()))


def settings_from(values: Mapping[str, object]) -> Settings:
    """The defaults with these values over them, whatever file the machine has."""
    settings = msgspec.structs.replace(Settings(), **_checked(values, Path.cwd()))
    settings.validate()
    return settings


def _read(file: Path) -> dict[str, object]:
    try:
        return _checked(tomllib.loads(file.read_text("utf-8-sig")), file.absolute().parent)
    except OSError as error:
        raise ConfigError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{file} is not UTF-8; save it in that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f'{file} is not valid TOML: {error}; write name = 1 or name = "text", once each'
        ) from None
    except ConfigError as error:
        raise ConfigError(f"{file}: {error}") from None


def _checked(given: Mapping[str, object], folder: Path) -> dict[str, object]:
    values: dict[str, object] = {}
    for key, value in given.items():
        name = key.lower().replace("-", "_")
        if name not in _FIELDS:
            close = difflib.get_close_matches(name, _FIELDS, n=1)
            mend = f"did you mean {close[0]}?" if close else "config/deciban.toml lists them all"
            raise ConfigError(f"unknown setting {key!r}; {mend}")
        if name in values:
            raise ConfigError(f"{name} is set twice; remove one")
        if value is not None:
            values[name] = _anchored(name, _converted(name, value), folder)
    return values


def _converted(name: str, value: object) -> object:
    if name == "thresholds":
        return _thresholds(value)
    field = _FIELDS[name]
    if isinstance(value, str):
        value = value.strip()
        if value.lower() in _KEYWORDS:
            value = value.lower()
        # A number in quotes, or on the command line, is that number.
        if name in _EXPECTED or not isinstance(field.default, str):
            with suppress(ValueError):
                value = int(value) if value.isdecimal() else float(value)
    try:
        return msgspec.convert(value, field.type)
    except msgspec.ValidationError as error:
        mend = f"write {_EXPECTED[name]}" if name in _EXPECTED else str(error).replace("`", "")
        raise ConfigError(
            f"{name} cannot be {value!r}: {mend} (the default is {field.default!r})"
        ) from None


def _thresholds(tables: object) -> dict[str, Thresholds]:
    example = 'write [thresholds."example.org"], with the quotes, and below it spam_db = 15'
    if not isinstance(tables, dict):
        raise ConfigError(f"thresholds cannot be {tables!r}: {example}")
    scopes: dict[str, Thresholds] = {}
    for written, given in tables.items():
        table = msgspec.to_builtins(given)
        try:
            if not isinstance(table, dict) or any(isinstance(v, dict) for v in table.values()):
                raise ConfigError(example)
            values = _checked(table, Path())
            if others := sorted(values.keys() - Thresholds.__struct_fields__):
                raise ConfigError(f"{others[0]} is for the whole site; move it above all tables")
            if (scope := scope_name(written)) in scopes:
                raise ConfigError("it is given twice; remove one")
            scopes[scope] = own = msgspec.convert(values, Thresholds)
            own.validate()
        except (ConfigError, ValueError) as error:
            raise ConfigError(f"thresholds for {written}: {error}") from None
    return scopes


def _anchored(name: str, value: object, folder: Path) -> object:
    """Makes a relative path start at the folder of the file that names it."""
    if not isinstance(value, str) or not value:
        return value
    if name in _PATHS:
        return os.path.abspath(folder / os.path.expanduser(value))
    if name in ("milter", "spamd") and value.lower().startswith("unix:") and value[5:]:
        return "unix:" + os.path.abspath(folder / value[5:])
    return value
