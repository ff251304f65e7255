"""The options that pick lessons and mail by time, and lessons by teacher and source."""

import re
import time
from argparse import ArgumentParser, ArgumentTypeError
from datetime import date, datetime, timedelta

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def add_since(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--since",
        metavar="TIME",
        type=moment,
        help="so long ago (90m, 12h, 3d), or from then on (2027-01-31 14:00, local time)",
    )


def add_selection(parser: ArgumentParser) -> None:
    add_since(parser)
    parser.add_argument(
        "--by",
        metavar="NAME",
        help="a mail user, a system account or a uid; user:NAME, account:NAME or uid:N says which",
    )
    parser.add_argument(
        "--source", type=str.lower, choices=("import", "correction", "kept", "reply")
    )


def moment(text: str) -> str:
    """As Unix time."""
    text = text.strip()
    try:
        if text.lower() in _DAYS_AGO:
            day = date.today() - timedelta(_DAYS_AGO[text.lower()])
            seconds = datetime.fromisoformat(day.isoformat()).timestamp()
        elif ago := re.fullmatch(r"(\d+) ?([smhdw])", text.lower()):
            seconds = time.time() - int(ago[1]) * _SECONDS[ago[2]]
        elif unix := re.fullmatch(r"@?(\d{9,10}(\.\d+)?)", text):
            seconds = float(unix[1])
        else:
            seconds = datetime.fromisoformat(text.upper()).timestamp()
    except (ValueError, OverflowError):
        raise ArgumentTypeError(
            f"{text!r} is no time; write 90m, 12h, 3d, yesterday, 2027-01-31 or '2027-01-31 14:00'"
        ) from None
    return f"{max(0, seconds):.6f}"
