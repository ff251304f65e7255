"""The daemon under valgrind, while libmilter's threads hand connections to each other."""

import re
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from deciban.client.mta import Mta, greeting_steps, message_steps
from support import small_map
from support.daemon import wait_for
from support.letters import lessons, letter

CLIENTS, SESSIONS = 6, 25
# The dynamic loader compares paths a word at a time, which valgrind takes for an overrun.
KNOWN = """{
    loader
    Memcheck:Addr8
    fun:strncmp
    fun:is_dst
}
"""


def test_concurrent_sessions_touch_no_freed_memory(start, tmp_path):
    if not shutil.which("valgrind"):
        pytest.skip("needs valgrind: install the package of that name")
    daemon = start(workers=1)
    daemon.learn_all(lessons(20))
    daemon.stop()

    # Python and NumPy read padding on purpose, so only invalid addresses count.
    options = ["--quiet", "--undef-value-errors=no", "--fair-sched=yes", "--read-inline-info=no"]
    options += [f"--log-file={tmp_path}/%p.log", f"--suppressions={tmp_path}/known"]
    (tmp_path / "known").write_text(KNOWN)
    daemon.command = ["valgrind", *options, sys.executable, "-P", small_map.__file__]
    # Python's own allocator would hide its frees from valgrind.
    daemon.environment = {"PYTHONMALLOC": "malloc"}
    daemon.spawn()
    wait_for(daemon.answers, seconds=600, pause=0.5)

    def client(number):
        for session in range(SESSIONS):
            with Mta(daemon.address, timeout=300) as mta:
                mta.present(greeting_steps())
                for label in ("spam", "ham"):
                    answer = mta.present(message_steps(letter(label, number + session), "Q1"))
                    assert "X-Spam-Score" in dict(answer.added)
                    # Only a connection that falls silent goes back to the pool, for any thread.
                    time.sleep(0.1)

    # Alone, a client leaves a thread idle from one of its sessions until the start of the next.
    client(0)
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    assert daemon.stop() == 0

    logs = [log.read_text() for log in tmp_path.glob("*.log")]
    assert len(logs) >= 3, "the supervisor, the trainer and the worker each have a log"
    faults = [log for log in logs if re.search("Invalid|Mismatched|Process terminating", log)]
    assert not faults, faults[0][:6000]
