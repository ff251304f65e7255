"""What an MTA's settings say about its milters, whichever MTA it is."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from deciban.addresses import Address
from deciban.checkup.finding import Finding
from deciban.errors import DecibanError


class Milter(NamedTuple):
    name: str
    """As the MTA's settings write it."""
    address: Address | None
    """A path is as seen from outside any chroot. None if the name cannot be understood."""


class Wiring(Protocol):
    mta: str
    user: str
    hostname: str
    milters: list[Milter]
    """Those that mail from outside passes through, in order."""

    def how_to_place(self, after: list[Milter]) -> str:
        """How to make deciban run after these milters, and before all others."""

    def findings(self, own: Milter, trusts_loopback: bool) -> Iterator[Finding]:
        """What else there is to say, once deciban is among the milters."""


def find_program(name: str) -> str | None:
    """Also in the folders that only root has in its PATH."""
    folders = [*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders))


def ask_settings(program: str, *options: str) -> list[tuple[str, str]]:
    """The lines `name = value` that postconf or doveconf prints."""
    done = subprocess.run([program, *options], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise DecibanError(f"{os.path.basename(program)} failed: {done.stderr.strip()}")
    pairs = (line.partition(" =") for line in done.stdout.splitlines())
    return [(name.strip(), value.strip()) for name, _, value in pairs]
