"""The units, as systemd's own analyser sees them, and what the daemon tells systemd."""

import re
import socket

import pytest

from support.sandbox import ROOT, Sandbox
from support.traffic import letter

UNITS = sorted([*ROOT.glob("systemd/*.service"), *ROOT.glob("systemd/*.timer")])
NOTIFY = "/run/notify"


@pytest.fixture
def sandbox():
    with Sandbox("systemd") as sandbox:
        yield sandbox


def setting(unit, name):
    return re.search(f"^{name}=(.*)", (ROOT / "systemd" / unit).read_text(), re.MULTILINE)[1]


def test_systemd_finds_no_fault_in_the_units(sandbox, service):
    done = sandbox.run("systemd-analyze", "verify", *UNITS)
    assert b"deciban" not in done.stdout + done.stderr


@pytest.mark.parametrize("unit", ["deciban.service", "deciban-backup.service"])
def test_exposure_is_at_most_2(sandbox, unit):
    report = sandbox.shell(f"systemd-analyze security --offline=true systemd/{unit}")
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0


def test_readiness_watchdog_reload_and_stop(sandbox, service):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        systemd.bind(str(sandbox.path(NOTIFY)))
        sandbox.path(NOTIFY).chmod(0o666)
        systemd.settimeout(int(setting("deciban.service", "WatchdogSec")) / 2)
        senders = set()

        def heard(but=None):
            text, [(_, _, credentials)], _, _ = systemd.recvmsg(4096, 256)
            senders.add(credentials)
            state = text.decode().splitlines()[0]
            return heard(but) if state == but else state

        service.launch({"NOTIFY_SOCKET": NOTIFY})
        assert heard() == "READY=1"
        # Ready means ready: both sockets answer at the first try.
        sandbox.run("deciban", "probe", "--health")
        assert [heard() for _ in range(3)] == ["WATCHDOG=1"] * 3

        main = {"MAINPID": sandbox.read("/run/deciban/pid").strip()}
        sandbox.shell(setting("deciban.service", "ExecReload"), environment=main)
        assert [heard(but="WATCHDOG=1") for _ in range(2)] == ["RELOADING=1", "READY=1"]
        assert heard() == "WATCHDOG=1"

        service.signal("TERM")
        assert heard(but="WATCHDOG=1") == "STOPPING=1"
        assert service.wait() == 0
        assert len(senders) == 1, "systemd listens to the main process alone"


def test_bad_settings_exit_with_the_status_that_prevents_a_restart(service):
    service.configure(workers=0)
    service.launch()
    assert service.wait() == int(setting("deciban.service", "RestartPreventExitStatus"))


def test_the_backup_units_command_leaves_a_private_backup(sandbox, service):
    service.start().learn("spam", [letter("spam")])
    unit = "deciban-backup.service"
    sandbox.run(*setting(unit, "ExecStart").split(), user=setting(unit, "User"))
    (backup,) = sandbox.path("/var/lib/deciban/backups").iterdir()
    assert backup.stat().st_mode & 0o777 == 0o600

    sandbox.shell("deciban reset --yes")
    sandbox.run("deciban", "restore", f"/var/lib/deciban/backups/{backup.name}")
    assert service.counts() == {"spam": 1, "ham": 0}
