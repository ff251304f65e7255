import json
import os
import pty
import subprocess
import sys
import termios

import pytest

from support.daemon import DECIBAN
from support.letters import letter

SEPARATOR = b"From sender@example.net Sat Jan  2 10:00:00 2027\n"
LETTERS = [letter("ham", number, "\nFrom here on, it is 10:30 text.") for number in range(3)]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    "save",
    [
        lambda mbox: mbox,
        lambda mbox: mbox.replace(b"\n", b"\r\n"),
        lambda mbox: b"\xef\xbb\xbf" + mbox,
        lambda mbox: b"\n\n" + mbox + b"\n\n",
        lambda mbox: mbox.replace(b"\nFrom here", b"\n>From here"),
        lambda mbox: mbox.replace(SEPARATOR, b"From \n"),
    ],
)
def test_an_mbox_holds_the_same_messages_however_it_is_saved(daemon, save):
    daemon.learn_all(("ham", raw) for raw in LETTERS)
    mbox = save(b"".join(SEPARATOR + raw + b"\n" for raw in LETTERS))
    assert daemon.run("learn", "ham", write(daemon.folder / "mbox", mbox)).stdout == "3 already\n"
    assert daemon.run("forget", input=mbox).stdout == "3 forgotten\n"


def test_teaching_nothing_is_a_failure(daemon):
    (daemon.folder / "empty").mkdir()
    for paths, words in (([], "empty"), (["empty"], "no messages"), (["missing"], "No such file")):
        result = daemon.run("learn", "spam", *(daemon.folder / p for p in paths), check=False)
        assert result.returncode != 0 and words in result.stderr


def test_score_and_probe(trained):
    spam = write(trained.folder / "a\x1b[2J", letter("spam", 999))
    reply = json.loads(trained.run("score", spam, "--json").stdout)
    assert reply["score_db"] == trained.score(spam.read_bytes()) > 0
    shown = f"{reply['score_db']:.1f}"
    assert (
        trained.run("score", spam).stdout == f"{shown} {reply['verdict']} {trained.folder}/a?[2J\n"
    )
    probed = trained.run("probe", spam).stdout
    (recorded,) = trained.must("HISTORY")["messages"]
    assert probed.startswith(f"X-Spam-Score: {recorded['score_db']:.1f}\nX-Spam-Status: ")
    assert recorded["terms"]["content"] == reply["terms"]["content"]


def test_exit_codes(daemon):
    assert daemon.run("learn", "junk", check=False).returncode == 2
    assert daemon.run("frobnicate", check=False).returncode == 2
    assert daemon.run("rollback", "--since", "01/02/2027", check=False).returncode == 2
    daemon.stop()
    for command in (["status"], ["learn", "spam"], ["probe", "--milter", daemon.milter]):
        result = daemon.run(*command, input=LETTERS[0], check=False)
        assert result.returncode == 69 and "cannot reach" in result.stderr


def test_long_work_shows_progress_on_a_terminal(daemon):
    for number in range(9):
        write(daemon.folder / "mail" / str(number), letter("ham", number))
    (trainer,), (screen, terminal) = daemon.processes("trainer"), pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    trainer.suspend()
    command = [DECIBAN, "learn", "ham", daemon.folder / "mail", "--control", daemon.control]
    with subprocess.Popen(command, stderr=terminal) as client:
        with pytest.raises(subprocess.TimeoutExpired):
            client.wait(3)
        trainer.resume()
    os.close(terminal)
    assert b"/9 " in os.read(screen, 9999)
    os.close(screen)


@pytest.mark.parametrize("command", [["learn", "ham"], ["score"]])
def test_the_client_loads_neither_numpy_nor_a_model(daemon, command):
    result = subprocess.run(
        [
            sys.executable,
            "-X",
            "importtime",
            "-m",
            "deciban",
            *command,
            "--control",
            daemon.control,
        ],
        input=LETTERS[0],
        capture_output=True,
        check=True,
    )
    assert b"deciban.client.control" in result.stderr
    assert not any(name in result.stderr for name in (b"numpy", b"deciban.core", b"lmdb", b"tqdm"))
