import os
import signal
import time

import lmdb
import psutil
import pytest

from deciban.client.mta import Mta, greeting_steps, message_steps
from support.daemon import wait_for
from support.letters import UNSEEN, lessons, letter

SPAM = letter("spam", 999)


def refusal(daemon):
    before = len(daemon.log()) if (daemon.folder / "log").exists() else 0
    daemon.spawn()
    assert daemon.process.wait(60) > 0
    assert "Traceback" not in daemon.log()
    return daemon.log()[before:]


def gone(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(running, processes))


def test_reload_changes_settings_and_keeps_sessions(daemon):
    with Mta(daemon.address) as mta:
        mta.present(greeting_steps())
        daemon.reload(spam_db=33, prior=0.9, workers=5)
        assert mta.present(message_steps(SPAM)).added
    assert "required=33.0 prior=9.5" in daemon.probe(SPAM)["X-Spam-Status"]
    assert "these need a restart: workers" in daemon.log()


def test_a_bad_reload_is_refused(daemon):
    daemon.reload(spam_db=33, spam_bd=1)
    assert "did you mean spam_db" in daemon.log()
    assert "required=33.0" not in daemon.probe(SPAM)["X-Spam-Status"]
    assert daemon.metric("deciban_errors_total", kind="reload") == 1


def test_a_hangup_sent_to_every_process_stops_none(daemon):
    daemon.probe(SPAM)
    with Mta(daemon.address) as mta:
        os.killpg(daemon.process.pid, signal.SIGHUP)
        wait_for(lambda: "reloaded" in daemon.log())
        # libmilter acts on a signal within five seconds.
        time.sleep(6)
        assert mta.present([*greeting_steps(), *message_steps(SPAM)]).added
    assert daemon.metric("deciban_restarts_total") == 0


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_message_in_flight_is_finished_before_stopping(daemon, kill):
    steps, processes = list(message_steps(SPAM)), daemon.processes()
    with Mta(daemon.address) as busy, Mta(daemon.address):
        busy.present([*greeting_steps(), *steps[:-1]])
        kill(daemon.process.pid, signal.SIGTERM)
        wait_for(lambda: not os.path.exists(daemon.address))
        # Longer than an idle session is waited for.
        time.sleep(3)
        assert busy.present(steps[-1:]).added
        assert daemon.process.wait(20) == 0
    assert gone(processes) and not os.path.exists(daemon.control)


def test_stuck_processes_are_replaced(trained):
    expected = trained.probe(SPAM)
    stuck = [trained.processes("worker")[0], *trained.processes("trainer")]
    for process in stuck:
        process.suspend()
    # The signal takes a moment to stop each thread, and until then one can take a connection.
    threads = [psutil.Process(thread.id) for thread in stuck[0].threads()]
    wait_for(lambda: all(thread.status() == psutil.STATUS_STOPPED for thread in threads))
    assert trained.probe(SPAM) == expected
    wait_for(lambda: gone(stuck) and trained.answers() and trained.status()["workers"] == 2)
    assert trained.metric("deciban_restarts_total") == 2


def test_no_orphan_outlives_the_supervisor(daemon):
    processes = daemon.processes()
    processes[-1].suspend()
    daemon.process.kill()
    wait_for(lambda: gone(processes), seconds=10)


@pytest.mark.parametrize("shared", ["state_dir", "control", "milter", "metrics"])
def test_a_second_daemon_is_refused(start, trained, shared):
    assert f"deciban: {shared}: " in refusal(start(False, **{shared: trained.settings[shared]}))
    assert trained.status()["lessons"]["spam"] == 40 and trained.probe(SPAM)


def test_a_file_in_the_place_of_a_socket_is_left_alone(start):
    daemon = start(False)
    (daemon.folder / "control.sock").write_text("precious")
    assert "no socket" in refusal(daemon)
    assert (daemon.folder / "control.sock").read_text() == "precious"


def test_only_the_daemons_user_can_read_the_state(trained):
    trained.reload(keep_recent_hours=1)
    trained.probe(SPAM)
    trained.must("HISTORY")
    trained.must("COMPACT")
    trained.must("BACKUP")
    files = list(trained.state.rglob("*"))
    assert {"data.mdb", "backups", "history.sqlite"} <= {file.name for file in files}
    assert [file for file in files if file.stat().st_mode & 0o077] == []


def _truncate(share):
    return lambda data: os.truncate(data, int(data.stat().st_size * share))


def _rewrite(key, value):
    def rewrite(data):
        with lmdb.open(str(data.parent), map_size=1 << 32) as env, env.begin(write=True) as txn:
            txn.put(key, value) if value else txn.delete(key)

    return rewrite


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (_truncate(0), "truncated"),
        (_truncate(0.5), "truncated"),
        (_truncate(0.97), "truncated"),
        (lambda data: os.truncate(data, 5000), "truncated"),
        (lambda data: os.truncate(data, 8192), "truncated"),
        (lambda data: data.write_bytes(b"SQLite format 3\0" * 9999), "not a deciban database"),
        (_rewrite(b"deciban-format", None), "not a deciban database"),
        (_rewrite(b"deciban-format", b"99"), "format 99, newer"),
    ],
)
def test_a_bad_database_is_refused_and_left_as_it_is(trained, damage, words):
    trained.stop()
    data = trained.state / "data.mdb"
    with (
        lmdb.open(str(trained.state), map_size=1 << 32) as env,
        open(data.with_name("new"), "wb") as new,
    ):
        env.copyfd(new.fileno(), compact=True)
    data.with_name("new").replace(data)
    damage(data)
    before = data.read_bytes()
    assert words in refusal(trained)
    assert data.read_bytes() == before


def test_another_model_keeps_the_training(start, trained):
    trained.stop()
    trained.configure(model="bayes")
    reference = start(model="bayes")
    reference.learn_all(lessons(40))
    assert trained.start().scores(UNSEEN) == pytest.approx(reference.scores(UNSEEN))
    assert trained.probe(SPAM) == reference.probe(SPAM)
