"""Many virtual servers show their guests a kvm64 processor, which lacks SSE4 and POPCNT."""

import platform
import sys

import pytest

from support.daemon import DECIBAN, wait_for
from support.letters import lessons, letter
from support.packages import unpack


@pytest.mark.skipif(platform.machine() != "x86_64", reason="kvm64 needs an x86-64 machine")
def test_it_learns_and_scores_alike_on_kvm64(start):
    qemu = unpack("qemu-user-static").program("qemu-x86_64-static")
    old = start(started=False, workers=1, command=[qemu, "-cpu", "kvm64", sys.executable, DECIBAN])
    old.spawn()
    wait_for(old.answers, seconds=300, pause=0.2)
    new = start()
    page = b"Content-Type: text/html; charset=koi8-r\n\n<p style='color:red'>\xd0\xd2\xc9\xda</p>"
    for daemon in (old, new):
        daemon.learn_all([*lessons(10), ("spam", page)])
        daemon.run("rebuild")
    for message in (letter("spam", 99), page):
        assert old.score(message) == new.score(message) > 0
        assert old.probe(message) == new.probe(message)
