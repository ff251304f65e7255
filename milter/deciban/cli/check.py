"""Checks the settings, the daemon, its link to Postfix or Sendmail, and the training.
Prints the mend under each failure, and exits with 1 if there was any. Changes nothing.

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
        if result == "failed":
            failed = True
            text += f"\n{'':9}{'mend':10}{plain(finding.mend)}"
        show(arguments, finding._asdict(), text)
    return int(failed)
