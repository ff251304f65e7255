"""Who is at the other end of the control socket, as the kernel tells it."""

import grp
import os
import pwd
import re
import socket
import struct
from array import array
from contextlib import suppress
from typing import NamedTuple

from deciban.errors import DeniedError, UsageError
from deciban.settings import Settings

_SO_PEERGROUPS = 59
# The largest buffer that getsockopt takes: 256 groups.
_GROUPS_BYTES = 1024


class Peer(NamedTuple):
    uid: int
    account: str
    admin: bool

    def as_option(self) -> str:
        return f"{self.uid}:{'admin' if self.admin else 'trainer'}"


def on_behalf_of(sender: Peer, option: str) -> Peer:
    """A worker passes on a lesson from spamd with the `as_option` of the one who called it."""
    if sender.uid != os.geteuid():
        raise DeniedError("peer= is for the daemon's own workers")
    if not (named := re.fullmatch(r"([0-9]{1,10}):(admin|trainer)", option)):
        raise UsageError("write peer=UID:admin or peer=UID:trainer")
    uid = int(named[1])
    return Peer(uid, _account(uid), named[2] == "admin")


def _account(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def identify(connection: socket.socket, settings: Settings) -> Peer:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    _, uid, gid = struct.unpack("iII", credentials)
    groups = {gid}
    with suppress(OSError):
        groups.update(
            array("I", connection.getsockopt(socket.SOL_SOCKET, _SO_PEERGROUPS, _GROUPS_BYTES))
        )
    return peer_of(uid, groups, settings)


def peer_of(uid: int, groups: set[int], settings: Settings) -> Peer:
    account = _account(uid)
    if uid in (0, os.geteuid()):
        return Peer(uid, account, admin=True)
    for name, admin in ((settings.admin_group, True), (settings.trainer_group, False)):
        if _is_member(account, groups, name):
            return Peer(uid, account, admin)
    raise DeniedError(
        f"{account} may not use deciban; add that user to the group {settings.trainer_group} "
        f"(to teach) or {settings.admin_group} (for everything)"
    )


def _is_member(account: str, groups: set[int], name: str) -> bool:
    """Servers such as Dovecot drop their other groups, so the group file counts as well."""
    try:
        group = grp.getgrnam(name)
    except (KeyError, ValueError):
        return name.isdecimal() and int(name) in groups
    return group.gr_gid in groups or account in group.gr_mem
