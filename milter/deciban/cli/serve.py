"""Runs the daemon in the foreground. SIGHUP reloads the settings; SIGTERM finishes the mail in
flight and stops. An option wins over the setting of the same name in the file.

examples:
  deciban serve
  deciban serve --state-dir ./state --milter unix:./state/milter.sock --metrics off
"""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

_FLAGS = {
    "state-dir": ("DIR", "where the database is kept"),
    "milter": ("ADDRESS", "unix:PATH or inet:HOST:PORT, where the MTA connects"),
    "spamd": ("ADDRESS", "unix:PATH, inet:HOST:PORT or off, where spamc and Exim connect"),
    "control": ("PATH", "the control socket"),
    "metrics": ("HOST:PORT", "where Prometheus scrapes, or off"),
    "workers": ("N", "scoring processes"),
    "model": ("MODEL", "corrected or bayes"),
    "prior": ("P", "the share of spam: a number, training or traffic"),
    "redis": ("URL", "learn as one with the other hosts that use this Redis"),
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--config", metavar="FILE", type=Path, help="default: /etc/deciban/deciban.toml, if any"
    )
    for name, (metavar, text) in _FLAGS.items():
        parser.add_argument(f"--{name}", metavar=metavar, help=text)


def run(arguments: Namespace) -> int:
    # Set before NumPy loads. Nothing here multiplies matrices, and threads do not survive a fork.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from deciban.config_file import load_settings
    from deciban.daemon.supervisor import Supervisor

    flags = {name: getattr(arguments, name.replace("-", "_")) for name in _FLAGS}
    Supervisor(lambda: load_settings(arguments.config, flags)).run()
    return 0
