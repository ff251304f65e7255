"""Finds the messages in standard input, files, folders, Maildirs and mboxes.

`folders` lists files, and `files` reads each with the help of `compression`, `recognition` and
`mbox`. What `marks` shows as deleted is left out, and all that is left out is reported.
"""

from collections.abc import Iterator

from deciban.client.mailboxes.files import read_file
from deciban.client.mailboxes.folders import STANDARD_INPUT, mail_files
from deciban.client.mailboxes.marks import DELETED, SPAM
from deciban.client.mailboxes.skipped import Marked, Report, Skipped, fail_if_unreadable
from deciban.errors import DecibanError

__all__ = ["mail_files", "messages_in", "one_message"]


def messages_in(
    files: list[str], report: Report = fail_if_unreadable, label: str = ""
) -> Iterator[tuple[str, bytes]]:
    """(name, bytes) of each message. With the label "ham", what is marked as spam is left out."""
    for file in files:
        for found in read_file(file, surely_mail=file == STANDARD_INPUT):
            if isinstance(found, Skipped):
                report(found)
                continue
            name, raw, marks = found
            # Also in a spam folder: there, a deleted message is often one that was rescued.
            if DELETED in marks:
                report(Marked(name, DELETED))
            elif SPAM in marks and label == "ham":
                report(Marked(name, SPAM))
            else:
                yield name, raw


def one_message(path: str | None) -> bytes:
    """The message that the user has named, whatever marks it has."""
    contents = (
        found for file in mail_files([path] if path else []) for found in read_file(file, True)
    )
    found = next(contents, None)
    if isinstance(found, Skipped):
        raise DecibanError(str(found))
    if found is None or next(contents, None) is not None:
        raise DecibanError(f"{path or 'standard input'} must hold exactly one message")
    return found[1]
