"""Finds the messages in one file: a single message or an mbox, compressed or not."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain

from deciban.client.mailboxes import marks
from deciban.client.mailboxes.compression import BLOCK_BYTES, DamagedError, blocks_of
from deciban.client.mailboxes.folders import STANDARD_INPUT
from deciban.client.mailboxes.mbox import split_mbox
from deciban.client.mailboxes.recognition import header_fields, is_mail, is_plain_text, store_in
from deciban.client.mailboxes.skipped import NotMail, Skipped, Unreadable

LARGEST_MESSAGE = 256 << 20
"""The most that the daemon takes."""

_TOO_LARGE = f"the message is larger than the limit of {LARGEST_MESSAGE >> 20} MiB"
_SECONDS_FOR_A_WRITER = 2

Found = tuple[str, bytes, set[str]]
"""A message's name, its bytes and its marks."""


def read_file(file: str, surely_mail: bool) -> Iterator[Found | Skipped]:
    """With `surely_mail`, text that has no headers is a message too."""
    try:
        with _open(file) as source:
            yield from _contents(file, blocks_of(source), surely_mail)
    except OSError as error:
        yield Unreadable(file, f"cannot read it: {error.strerror}")
    except DamagedError as error:
        yield Unreadable(file, f"its compressed data is damaged ({error})")


def _open(file: str) -> BufferedReader:
    if file == STANDARD_INPUT:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    # Opening a named pipe in the usual way waits for ever if nothing writes to it.
    descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
    if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
        import select

        select.select([descriptor], [], [], _SECONDS_FOR_A_WRITER)
    os.set_blocking(descriptor, True)
    return open(descriptor, "rb")


def _contents(file: str, blocks: Iterator[bytes], surely_mail: bool) -> Iterator[Found | Skipped]:
    head = _first(blocks, BLOCK_BYTES)
    if re.match(rb"[^\r\n]*\r[^\n]", head) and head.count(b"\r") > 2 * head.count(b"\n"):
        # Mac OS 9 and its mail programs ended lines with a bare CR.
        head, blocks = head.replace(b"\r", b"\n"), (b.replace(b"\r", b"\n") for b in blocks)
    start = head.lstrip(b"\xef\xbb\xbf\r\n")
    in_maildir = _is_in_maildir(file)
    if not start:
        # Elsewhere an empty file is an empty mbox, or a mark that a mail server left.
        yield (Unreadable if surely_mail or in_maildir else NotMail)(file, "the message is empty")
    elif start.startswith(b"From ") and is_mail(start) and not _is_delivered(file):
        yield from _mbox(file, chain([start], blocks))
    elif is_mail(start):
        yield _single(file, head, blocks)
    elif (emlx := re.match(rb"(\d{1,10}) *\n", start)) and is_mail(start[emlx.end() :]):
        # Apple Mail writes the message's length, the message and a property list.
        rest, size = start[emlx.end() :] + _first(blocks, LARGEST_MESSAGE), int(emlx[1])
        found = file, rest[:size], marks.marks_in_plist(rest[size:])
        yield found if size <= LARGEST_MESSAGE else Unreadable(file, _TOO_LARGE)
    elif refusal := store_in(file, head):
        yield refusal
    elif surely_mail and is_plain_text(start):
        yield _single(file, head, blocks)
    elif in_maildir:
        advice = "if Dovecot can read it, use `deciban dovecot import`"
        yield Unreadable(file, f"it is not a message, and may be encrypted; {advice}")
    else:
        yield NotMail(file, "it is not a message, since it does not start with mail headers")


def _is_in_maildir(file: str) -> bool:
    folder = os.path.dirname(os.path.abspath(file))
    name = os.path.basename(folder)
    return name == "cur" or (name == "new" and os.path.isdir(f"{folder}/../cur"))


def _is_delivered(file: str) -> bool:
    """A Maildir's file is one message whatever it holds. Its name starts with the time."""
    return _is_in_maildir(file) and os.path.basename(file)[:1].isdecimal()


def _first(blocks: Iterator[bytes], size: int) -> bytes:
    """Takes blocks until they hold `size` bytes, or there are no more."""
    taken = []
    while size > 0 and (block := next(blocks, None)) is not None:
        taken.append(block)
        size -= len(block)
    return b"".join(taken)


def _single(file: str, head: bytes, blocks: Iterator[bytes]) -> Found | Skipped:
    raw = head + _first(blocks, LARGEST_MESSAGE)
    if len(raw) > LARGEST_MESSAGE:
        return Unreadable(file, _TOO_LARGE)
    if file == STANDARD_INPUT:
        return file, raw, set()
    return file, raw, marks.marks_in_name(file) | marks.marks_in_headers(raw, in_mbox=False)


def _mbox(file: str, blocks: Iterator[bytes]) -> Iterator[Found | Skipped]:
    for number, (raw, last) in enumerate(split_mbox(blocks, LARGEST_MESSAGE), 1):
        alone = last and number == 1
        name = file if alone else f"{file}:{number}"
        if raw is None:
            yield Unreadable(name, _TOO_LARGE)
        elif alone and file == STANDARD_INPUT:
            # Delivery agents put a "From " line before the one message that they hand over.
            yield name, raw, set()
        elif number == 1 and _is_folder_data(raw):
            yield Skipped(name, "it is the IMAP server's own record, not a message")
        else:
            yield name, raw, marks.marks_in_headers(raw, in_mbox=True)


def _is_folder_data(raw: bytes) -> bool:
    fields = dict(header_fields(raw))
    return b"x-imap" in fields and b"FOLDER INTERNAL DATA" in fields.get(b"subject", b"")
