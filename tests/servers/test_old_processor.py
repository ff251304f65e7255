"""Many virtual servers show their guests a kvm64 processor, which lacks SSE4 and POPCNT."""

import os
import platform
import sys

import pytest

from support import small_map
from support.daemon import wait_for
from support.letters import lessons, letter
from support.packages import unpack

# A machine that forces OpenBLAS's choice of code needs the instructions of that code too.
# SSE4.2 and POPCNT, which newer wheels take for granted, stay out even then.
FORCED = ",+ssse3,+sse4.1,+avx,+avx2,+fma,+xsave" if "OPENBLAS_CORETYPE" in os.environ else ""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="kvm64 needs an x86-64 machine")
def test_it_learns_and_scores_alike_on_kvm64(start):
    qemu = unpack("qemu-user-static").program("qemu-x86_64-static")
    emulated = [qemu, "-cpu", "kvm64" + FORCED, sys.executable, "-P", small_map.__file__]
    old = start(started=False, workers=1, command=emulated)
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
