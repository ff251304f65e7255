"""A whole Debian release in a sandbox, made with debootstrap and with packages really installed.

    with Debian("trixie", "postfix", "dovecot-imapd") as host:
        Service(host).start()       # deciban from the checkout, on the tests' own Python
    with Debian("bookworm", "postfix", booted=True) as host:
        host.shell("systemctl is-active postfix")

Each release and each set of packages is made once, in the cache. A sandbox lays memory over them
and has a network of its own, so nothing that a test does lasts or gets out.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import deciban
from support.packages import cached, unpack
from support.sandbox import ROOT, UNSHARE, Sandbox, need_namespaces, wait_for

# sudo and systemd as on any server, and the libraries that the tests' own Python needs.
_ALWAYS = ("sudo", "systemd", "libexpat1", "libffi8", "libmilter1.0.1", "libsqlite3-0")
_MOUNTS = r"""
set -eu
lower=$1 upper=$2 scratch=$3
shift 3
mount -t tmpfs -o mode=755 sandbox "$scratch"
[ -n "$upper" ] || upper=$scratch/upper
root=$scratch/root
mkdir -p "$root" "$upper" "$upper.work"
mount -t overlay -o "lowerdir=$lower,upperdir=$upper,workdir=$upper.work" sandbox "$root"
mount -t proc sandbox "$root/proc"
mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
mount -t sysfs -o ro sandbox "$root/sys"
mount -t tmpfs -o mode=755 sandbox "$root/run"
mount -t tmpfs -o mode=755 sandbox "$root/dev"
for device in null zero full random urandom tty; do cp -a /dev/$device "$root/dev"; done
mkdir -m 1777 "$root/dev/shm" "$root/dev/pts"
mount -t devpts -o newinstance,ptmxmode=666 sandbox "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"
ln -s /proc/self/fd "$root/dev/fd"
ln -s fd/0 "$root/dev/stdin"; ln -s fd/1 "$root/dev/stdout"; ln -s fd/2 "$root/dev/stderr"
cat /etc/resolv.conf >"$root/etc/resolv.conf"
printf '127.0.0.1 localhost\n127.0.1.1 mail.example.org mail\n' >"$root/etc/hosts"
echo mail >"$root/etc/hostname"
hostname mail
# Pairs of a folder of the machine, and the place where a throw-away copy of it appears.
while [ $# -gt 0 ]; do
    layer=$(mktemp -d -p "$scratch")
    mkdir -p -m 755 "$layer/files" "$layer/work" "$root$2"
    mount -t overlay -o "lowerdir=$1,upperdir=$layer/files,workdir=$layer/work" sandbox "$root$2"
    shift 2
done
cd "$root"
pivot_root . mnt
umount -l /mnt
"""
_INSTALL = r"""
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/unsafe-io
debconf-set-selections <<END
postfix postfix/main_mailer_type select Internet Site
postfix postfix/mailname string example.org
END
apt-get update -q
DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $PACKAGES
apt-get clean
rm /usr/sbin/policy-rc.d
"""
_WAIT = "echo ready; cat >/dev/null"
_BOOT = r"""
mount -t cgroup2 sandbox /sys/fs/cgroup
# Debian 13 would hide or empty /tmp, where the checkout may lie.
ln -sf /dev/null /etc/systemd/system/tmp.mount
ln -sf /dev/null /etc/tmpfiles.d/tmp.conf
echo ready
# Without the rights to change the machine's kernel or clock.
exec setpriv --bounding-set -sys_module,-sys_time,-sys_rawio,-sys_boot,-syslog \
    env -i container=other /lib/systemd/systemd </dev/null >/dev/null 2>&1
"""
# Ends with the test's process, which systemd, unlike a shell that reads a pipe, would outlive.
_IN_CGROUP = 'echo $$ >"$0/cgroup.procs" && exec setpriv --pdeathsig KILL "$@"'
# Where the tests' own Python and its modules appear.
_MACHINE = "/machine"


class Debian(Sandbox):
    """If `booted`, systemd is its first process and starts the servers. Else nothing runs."""

    def __init__(self, release, *packages, booted=False):
        need_namespaces()
        lower = f"{_installed(release, packages)}:{bootstrapped(release)}"
        self._cgroup = _new_cgroup() if booted else None
        self._scratch = tempfile.mkdtemp(prefix="deciban-root-")
        shared = [ROOT, ROOT]
        for folder in _python_folders():
            shared += [folder, _MACHINE + folder]
        start = ["sh", "-ec", _IN_CGROUP, self._cgroup] if booted else []
        script = _MOUNTS + (_BOOT if booted else _WAIT)
        unshare = [*start, *UNSHARE, "--net", "--cgroup"]
        self._hold([*unshare, "sh", "-c", script, "sandbox", lower, "", self._scratch, *shared])
        self._raise_network()
        if booted:
            wait_for(self._has_booted, "systemd to boot", seconds=300)

    def __exit__(self, *_):
        if self._cgroup:
            self._holder.kill()
        super().__exit__()
        os.rmdir(self._scratch)
        if self._cgroup:
            events = self._cgroup / "cgroup.events"
            wait_for(lambda: "populated 0" in events.read_text(), "the sandbox's processes to end")
            for folder, _, _ in os.walk(self._cgroup, topdown=False):
                os.rmdir(folder)

    def provide_deciban(self):
        modules = [_MACHINE + folder for folder in _module_folders()]
        self.write(
            "/usr/bin/deciban",
            f"#!{_MACHINE}{os.path.realpath(sys.executable)} -IS\n"
            f"import sys\nsys.path += {modules}\n"
            "from deciban.cli.main import main\nsys.exit(main())\n",
        )
        self.run("chmod", "755", "/usr/bin/deciban")

    def _has_booted(self):
        state = self.run("systemctl", "is-system-running", check=False).stdout
        return state.strip() in (b"running", b"degraded")


def bootstrapped(release):
    """The folder of a minimal system. It is shared, so do not write to it."""

    def make(tree):
        tools = unpack("debootstrap", "debian-archive-keyring")
        keyring = tools.root / "usr/share/keyrings/debian-archive-keyring.gpg"
        options = ["--variant=minbase", "--include=ca-certificates", f"--keyring={keyring}"]
        # In namespaces, so that none of its mounts can stay behind.
        command = [*UNSHARE, "--mount-proc", tools.program("debootstrap"), *options, release, tree]
        _run(command, {"DEBOOTSTRAP_DIR": str(tools.root / "usr/share/debootstrap")})
        # A site's own certificate authority counts inside too.
        authorities = "usr/local/share/ca-certificates"
        shutil.copytree(f"/{authorities}", tree / authorities, dirs_exist_ok=True)
        _run(["chroot", tree, "update-ca-certificates"], {})

    return cached(f"debian-{release}", make)


def _installed(release, packages):
    """What installing the packages adds to the minimal system, as a layer of an overlay."""

    def make(tree):
        lower, scratch = bootstrapped(release), tree.with_name("mounts")
        scratch.mkdir()
        command = [*UNSHARE, "sh", "-c", _MOUNTS + _INSTALL, "sandbox", lower, tree, scratch]
        _run(command, {"PACKAGES": " ".join([*_ALWAYS, *packages])})

    return cached("+".join([f"debian-{release}-with", *sorted(packages)]), make)


def _run(command, variables):
    done = subprocess.run(
        command,
        env=os.environ | {"LC_ALL": "C.UTF-8", "TMPDIR": "/tmp"} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"could not set up Debian:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")


def _module_folders():
    packages = [folder for folder in sys.path if folder.endswith("site-packages")]
    return [str(Path(deciban.__file__).parents[1]), *packages]


def _python_folders():
    return [os.path.realpath(sys.base_prefix), *_module_folders()]


def _new_cgroup():
    """systemd gets a control group to itself, below that of the test."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    top = next((place for _, place, kind, *_ in mounts if kind == "cgroup2"), None)
    if top is None or not os.access(top, os.W_OK):
        pytest.skip("booting systemd needs a machine with a writable cgroup2 file system")
    own = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    cgroup = Path(tempfile.mkdtemp(prefix="deciban-test-", dir=top + own))
    cgroup.chmod(0o755)
    return cgroup
