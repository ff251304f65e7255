"""Rewrites the database file now, without its free pages and the forgotten text in them. The
daemon does so by itself within compact_hours of a forget.

example:
  deciban forget private.eml && deciban compact
"""

from argparse import Namespace

from deciban.cli.common import add_client_options, show
from deciban.client.control import Control

configure = add_client_options


def run(arguments: Namespace) -> int:
    with Control(arguments.control) as control:
        reply = control.ask(b"COMPACT\n")
    show(arguments, reply, f"compacted to {reply['database_bytes'] / 1e6:,.1f} MB")
    return 0
