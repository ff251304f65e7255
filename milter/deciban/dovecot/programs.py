"""Runs the programs of Dovecot, Postfix and systemd."""

import os
import shutil
import subprocess

from deciban.errors import DecibanError


def find_program(name: str) -> str | None:
    return shutil.which(name, path=f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/bin")


def command_line(name: str, *arguments: str) -> list[str]:
    program = find_program(name)
    if program is None:
        raise DecibanError(f"there is no program {name}; run this on the mail server")
    return [program, *arguments]


def run(name: str, *arguments: str) -> str:
    """Returns the output. A failure is raised with the program's own words."""
    done = subprocess.run(
        command_line(name, *arguments), stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        raise DecibanError(failure(name, done.returncode, done.stderr))
    return os.fsdecode(done.stdout)


def succeeds(name: str, *arguments: str) -> bool:
    try:
        run(name, *arguments)
    except DecibanError:
        return False
    return True


def failure(name: str, exit_code: int, error_output: bytes) -> str:
    words = " ".join(error_output.decode(errors="replace").split())
    return f"{name} failed: {words[-1000:] or f'exit code {exit_code}'}"
