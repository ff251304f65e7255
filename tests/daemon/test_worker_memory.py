import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deciban.client.mta import Mta, greeting_steps, message_steps
from support.letters import UNSEEN, lessons, letter


def private_kilobytes(worker):
    status = Path(f"/proc/{worker.pid}/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1])


def test_new_editions_of_the_model_leave_no_memory_behind_in_a_worker(start):
    daemon = start(workers=1, history_days=0)
    daemon.learn_all(lessons(10))
    (worker,) = daemon.processes("worker")

    def kilobytes_after(editions):
        for number in editions:
            daemon.must("REBUILD")
            daemon.learn("spam", letter("spam", 100 + number))
            with ThreadPoolExecutor(8) as pool:
                assert all(pool.map(daemon.probe, UNSEEN * 3))
        return private_kilobytes(worker)

    first = kilobytes_after(range(1))
    assert kilobytes_after(range(1, 16)) - first < 12_000


def test_sessions_that_move_between_threads_leave_no_memory_behind(start):
    daemon = start(workers=1, history_days=0)
    (worker,) = daemon.processes("worker")
    steps = list(message_steps(b"Subject: long\n\n" + b"some words in a line\n" * 15_000, "Q1"))

    def session(_):
        with Mta(daemon.address) as mta:
            mta.present(greeting_steps())
            # Only a connection that falls silent goes back to the pool, for any thread.
            time.sleep(0.03)
            assert "X-Spam-Score" in dict(mta.present(steps).added)

    def kilobytes_after(sessions):
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(session, range(sessions)))
        return private_kilobytes(worker)

    first = kilobytes_after(60)
    assert kilobytes_after(240) - first < 25_000
