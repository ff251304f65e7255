"""With one page of the database overwritten, no score is wrong in silence.

DECIBAN_TEST_TRIALS=100 runs so many trials with the daemon stopped, and as many while it runs.
"""

import base64
import os
import random
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

from deciban.errors import DecibanError
from support.daemon import Daemon, patched, wait_for
from support.damage import PAGE, overwrite, pages_holding, stored
from support.letters import UNSEEN, lessons, letter

TRIALS = int(os.environ.get("DECIBAN_TEST_TRIALS", "4"))
NOISE = random.Random(0).randbytes
TAUGHT = lessons(150) + [
    ("ham", letter("ham", 900 + n, base64.encodebytes(NOISE(9000)).decode())) for n in range(10)
]
LATER = lessons(1, start=500)
MAIL = UNSEEN + [raw for _, raw in TAUGHT[::8]]


def scores(daemon):
    """By the workers, which read the file in place, and by the trainer. None if they give none."""
    with suppress(DecibanError, OSError, KeyError, AssertionError):
        return [daemon.probe(raw)["X-Spam-Score"] for raw in MAIL], daemon.scores(MAIL)


@pytest.fixture(scope="module")
def original():
    """A state folder, its scores as it is and after a rebuild, and its pages by what they hold."""
    with tempfile.TemporaryDirectory() as folder, Daemon(folder, prior=0.5, workers=1) as daemon:
        daemon.learn_all(TAUGHT)
        daemon.must("BLOCK", sender="sender3@example.org")
        daemon.must("COMPACT")
        daemon.must("REBUILD")
        daemon.learn_all(LATER)
        right = [scores(daemon)]
        daemon.stop()
        state = Path(shutil.copytree(daemon.state, f"{folder}/kept"))
        daemon.start().must("REBUILD")
        right.append(scores(daemon))
        daemon.stop()
        assert all(right)
        yield state, right, kinds_of_page(state / "data.mdb")


def kinds_of_page(data):
    """Most pages are the model's, so a choice among all would hardly ever find the others."""
    content, kinds = data.read_bytes(), {}
    for page in range(len(content) // PAGE):
        header = content[page * PAGE : page * PAGE + 12]
        flags = header[10] if int.from_bytes(header[:8], "little") == page else 0
        kinds.setdefault(flags if any(header) or page < 2 else 0, []).append(page)
    # A branch or the two pages that describe the file are few, and count as one kind.
    return [kinds[0], kinds[4], kinds[2], kinds[2], kinds[1] + kinds[8]]


def copy_of(start, state, **settings):
    daemon = start(started=False, workers=1, **settings)
    shutil.copytree(state, daemon.state)
    return daemon


def outcome_of(daemon, right):
    """Waits for right scores, a stop, or a warning that lessons are lost."""

    def settled():
        if daemon.process.poll() is not None:
            return "stopped"
        with suppress(DecibanError, OSError):
            # The trainer answers only when it has checked the file.
            if daemon.status()["damaged_lessons"]:
                return "named the damaged lessons"
            if scores(daemon) in right:
                return "repaired" if "damaged" in daemon.log() else "right"
        return None

    outcome = wait_for(settled, pause=0.1)
    if outcome == "stopped":
        assert daemon.process.returncode == 78
        assert "Move it away, start deciban, and restore" in daemon.log().splitlines()[-1]
    return outcome


@pytest.mark.parametrize("seed", range(TRIALS))
@pytest.mark.parametrize("running", [False, True])
def test_one_random_page(start, original, running, seed, record_property):
    (state, right, kinds), chance = original, random.Random(f"{running} {seed}")
    daemon = copy_of(start, state)
    page = chance.choice(kinds[seed % len(kinds)])
    if running:
        assert scores(daemon.start()) == right[0]
    noise = chance.choice([bytes(PAGE), chance.randbytes(PAGE), chance.randbytes(PAGE)])
    overwrite(daemon.state / "data.mdb", page * PAGE, noise)
    if running:
        wrong = scores(daemon) not in (None, *right)
        wait_for(lambda: ("scores may be wrong" if wrong else "checking it") in daemon.log())
    else:
        daemon.spawn()
        wait_for(lambda: daemon.process.poll() is not None or "ready:" in daemon.log())
        if daemon.process.poll() is None and not daemon.status()["damaged_lessons"]:
            assert scores(daemon) in right
    outcome = outcome_of(daemon, right)
    if outcome != "stopped":
        daemon.must("REBUILD")
        if daemon.status()["damaged_lessons"]:
            outcome = "named the damaged lessons"
        else:
            assert scores(daemon) == right[1]
        daemon.learn("ham", UNSEEN[0])
        daemon.must("COMPACT")
        assert daemon.probe(UNSEEN[1])
    assert "Traceback" not in daemon.log()
    assert daemon.log().count("error: trainer") <= running
    assert "signal" not in daemon.log() or "damaged" in daemon.log()
    record_property("outcome", outcome)


def test_a_table_that_decays_without_a_write_is_found_and_rebuilt(start, original):
    state, right, _ = original
    often = "from deciban.training import damage; damage._CHECK_SECONDS = 1"
    daemon = copy_of(start, state, command=patched(often)).start()
    data = daemon.state / "data.mdb"
    chunk = max(stored(daemon.state, b"chunks").values(), key=lambda c: len(c) - c.count(0))
    pages = pages_holding(data, chunk.strip(b"\0")[:PAGE])
    (trainer,) = daemon.processes("trainer")
    trainer.suspend()
    before = data.stat()
    for page in pages:
        overwrite(data, page * PAGE + 16, NOISE(PAGE - 16))
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    trainer.resume()
    wait_for(lambda: "does not match its checksum" in daemon.log())
    wait_for(lambda: scores(daemon) == right[1])
    assert daemon.metric("deciban_errors_total", kind="storage")


def test_the_daemons_own_writes_raise_no_alarm(daemon):
    for number in range(4):
        daemon.learn_all(lessons(20, start=20 * number))
        daemon.must("COMPACT")
        time.sleep(0.4)
    assert "damaged" not in daemon.log()
