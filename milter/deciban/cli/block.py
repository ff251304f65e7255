"""Gives a sender's mail the spam verdict. That alone never holds or refuses it. The most specific
rule wins.

examples:
  deciban block offers.example
  deciban block news@shop.example --for example.org
  deciban block offers.example --remove
"""

from argparse import Namespace

from deciban.cli.rule import configure, send

__all__ = ["configure", "run"]


def run(arguments: Namespace) -> int:
    return send("BLOCK", arguments)
