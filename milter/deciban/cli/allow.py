"""Lets a sender's mail through: it is never flagged, held or refused. Mail must be proved to come
from that sender, so a forgery gets no help. The most specific rule wins.

examples:
  deciban allow supplier.example
  deciban allow orders@shop.example --for ann@example.org
  deciban allow supplier.example --remove
"""

from argparse import Namespace

from deciban.cli.rule import configure, send

__all__ = ["configure", "run"]


def run(arguments: Namespace) -> int:
    return send("ALLOW", arguments)
