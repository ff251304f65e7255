"""Whether two addresses are one socket, and whether another user can open it."""

import errno
import os
import pwd
import socket

from deciban.addresses import Address, family_of


def leads_to(named: Address, listener: Address) -> bool:
    if isinstance(named, str) and isinstance(listener, str):
        return os.path.realpath(named) == os.path.realpath(listener)
    if isinstance(named, str) or isinstance(listener, str) or named[1] != listener[1]:
        return False
    if listener[0] in ("0.0.0.0", "::"):
        return any(map(_is_this_host, _addresses(named[0])))
    return bool(_addresses(named[0]) & _addresses(listener[0]))


def _addresses(host: str) -> set[str]:
    try:
        return {str(found[4][0]) for found in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return set()


def _is_this_host(address: str) -> bool:
    try:
        with socket.socket(family_of((address, 0))) as trial:
            trial.bind((address, 0))
    except OSError:
        return False
    return True


def refusal(account: pwd.struct_passwd, path: str) -> str | None:
    """Why that user cannot connect. Tries it, as modes alone miss ACLs and folders. Needs root."""
    child = os.fork()
    if child == 0:
        code = errno.EPERM
        try:
            os.initgroups(account.pw_name, account.pw_gid)
            os.setgid(account.pw_gid)
            os.setuid(account.pw_uid)
            code = socket.socket(socket.AF_UNIX).connect_ex(path)
        finally:
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return os.strerror(code) if code else None
