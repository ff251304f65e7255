"""Finds the messages in standard input, files, folders, Maildirs and mboxes."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from io import BufferedIOBase

from deciban.errors import DecibanError

STANDARD_INPUT = "-"

# Stricter than the standard library, which would split a lone message at each line of its text
# that begins with "From ".
_MBOX_SEPARATOR = rb"\nFrom (?:.{0,400} \d\d?:\d\d.{0,80}|[ -]{0,4}\r?)\n(?=[!-9;-~]{1,200}:)"
_LONGEST_SEPARATOR = 1000
_BLOCK_BYTES = 1 << 16
_BOOKKEEPING = ("dovecot", "maildirfolder", "maildirsize", "subscriptions")
_NOT_MAIL = {
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"\xfd7zXZ": "compressed with xz; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    b"BZh91AY": "compressed with bzip2; unpack it first",
    b"Dovecot-LZ4": "compressed by Dovecot; export it with doveadm",
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"\xd0\xcf\x11\xe0": "an Outlook .msg file; save the message as .eml",
    b"!BDN": "an Outlook .pst file; export it as mbox",
    b"\xff\xfe": "saved as UTF-16; save the message's source unchanged",
    b"\xfe\xff": "saved as UTF-16; save the message's source unchanged",
}

Report = Callable[[DecibanError], None]


def _fail(error: DecibanError) -> None:
    raise error


def mail_files(paths: list[str]) -> list[str]:
    """The files under these paths, in order. No path at all means standard input."""
    try:
        return [file for path in paths or [STANDARD_INPUT] for file in _files_under(path)]
    except OSError as error:
        raise DecibanError(f"cannot read {error.filename}: {error.strerror}") from None


def _files_under(path: str) -> list[str]:
    if path == STANDARD_INPUT:
        return [path]
    if not os.path.isdir(path):
        os.stat(path)
        return [path]
    names = sorted(os.listdir(path))
    # Not a Maildir's own folders: the Inbox holds Junk.
    maildir = [name for name in ("cur", "new") if name in names]
    files = []
    for name in maildir or names:
        inner = os.path.join(path, name)
        if name.startswith((".", *_BOOKKEEPING)) or name.endswith(".msf"):
            continue
        files += _files_under(inner) if os.path.isdir(inner) else [inner]
    return files


def messages_in(files: list[str], report: Report = _fail) -> Iterator[tuple[str, bytes]]:
    """(name, bytes) of each message. A file that cannot be read goes to `report`."""
    for file in files:
        try:
            yield from _messages_of(file)
        except OSError as error:
            report(DecibanError(f"cannot read {file}: {error.strerror}"))
        except DecibanError as error:
            report(error)


def _messages_of(file: str) -> Iterator[tuple[str, bytes]]:
    piped = file == STANDARD_INPUT
    with open(sys.stdin.fileno() if piped else file, "rb", closefd=not piped) as source:
        start = source.read(_BLOCK_BYTES)
        for magic, what in _NOT_MAIL.items():
            if start.startswith(magic):
                raise DecibanError(f"{file} is {what}")
        mbox = start.lstrip(b"\xef\xbb\xbf\r\n")
        in_maildir = os.path.basename(os.path.dirname(file)) in ("cur", "new")
        if in_maildir or not mbox.startswith(b"From "):
            yield file, start + source.read()
            return
        for number, (raw, last) in enumerate(_split_mbox(mbox, source), 1):
            yield file if last and number == 1 else f"{file}:{number}", raw


def _split_mbox(start: bytes, rest: BufferedIOBase) -> Iterator[tuple[bytes, bool]]:
    """Each message, and whether it is the last. Holds one at a time, however large the mbox."""
    separator, unsplit, searched = re.compile(_MBOX_SEPARATOR), bytearray(start), 0
    while True:
        while found := separator.search(unsplit, searched):
            yield bytes(unsplit[: found.start() + 1]), False
            del unsplit[: found.start() + 1]
            searched = 0
        block = rest.read(_BLOCK_BYTES)
        if not block:
            yield bytes(unsplit), True
            return
        searched = max(0, len(unsplit) - _LONGEST_SEPARATOR)
        unsplit += block


def one_message(path: str | None) -> bytes:
    messages = messages_in(mail_files([path] if path else []))
    found = next(messages, None)
    if found is None or next(messages, None) is not None:
        raise DecibanError(f"{path or 'standard input'} must hold exactly one message")
    return found[1]
