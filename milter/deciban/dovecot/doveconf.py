"""Dovecot's settings, as `doveconf -n` reports them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from deciban.dovecot.programs import run
from deciban.errors import DecibanError


@dataclass
class Section:
    kind: str = ""
    name: str = ""
    values: dict[str, str] = field(default_factory=dict)
    sections: "list[Section]" = field(default_factory=list)

    def all(self, kind: str) -> "list[Section]":
        return [section for section in self.sections if section.kind == kind]

    def find(self, kind: str, name: str = "") -> "Section":
        """An empty section if there is none."""
        return next((section for section in self.all(kind) if section.name == name), Section())

    def words(self, key: str) -> list[str]:
        """A list, which 2.3 writes on one line and 2.4 as a section of `word = yes`."""
        switched_on = [word for word, on in self.find(key).values.items() if on == "yes"]
        return self.values.get(key, "").replace(",", " ").split() + switched_on


@dataclass
class Doveconf:
    version: str
    """2.3 or 2.4."""
    main_file: Path
    text: str
    top: Section

    @property
    def sieve(self) -> Section:
        """Where Sieve's settings are."""
        return self.top.find("plugin") if self.version == "2.3" else self.top


def read_doveconf() -> Doveconf:
    """Raises doveconf's complaint if Dovecot would not start with its present files."""
    text = run("doveconf", "-n")
    title = re.search(r"(?m)^# (\d+\.\d+)\S*(?: \(\w*\))?: (/.*)", text)
    if title is None or title[1] not in ("2.3", "2.4"):
        raise DecibanError(f"this needs Dovecot 2.3 or 2.4, but doveconf says {text[:60]!r}")
    return Doveconf(title[1], Path(title[2]), text, parse(text))


def parse(text: str) -> Section:
    open_sections = [Section()]
    for line in map(str.strip, text.splitlines()):
        if setting := re.fullmatch(r"([^#\s]+) = ?(.*)", line):
            open_sections[-1].values[setting[1]] = _unquoted(setting[2])
        elif opening := re.fullmatch(r"([^#\s]+) ?(.*?) ?\{", line):
            section = Section(opening[1], _unquoted(opening[2]))
            open_sections[-1].sections.append(section)
            open_sections.append(section)
        elif line == "}" and len(open_sections) > 1:
            open_sections.pop()
    return open_sections[0]


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(r'".*"', text) else text
