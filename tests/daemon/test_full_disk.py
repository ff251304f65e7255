import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from support.daemon import DECIBAN
from support.letters import UNSEEN, lessons, letter

PRIVATE_MOUNTS = ("unshare", "--map-root-user", "--mount")


def test_scoring_goes_on_and_lessons_are_refused_until_there_is_room(start):
    if subprocess.run([*PRIVATE_MOUNTS, "true"], capture_output=True).returncode:
        pytest.skip("a small disk needs a mount namespace: run with sudo")
    daemon = start(False, keep_recent_hours=1)
    daemon.state.mkdir()
    mount = 'mount -t tmpfs -o size=150m none "$0" && exec "$@"'
    daemon.command = [*PRIVATE_MOUNTS, "sh", "-c", mount, daemon.state, DECIBAN]
    daemon.start().learn_all(lessons(20))
    filler = Path(f"/proc/{daemon.process.pid}/root{daemon.state}/filler")
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))

    stored = 20
    for number in range(100, 2000):
        scores, raw = daemon.scores(UNSEEN), letter("spam", number)
        if not (reply := daemon.ask("LEARN", "spam", payload=raw))["ok"]:
            break
        stored += 1
    assert reply["code"] == "storage" and "Nothing was stored" in reply["error"]
    assert "space" in reply["error"]
    assert daemon.status()["lessons"]["spam"] == stored
    assert daemon.metric("deciban_lessons_total", label="spam") == stored
    assert daemon.metric("deciban_storage_failing") == 1
    assert daemon.scores(UNSEEN) == scores
    assert all(map(daemon.workers_agree, UNSEEN))
    for command in (["RESET", "yes"], ["COMPACT"], ["BACKUP"]):
        assert daemon.ask(*command)["code"] == "storage"
    daemon.run("backup", daemon.folder / "elsewhere.backup")

    filler.unlink()
    assert daemon.learn("spam", raw)["result"] == "learned"
    assert daemon.metric("deciban_storage_failing") == 0
    assert daemon.metric("deciban_restarts_total") == 0
