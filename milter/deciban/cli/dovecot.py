"""Connects Dovecot 2.3 or 2.4 to deciban, and learns from its users' folders. Needs root.

  setup    files flagged mail into Junk, and learns from what users move, read and keep
  undo     puts back what setup changed
  import   teaches each user's newest 1,000 read messages as ham, and 1,000 in Junk as spam;
           with `spam|ham MOST SEARCH...`, the newest MOST that match (man doveadm-search-query)
  kept     teaches what users read and have kept for two days; a timer runs this each night

examples:
  sudo deciban dovecot setup
  sudo deciban dovecot import
  sudo deciban dovecot import ham 200 mailbox Archive since 52w --user sales@example.org
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import NamedTuple

from deciban.cli.batch import Batch
from deciban.cli.common import add_client_options, plain, warn
from deciban.cli.skips import Skips
from deciban.config_file import load_settings
from deciban.dovecot import folders
from deciban.dovecot.doveconf import read_doveconf
from deciban.dovecot.offered import Offered
from deciban.dovecot.recipe import junk_folder
from deciban.dovecot.setup import set_up, undo
from deciban.errors import DecibanError, DeniedError, UsageError

_FIRST_DAY_MOST, _KEPT_MOST = 1000, 20
_READ_AND_KEPT = [
    *("mailbox", "INBOX", "seen", "undeleted"),
    *("not", "keyword", "Junk", "not", "keyword", "$Junk", "not", "keyword", "$Phishing"),
]


class _Search(NamedTuple):
    label: str
    most: int
    query: list[str]
    source: str = "import"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("action", type=str.lower, choices=("setup", "undo", "import", "kept"))
    parser.add_argument("words", nargs="*", metavar="WORD", help="spam|ham MOST SEARCH...")
    parser.add_argument(
        "--junk", metavar="FOLDER", help="the spam folder (default: the one marked \\Junk)"
    )
    parser.add_argument(
        "--lmtp", action="store_true", help="setup: have Postfix deliver system users' mail by LMTP"
    )
    parser.add_argument(
        "--no-kept", action="store_true", help="setup: do not teach what users read and keep"
    )
    parser.add_argument(
        "--user", metavar="NAME", action="append", help="import, kept: only this user; repeatable"
    )
    parser.add_argument(
        "--config", metavar="FILE", type=Path, help="default: /etc/deciban/deciban.toml, if any"
    )
    add_client_options(parser)


def run(arguments: Namespace) -> int:
    if arguments.words and arguments.action != "import":
        raise UsageError(f"{arguments.action} takes no further words")
    if arguments.action == "import":
        return _teach(arguments, _searches(arguments))
    if arguments.action == "kept":
        return _teach_kept(arguments)
    if os.geteuid() != 0:
        raise DeniedError("changing Dovecot's files needs root; use sudo")
    os.umask(0o022)
    if arguments.action == "undo":
        steps = undo()
    else:
        settings, program = load_settings(arguments.config), Path(sys.argv[0]).absolute()
        steps = set_up(settings, program, arguments.junk, arguments.lmtp, not arguments.no_kept)
    done = False
    try:
        for step in steps:
            done = True
            print(plain(step))
    except (DecibanError, OSError) as error:
        raise DecibanError(str(error) if done else f"nothing was changed: {error}") from None
    return 0


def _teach_kept(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    # Two days give a user time to call it spam. A week's span takes in what is read late.
    query = [*_READ_AND_KEPT, "before", "2d", "since", "9d"]
    query += ["not", "header", f"{settings.header_prefix}Flag", "YES"]
    offered = Offered(settings.state)
    try:
        return _teach(arguments, [_Search("ham", _KEPT_MOST, query, "kept")], offered)
    finally:
        offered.save()


def _searches(arguments: Namespace) -> list[_Search]:
    if not arguments.words:
        junk = arguments.junk or junk_folder(read_doveconf())
        return [
            _Search("ham", _FIRST_DAY_MOST, _READ_AND_KEPT),
            _Search("spam", _FIRST_DAY_MOST, ["mailbox", junk]),
        ]
    words: list[str] = arguments.words
    if len(words) < 3 or words[0].lower() not in ("spam", "ham") or not words[1].isdecimal():
        raise UsageError("write spam|ham MOST SEARCH..., as in: spam 1000 mailbox Junk")
    return [_Search(words[0].lower(), int(words[1]), words[2:])]


def _teach(arguments: Namespace, searches: list[_Search], offered: Offered | None = None) -> int:
    users = arguments.user or folders.mail_users()
    batch, skips, any_found = Batch(arguments), Skips(), False
    for number, user in enumerate(users, 1):
        for search in searches:
            try:
                # Some clients move a message by copying it and marking the original as deleted.
                places = folders.search(user, ["undeleted", *search.query])
            except DecibanError as error:
                batch.report(DecibanError(f"{user}: {error}"))
                break
            places = offered.new_among(places) if offered else places
            if places := places[max(0, len(places) - search.most) :]:
                any_found, batch.expected = True, len(places)
                messages = folders.fetch(user, places, skips.report)
                options = {"user": user, "source": search.source}
                replies = batch.send(messages, "LEARN", search.label, **options)
                note = f" as {search.label} (user {number:,} of {len(users):,})"
                batch.tally(replies, f"{plain(user)}: ", note)
                if offered:
                    offered.add(places)
    if not (any_found or offered or batch.exit_code):
        warn("no user has a message that matches")
    return int(batch.exit_code or skips.failed)
