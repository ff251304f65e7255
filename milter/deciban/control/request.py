"""The line that opens a request: `VERB [WORD...] [N] [name=value...]`."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

from deciban.errors import UsageError

LONGEST_LINE = 4096

Choice = TypeVar("Choice", bound=str)


class Request(NamedTuple):
    verb: str
    words: list[str]
    length: int | None
    """The bytes that follow the line."""
    options: dict[str, str]

    def number(self, name: str, default: int) -> int:
        text = self.options.get(name)
        if text is None:
            return default
        if not _is_number(text):
            raise UsageError(f"{name} must be a whole number")
        return int(text)

    def choice(self, name: str, choices: Sequence[Choice]) -> Choice | None:
        text = self.options.get(name)
        for choice in choices:
            if text and text.lower() == choice:
                return choice
        if text is not None:
            raise UsageError(f"{name} must be one of {', '.join(choices)}")
        return None

    def time(self, name: str) -> int:
        """In nanoseconds, and 0 if it is not given."""
        text = self.options.get(name, "0")
        seconds, _, fraction = text.partition(".")
        if not _is_number(seconds + fraction) or not 0 < len(seconds) <= 10:
            raise UsageError(f"{name} must be a Unix time, in seconds")
        return int(seconds + fraction[:9].ljust(9, "0"))


def parse_request(line: bytes) -> Request:
    """Never fails: the commands say what is wrong, once the bytes that follow have been read."""
    verb, *rest = line.decode("utf-8-sig", "replace").split() or [""]
    words = [word.lower() for word in rest if "=" not in word]
    pairs = (word.split("=", 1) for word in rest if "=" in word)
    length = int(words.pop()) if words and _is_number(words[-1]) else None
    options = {name.lower(): unquote(value) for name, value in pairs}
    return Request(verb.upper(), words, length, options)


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit()
