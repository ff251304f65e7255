"""Checks the settings, the daemon, its links to the MTA, Dovecot and Redis, and the training.
Says how to fix each failure, and exits with 1 if there was any. Changes nothing, but shows the
MTA's other milters three test messages, to learn what they do.

examples:
  sudo deciban check
  deciban check --config new.toml
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from deciban.checkup.findings import findings
from deciban.cli.common import add_client_options, plain, show


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--config", metavar="FILE", type=Path, help="default: /etc/deciban/deciban.toml, if any"
    )
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    failed = False
    for finding in findings(arguments.config, arguments.control):
        result = finding.result
        text = f"{result:9}{finding.check:10}{plain(finding.detail)}"
        failed |= result == "failed"
        if finding.mend:
            text += f"\n{'':9}{'fix':10}{plain(finding.mend)}"
        show(arguments, finding._asdict(), text)
    return int(failed)
