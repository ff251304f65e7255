"""The options that pick lessons by time and by teacher."""

import re
import time
from argparse import ArgumentParser, ArgumentTypeError
from datetime import datetime

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def add_selection(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--since",
        metavar="TIME",
        type=_moment,
        help="so long ago (90m, 12h, 3d), or from then on (2027-01-31 14:00, local time)",
    )
    parser.add_argument("--by", metavar="USER", help="a mail user, a system account or a uid")


def _moment(text: str) -> str:
    """As Unix time."""
    text = text.strip()
    try:
        if ago := re.fullmatch(r"(\d+) ?([smhdw])", text.lower()):
            seconds = time.time() - int(ago[1]) * _SECONDS[ago[2]]
        elif unix := re.fullmatch(r"@?(\d{9,10}(\.\d+)?)", text):
            seconds = float(unix[1])
        else:
            seconds = datetime.fromisoformat(text.upper()).timestamp()
    except (ValueError, OverflowError):
        raise ArgumentTypeError(
            f"{text!r} is no time; write 90m, 12h, 3d, 2027-01-31 or '2027-01-31 14:00'"
        ) from None
    return f"{max(0, seconds):.6f}"
