"""Lists the files under folders and Maildirs. Whether a file is mail is decided on reading it."""

import os
from collections.abc import Iterator

from deciban.client.mailboxes.marks import is_junk_or_trash
from deciban.client.mailboxes.skipped import Report, Skipped, Unreadable, fail_if_unreadable
from deciban.errors import DecibanError

STANDARD_INPUT = "-"


def mail_files(paths: list[str], report: Report = fail_if_unreadable, label: str = "") -> list[str]:
    """The files under these paths, in order. No path at all means standard input.

    With the label "ham", the Junk and Trash folders inside a folder are left out.
    """
    files: list[str] = []
    for path in paths or [STANDARD_INPUT]:
        if path != STANDARD_INPUT:
            try:
                os.stat(path)
            except OSError as error:
                # A lone mistyped path is an error. A dead link among many ends no batch.
                if not os.path.islink(path):
                    raise DecibanError(f"cannot read {path}: {error.strerror}") from None
        is_folder = path != STANDARD_INPUT and os.path.isdir(path)
        files += _walk(path, report, label) if is_folder else [path]
    return files


def _walk(top: str, report: Report, label: str) -> Iterator[str]:
    seen: set[tuple[int, int]] = set()
    folders = [top]
    while folders:
        folder, inner = folders.pop(), []
        try:
            status = os.stat(folder)
            if (status.st_dev, status.st_ino) in seen:
                report(Skipped(folder, "it leads to a folder that is read already"))
                continue
            seen.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            report(Unreadable(folder, f"cannot read it: {error.strerror}"))
            continue
        in_maildir = _is_maildir(folder)
        for entry in entries:
            try:
                if in_maildir and entry.name == "tmp":
                    if entry.is_dir() and os.listdir(entry):
                        report(Skipped(entry.path, "it holds a Maildir's unfinished deliveries"))
                elif reason := _reason_to_skip(entry, in_maildir, label):
                    report(Skipped(entry.path, reason))
                elif entry.is_dir():
                    inner.append(entry.path)
                else:
                    yield entry.path
            except OSError as error:
                report(Unreadable(entry.path, f"cannot read it: {error.strerror}"))
        folders += reversed(inner)


def _is_maildir(folder: str) -> bool:
    def has(name: str) -> bool:
        return os.path.isdir(os.path.join(folder, name))

    return has("cur") or (has("new") and has("tmp"))


def _reason_to_skip(entry: os.DirEntry[str], in_maildir: bool, label: str) -> str:
    if not entry.is_dir() and not entry.is_file():
        return "it is a pipe, a socket, a device or a link that leads nowhere"
    # A Maildir's Inbox holds all its other folders, Junk among them.
    if in_maildir and entry.is_dir() and _is_maildir(entry.path):
        return "it is another folder of the Maildir; name it to have it read"
    if entry.name.startswith("."):
        return "it is hidden; name it to have it read"
    if label == "ham" and is_junk_or_trash(entry.name):
        return "it is named as a folder of spam or deleted mail; name it to have it read as ham"
    return ""
