"""A pymilter that takes the envelope, every header and the body, and does nothing with them."""

import subprocess
import sys
from pathlib import Path

import milter
import psutil

from support.daemon import wait_for

_STEPS = milter.P_NODATA | milter.P_NOUNKNOWN | milter.P_NR_CONN | milter.P_NR_HELO
_STEPS |= milter.P_NR_MAIL | milter.P_NR_RCPT | milter.P_NR_HDR | milter.P_NR_EOH | milter.P_NR_BODY


class Floor:
    def __init__(self, folder):
        folder.mkdir()
        self.address = str(folder / "milter.sock")

    def __enter__(self):
        self._process = subprocess.Popen([sys.executable, "-m", "speed.floor", self.address])
        wait_for(Path(self.address).exists)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def processes(self):
        return [psutil.Process(self._process.pid)]


def _negotiate(context, options):
    options[:] = [0, options[1] & _STEPS, 0, 0]
    return milter.CONTINUE


def _serve(path):
    for step in ("connect", "helo", "envfrom", "envrcpt", "header", "eoh", "body"):
        getattr(milter, f"set_{step}_callback")(lambda *_: milter.NOREPLY)
    milter.set_eom_callback(lambda _: milter.CONTINUE)
    milter.setconn(f"unix:{path}")
    milter.register("floor", negotiate=_negotiate)
    milter.main()


if __name__ == "__main__":
    _serve(sys.argv[1])
