"""One line of `deciban check`."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    check: str
    result: Literal["ok", "hint", "failed", "skipped"]
    """A hint says what would be better, where mail is filtered all the same."""
    detail: str
    mend: str = ""
    """What to do about it. Text after "run: " is a shell command, to the end."""
