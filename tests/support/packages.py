"""Debian packages, unpacked into a cache folder. Nothing is installed, and no service starts.

    redis = unpack("redis-server", "redis-sentinel")
    subprocess.run([redis.program("redis-server"), "--version"], env=redis.environment())

That suits redis-server, redis-sentinel, rspamd, bogofilter-bdb, prometheus and systemd. Servers
with paths and users compiled in (postfix, sendmail-bin, dovecot) run in a `sandbox.Sandbox`.
"""

import contextlib
import fcntl
import os
import platform
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

# Outside the checkout, which the users that servers switch to may be unable to enter.
CACHE = Path(os.environ.get("DECIBAN_PACKAGES", f"/var/tmp/deciban-packages-{os.getuid()}"))
# What is borrowed from the machine, with its dependencies.
_BASE = ("?essential", "apt", "ca-certificates", "perl", "python3")


@dataclass(frozen=True)
class Unpacked:
    """Packages, and their dependencies beyond the base system, under one folder."""

    root: Path

    def program(self, name):
        found = shutil.which(name, path=f"{self.root}/usr/bin:{self.root}/usr/sbin")
        if found is None:
            raise FileNotFoundError(f"no program {name} under {self.root}")
        return found

    def environment(self):
        """This process's environment, with the unpacked programs and libraries first."""
        lib = self.root / "usr/lib"
        folders = [*lib.glob("*-linux-gnu*"), lib]
        # Some programs keep private libraries one level down, and find them by absolute path.
        private = [
            child
            for folder in folders
            for child in sorted(folder.iterdir())
            if child not in folders and any(child.glob("lib*.so*"))
        ]
        return os.environ | {
            "PATH": f"{self.root}/usr/bin:{self.root}/usr/sbin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": ":".join(map(str, folders + private)),
        }


def unpack(*names):
    """Fetches and unpacks the packages once. Skips the test on a system without apt."""
    if not shutil.which("apt-get"):
        pytest.skip(f"needs apt-get to fetch {', '.join(names)}: run the tests on Debian")
    system = platform.freedesktop_os_release()
    name = "+".join([f"unpacked-{system.get('VERSION_CODENAME', system['ID'])}", *sorted(names)])
    return Unpacked(cached(name, lambda tree: _fetch(names, tree)))


def cached(name, make):
    """A folder in the cache, which make(folder) creates the first time. It appears whole."""
    _make_cache()
    folder = CACHE / name
    if not folder.exists():
        with _locked(name), tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            if not folder.exists():
                make(Path(scratch, "tree"))
                Path(scratch, "tree").rename(folder)
    return folder


@contextlib.contextmanager
def _locked(name):
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _make_cache():
    CACHE.mkdir(mode=0o755, parents=True, exist_ok=True)
    if CACHE.lstat().st_uid != os.getuid():
        raise PermissionError(f"{CACHE} is another user's: set DECIBAN_PACKAGES to a new folder")
    CACHE.chmod(0o755)


def _fetch(names, tree):
    scratch = tree.parent
    with _locked("lists"):
        # Private lists: the machine's may be empty or stale, and only root can update those.
        (CACHE / "lists/partial").mkdir(parents=True, exist_ok=True)
        # One unreachable third-party source is no reason to stop. A missing package fails below.
        _apt("update", cwd=scratch, check=False)
        # Every dependency, also those that the machine has: packages link into each other.
        bare = "-oDir::State::status=/dev/null"
        beyond_base = _plan(bare, *_BASE, *names) - _plan(bare, *_BASE)
        _apt("download", *{*names, *beyond_base, *_plan(*names)}, cwd=scratch)

    for merged in ("bin", "sbin", "lib"):
        (tree / "usr" / merged).mkdir(parents=True)
        (tree / merged).symlink_to(f"usr/{merged}")
    for archive in scratch.glob("*.deb"):
        files = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", archive])
        extract = ["tar", "-x", "--keep-directory-symlink", "--no-same-owner", "-C", tree]
        subprocess.run(extract, input=files, check=True)
    subprocess.run(["chmod", "-R", "a+rX,ug-s", tree], check=True)


def _plan(*arguments):
    """The packages that apt would install."""
    plan = _apt("install", "--simulate", "--no-install-recommends", *arguments, cwd=CACHE)
    return set(re.findall(r"^Inst (\S+)", plan.stdout, re.MULTILINE))


def _apt(*arguments, cwd, check=True):
    options = {
        "Dir::State::Lists": CACHE / "lists",
        "Dir::Cache": CACHE / "lists/partial",
        "Debug::NoLocking": "true",
        "APT::Sandbox::User": "root",
        "Acquire::Languages": "none",
        "Acquire::Retries": 3,
    }
    command = ["apt-get", "-q", *(f"-o{name}={value}" for name, value in options.items())]
    done = subprocess.run([*command, *arguments], cwd=cwd, capture_output=True, text=True)
    if check and done.returncode:
        raise RuntimeError(f"apt-get {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
    return done
