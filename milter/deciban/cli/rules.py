"""Lists the allow and block rules, and the users who are barred from teaching the site.

examples:
  deciban rules
  deciban rules --for ann@example.org
  deciban rules --aliases
"""

import time
from argparse import ArgumentParser, Namespace

from deciban.cli.common import add_client_options, plain, show
from deciban.client.control import Control, request_line

_HEADS = ("RULE", "ADDRESS OR DOMAIN", "FOR", "SINCE", "BY")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--for", dest="scope", metavar="USER|DOMAIN", help="only of this scope")
    parser.add_argument("--aliases", action="store_true", help="list whose mail each address is")
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    line = request_line("RULES", *["aliases"] * arguments.aliases, **{"for": arguments.scope})
    with Control(arguments.control) as control:
        rules = control.ask(line)["rules"]
    rows = [
        (
            rule["effect"],
            rule["name"] or "-",
            rule["scope"] or "the site",
            time.strftime("%Y-%m-%d", time.localtime(rule["time"])),
            rule["by"],
        )
        for rule in rules
    ]
    widths = [max(map(len, column)) for column in zip(_HEADS, *rows, strict=True)]
    heads, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (_HEADS, *rows))
    if not arguments.json:
        print(heads if rules else "none")
    for rule, text in zip(rules, lines, strict=True):
        show(arguments, rule, plain(text))
    return 0
