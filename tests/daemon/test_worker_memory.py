import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.letters import UNSEEN, lessons, letter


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
        status = Path(f"/proc/{worker.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1])

    first = kilobytes_after(range(1))
    assert kilobytes_after(range(1, 16)) - first < 12_000
