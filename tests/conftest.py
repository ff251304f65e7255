import shutil
import tempfile
from pathlib import Path

import pytest

from support.daemon import Daemon
from support.letters import lessons


@pytest.fixture
def start():
    """Starts daemons, at even prior odds unless told otherwise, and kills them afterwards."""
    # Not tmp_path: a socket's path must be short, and other users must be able to reach it.
    folder = Path(tempfile.mkdtemp(prefix="deciban-"))
    folder.chmod(0o711)
    daemons = []

    def start_one(started=True, **settings):
        daemons.append(Daemon(folder / str(len(daemons)), **{"prior": 0.5} | settings))
        return daemons[-1].start() if started else daemons[-1]

    yield start_one
    for daemon in daemons:
        daemon.kill()
    shutil.rmtree(folder)


@pytest.fixture
def daemon(start):
    return start()


@pytest.fixture
def trained(daemon):
    daemon.learn_all(lessons(40))
    return daemon
