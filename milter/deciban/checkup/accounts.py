"""Tries things as another user, since modes alone miss ACLs and closed folders. Needs root."""

import os
import pwd
import socket
from collections.abc import Callable, Iterable


def refusal(
    account: pwd.struct_passwd, action: Callable[[], object], more_groups: Iterable[int] = ()
) -> str | None:
    """The error that the action raises for that user, or None if it works."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.setgroups([*os.getgrouplist(account.pw_name, account.pw_gid), *more_groups])
            os.setgid(account.pw_gid)
            os.setuid(account.pw_uid)
            action()
        except Exception as error:
            reason = getattr(error, "strerror", None) or str(error) or repr(error)
            os.write(writing, reason.encode(errors="replace")[:1000])
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, errors="replace") as pipe:
        reason = pipe.read()
    os.waitpid(child, 0)
    return reason or None


def cannot_connect(account: pwd.struct_passwd, path: str) -> str | None:
    return refusal(account, lambda: socket.socket(socket.AF_UNIX).connect(path))


def cannot_read(
    account: pwd.struct_passwd, path: str, more_groups: Iterable[int] = ()
) -> str | None:
    return refusal(account, lambda: open(path, "rb").close(), more_groups)
