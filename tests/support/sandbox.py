"""A throw-away view of this machine, in which servers find their own paths and users.

Unpacked packages lie over /usr and /etc. What is written there, or to /opt, /run, the checkout or
the servers' folders in /var, stays in memory, and every process ends with the sandbox.
"""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.packages import unpack

ROOT = Path(__file__).resolve().parents[2]
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# A second address of the private loopback device, from which a client counts as a stranger.
OUTSIDE = "192.0.2.1"

UNSHARE = ["unshare", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"]
_MOUNTS = r"""
set -eu
packages=$1 checkout=$2
shift 2
mount -t proc sandbox /proc
resolver=$(cat /etc/resolv.conf 2>/dev/null || true)
mount -t tmpfs -o mode=755 sandbox /run
layer() {
    upper=$(mktemp -d /run/layer.XXXXXX)
    mkdir -m 755 "$upper/files" "$upper/work"
    mount -t overlay -o "lowerdir=$2,upperdir=$upper/files,workdir=$upper/work" sandbox "$1"
}
mkdir /run/checkout
mount --bind "$checkout" /run/checkout
mkdir -p /run/packages/usr /run/packages/etc
for folder in usr etc; do
    [ ! -d "$packages/$folder" ] || mount --bind "$packages/$folder" /run/packages/$folder
    layer /$folder "/run/packages/$folder:/$folder"
done
for folder in /opt /var/lib "$@"; do layer "$folder" "$folder"; done
for folder in /var/log /var/mail /var/spool; do mount -t tmpfs -o mode=755 sandbox $folder; done
mkdir -p "$checkout"
layer "$checkout" /run/checkout
rm -f /etc/resolv.conf
echo "$resolver" >/etc/resolv.conf
echo ready
# The shell reaps orphans while it waits here for the test to close the pipe.
cat >/dev/null
"""


def wait_for(condition, what, seconds=60):
    """The first true result of condition(). `what` may be a function, to quote a log."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what() if callable(what) else what}")
        time.sleep(0.02)
    return result


def need_namespaces():
    if os.geteuid() != 0:
        pytest.skip("real mail servers need root: run scripts/test as root, or with sudo at hand")
    trial = subprocess.run([*UNSHARE, "--net", "true"], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"real mail servers need a machine that allows unshare: {trial.stderr.strip()}")


class Sandbox:
    """With `private_network` it has a loopback device of its own, and no way out."""

    def __init__(self, *packages, private_network=True):
        need_namespaces()
        files = unpack(*packages).root if packages else "/nonexistent"
        unshare = UNSHARE + ["--net"] * private_network
        self._hold([*unshare, "sh", "-c", _MOUNTS, "sandbox", files, ROOT, *_closed_folders()])
        if private_network:
            self._raise_network()

    def _hold(self, command):
        """Starts the first process of the sandbox, which says when the mounts are ready."""
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if self._holder.stdout.readline() != b"ready\n":
            raise RuntimeError("could not mount the sandbox; see the error output")
        holder = self._holder.pid
        self.pid = int(Path(f"/proc/{holder}/task/{holder}/children").read_text())
        self._started = []

    def _raise_network(self):
        with self.network():
            _raise_loopback()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.communicate()
        for process in self._started:
            process.wait()

    def command(self, *arguments, user=None, environment=None, online=False):
        """The command line that runs a program inside, with a service's bare environment.

        One that is `online` keeps the machine's network and environment, to fetch packages.
        """
        variables = {"PATH": PATH, "LANG": "C.UTF-8"} | (environment or {})
        line = ["nsenter", f"--target={self.pid}", "--mount", "--uts", "--ipc", "--pid"]
        line += ["env"] if online else ["--net", "env", "-i"]
        line += [f"{name}={value}" for name, value in variables.items()]
        if user:
            group = self.run("id", "-g", user).stdout.decode().strip()
            line += ["setpriv", f"--reuid={user}", f"--regid={group}", "--init-groups"]
        return [*line, *arguments]

    def run(self, *arguments, input=b"", check=True, timeout=120, **options):
        done = subprocess.run(
            self.command(*arguments, **options), input=input, capture_output=True, timeout=timeout
        )
        if check and done.returncode:
            output = (done.stdout + done.stderr).decode(errors="replace")
            raise RuntimeError(f"{arguments} exited with {done.returncode}:\n{output}")
        return done

    def shell(self, script, **options):
        """Runs shell commands in the checkout, and gives their output as text."""
        script = f'cd "$0"\n{script}'
        return self.run("sh", "-ec", script, ROOT, **options).stdout.decode(errors="replace")

    def start(self, *arguments, log, **options):
        """Starts a server, whose output goes to a file inside the sandbox."""
        with self.path(log).open("ab") as output:
            process = subprocess.Popen(
                self.command(*arguments, **options),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._started.append(process)
        return process

    def path(self, inside):
        """Where this process can read a file of the sandbox."""
        return Path(f"/proc/{self.pid}/root{inside}")

    def read(self, inside):
        path = self.path(inside)
        return path.read_text(errors="replace") if path.exists() else ""

    def write(self, inside, content):
        # From inside, so that a symbolic link cannot lead to one of the machine's own files.
        data = content.encode() if isinstance(content, str) else content
        self.run("sh", "-ec", 'mkdir -p "${0%/*}"; cat >"$0"', inside, input=data)

    def empty(self, *folders):
        """Hides whatever the machine itself keeps in these folders."""
        script = 'for f; do mkdir -p "$f"; mount -t tmpfs -o mode=755 sandbox "$f"; done'
        self.run("sh", "-ec", script, "sh", *folders)

    def provide_deciban(self):
        """Makes the checkout's command /usr/bin/deciban."""
        self.run("ln", "-sf", Path(sys.executable).with_name("deciban"), "/usr/bin/deciban")

    def add_user(self, name, *options):
        if self.run("id", name, check=False).returncode:
            self.run("useradd", "--system", "--no-log-init", *options, name)

    @contextlib.contextmanager
    def network(self):
        """Sockets and processes that this thread makes meanwhile are on the sandbox's network."""
        with open("/proc/thread-self/ns/net") as own, open(f"/proc/{self.pid}/ns/net") as inner:
            _join(inner)
            try:
                yield
            finally:
                _join(own)

    def listens(self, port):
        with self.network(), socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0


def _closed_folders():
    """Folders above the checkout and its Python that other users may not enter, such as /root."""
    needed = [ROOT, Path(sys.executable).resolve()]
    above = {folder for path in needed for folder in path.parents}
    return sorted(folder for folder in above if not folder.stat().st_mode & 1)


def _join(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
        raise OSError(ctypes.get_errno(), "setns failed")


def _raise_loopback():
    set_flags, set_address, up = 0x8914, 0x8916, 1
    address = socket.inet_aton(OUTSIDE)
    with socket.socket() as device:
        fcntl.ioctl(device, set_flags, struct.pack("16sH22x", b"lo", up))
        fcntl.ioctl(
            device, set_address, struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, address)
        )
