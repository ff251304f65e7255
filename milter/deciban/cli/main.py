"""The `deciban` command. Imports only the module of the command asked for.

Each such module has its help as its docstring, `configure(parser)` and `run(arguments)`.
"""

import argparse
import os
import sys
from importlib import import_module

from deciban.errors import DecibanError

COMMANDS = {
    "serve": "run the daemon",
    "status": "say whether it is working",
    "check": "test the settings, the link to the mail server and the training",
    "learn": "teach messages as spam or ham",
    "forget": "take lessons back",
    "score": "score messages",
    "explain": "show the evidence behind a score",
    "history": "find mail that was scored, and see where it went",
    "filter": "copy a message with the headers added, for procmail and the like",
    "probe": "send a message through the milter socket",
    "lessons": "list who taught what and when",
    "rollback": "undo the lessons of a period or a user",
    "allow": "let a sender's mail through",
    "block": "flag a sender's mail",
    "rules": "list the allow and block rules",
    "alias": "say which user reads an address",
    "bar": "stop a user from teaching the site",
    "erase": "erase all that is held on a user",
    "reset": "forget everything",
    "rebuild": "make the model anew from the lessons",
    "compact": "rewrite the database file without forgotten text",
    "backup": "save the lessons",
    "restore": "replace the lessons with those of a backup",
    "dovecot": "set up Dovecot, and learn from its users' folders",
    "evaluate": "measure accuracy on labelled mail, with no daemon",
}

_EXIT_CODES = """\
`deciban COMMAND --help` gives examples. Exit codes: 0 done, 1 failed, 2 wrong usage,
69 daemon not reachable, 77 not permitted, 78 bad settings."""


def _formatter(prog: str) -> argparse.HelpFormatter:
    # Given a width, argparse does not import shutil to find one, which takes 3 ms.
    return argparse.RawDescriptionHelpFormatter(prog, width=100)


def parser_for(command: str) -> argparse.ArgumentParser:
    module = import_module(f"deciban.cli.{command}")
    parser = argparse.ArgumentParser(
        f"deciban {command}", description=module.__doc__, formatter_class=_formatter
    )
    module.configure(parser)
    parser.set_defaults(run=module.run)
    return parser


def _overview() -> argparse.ArgumentParser:
    from importlib.metadata import version

    listing = "".join(f"  {name:10}{text}\n" for name, text in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "deciban",
        description=f"A spam filter that scores in decibels.\n\ncommands:\n{listing}",
        epilog=_EXIT_CODES,
        formatter_class=_formatter,
    )
    parser.add_argument("--version", action="version", version=f"deciban {version('deciban')}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those above")
    return parser


def main() -> int:
    words = sys.argv[1:] or ["--help"]
    command = words[0] if words[0] in COMMANDS else _overview().parse_args(words[:1]).command
    arguments = parser_for(command).parse_intermixed_args(words[1:])
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except DecibanError as error:
        print(f"deciban: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # As after `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
