"""What a batch leaves out. Nothing is left out without a report."""

from collections.abc import Callable

from deciban.errors import DecibanError


class Skipped(Exception):
    """Something that holds no wanted mail, such as a pipe or a Junk folder. It is no failure."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name}: {reason}")
        self.name, self.reason = name, reason


class NotMail(Skipped):
    """A file such as a picture or an index."""


class Unreadable(Skipped):
    """Mail that could not be read. The reason gives the way round."""


class Marked(Skipped):
    """A message that a mail program has marked. The reason is the mark: deleted or spam."""


Report = Callable[[Skipped], None]


def fail_if_unreadable(skipped: Skipped) -> None:
    if isinstance(skipped, Unreadable):
        raise DecibanError(str(skipped))
