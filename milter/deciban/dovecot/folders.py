"""Reads users' mail through doveadm: any format, compressed or encrypted, and none marked read."""

import pwd
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby

from deciban.client.mailboxes.files import LARGEST_MESSAGE
from deciban.client.mailboxes.skipped import Report, Unreadable
from deciban.dovecot.programs import command_line, failure, run

Place = tuple[str, str]
"""A folder's GUID and a message's UID."""

_BLOCK_BYTES = 1 << 18
# Linux allows one argument 128 KiB.
_UIDS_IN_A_FETCH = 5000
_FIRST_UID_OF_A_PERSON, _NOBODY = 1000, 65534


def mail_users() -> list[str]:
    """Debian's Dovecot lists system accounts too, and a search would write in their homes."""
    names = dict.fromkeys(run("doveadm", "user", "*").splitlines())
    system = {
        account.pw_name
        for account in pwd.getpwall()
        if account.pw_uid < _FIRST_UID_OF_A_PERSON or account.pw_uid == _NOBODY
    }
    return [name for name in names if name not in system]


def search(user: str, query: list[str]) -> list[Place]:
    """Oldest first within each folder. See doveadm-search-query(7)."""
    # With a wildcard beside it, a folder that this user lacks is no error.
    found = run("doveadm", "search", "-u", user, "mailbox", "*", *query)
    return [(guid, uid) for guid, uid in map(str.split, found.splitlines())]


def fetch(user: str, places: list[Place], report: Report) -> Iterator[tuple[str, bytes]]:
    """(name, bytes) of each message. Starting doveadm costs ten lessons, so one run reads many."""
    for guid, group in groupby(places, key=lambda place: place[0]):
        uids = [uid for _, uid in group]
        for at in range(0, len(uids), _UIDS_IN_A_FETCH):
            yield from _fetch(user, guid, ",".join(uids[at : at + _UIDS_IN_A_FETCH]), report)


def _fetch(user: str, guid: str, uids: str, report: Report) -> Iterator[tuple[str, bytes]]:
    command = command_line("doveadm", "-f", "pager", "fetch", "-u", user, "mailbox-guid uid text")
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [*command, "mailbox-guid", guid, "uid", uids],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as doveadm,
    ):
        assert doveadm.stdout
        blocks = iter(partial(doveadm.stdout.read, _BLOCK_BYTES), b"")
        # No sender knows the folder's GUID, so no message can pass for two.
        for record in _split(blocks, f"mailbox-guid: {guid}\nuid: ".encode()):
            uid, _, raw = record.partition(b"\ntext:\n")
            name = f"{user}, UID {uid[:20].decode(errors='replace')}"
            if len(raw) > LARGEST_MESSAGE:
                report(Unreadable(name, f"it is larger than {LARGEST_MESSAGE >> 20} MiB"))
            elif raw := raw.removesuffix(b"\f\n"):
                yield name, raw
        if doveadm.wait():
            errors.seek(0)
            report(Unreadable(f"mail of {user}", failure("doveadm", 1, errors.read())))


def _split(blocks: Iterable[bytes], separator: bytes) -> Iterator[bytes]:
    unsplit = bytearray()
    for block in blocks:
        searched = max(0, len(unsplit) - len(separator))
        unsplit += block
        while (at := unsplit.find(separator, searched)) >= 0:
            yield bytes(unsplit[:at])
            del unsplit[: at + len(separator)]
            searched = 0
    yield bytes(unsplit)
