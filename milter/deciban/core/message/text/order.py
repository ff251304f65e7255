"""Text that is written in one order and shown in another (UAX #9)."""

import re

from bidi import get_display

_RIGHT_TO_LEFT = "\u05d0-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT_LETTER = re.compile(f"[{_RIGHT_TO_LEFT}]")
_RIGHT_TO_LEFT_RUN = re.compile(
    f"[{_RIGHT_TO_LEFT}](?:[^A-Za-z{_RIGHT_TO_LEFT}]*+[{_RIGHT_TO_LEFT}])*+"
)
_LATIN_LETTER = re.compile("[A-Za-z]")
_REORDERS = re.compile("[\u202e\u202b\u2067\u200f]")
_MAX_REORDERED_CHARACTERS = 4000


def in_shown_order(text: str) -> str:
    """Obeys the characters that turn Latin text round. Hebrew and Arabic stay as typed."""
    return "\n".join(
        [_reordered(line) if _REORDERS.search(line) else line for line in text.split("\n")]
    )


def _reordered(line: str) -> str:
    if len(_RIGHT_TO_LEFT_LETTER.findall(line)) >= len(_LATIN_LETTER.findall(line)):
        return line
    # The algorithm can take quadratic time, so a long line goes in pieces.
    pieces = []
    overridden = False
    for start in range(0, len(line), _MAX_REORDERED_CHARACTERS):
        piece = "\u202e" * overridden + line[start : start + _MAX_REORDERED_CHARACTERS]
        overridden = piece.rfind("\u202e") > piece.rfind("\u202c")
        pieces.append(get_display(piece.encode(errors="replace").decode(), base_dir="L"))
    return _RIGHT_TO_LEFT_RUN.sub(lambda run: run[0][::-1], "".join(pieces))
