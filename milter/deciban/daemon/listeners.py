"""Binds the sockets, unless another daemon has them."""

import grp
import os
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deciban.addresses import Address
from deciban.daemon.state_folder import make_folder
from deciban.errors import ConfigError, DecibanError
from deciban.monitoring.log import log
from deciban.network.tcp import listen_on


@contextmanager
def listening(
    setting: str, address: Address, mode: int, group: str = ""
) -> Iterator[socket.socket]:
    try:
        if isinstance(address, str):
            listener = _unix(address, mode, group)
        else:
            listener = listen_on(address, lambda text: log(f"warning: {setting}: {text}"))
    except socket.gaierror as error:
        # At boot that may mend itself, so the exit code is not the one that prevents a restart.
        raise DecibanError(f"{setting}: cannot resolve {address[0]}: {error.strerror}") from None
    except (OSError, KeyError) as error:
        where = address if isinstance(address, str) else f"{address[0]}:{address[1]}"
        reason = f"there is no group {group}" if isinstance(error, KeyError) else error
        raise ConfigError(f"{setting}: cannot listen on {where}: {reason}") from None
    # Several workers wake for one connection, and those that lose must not wait for the next.
    listener.setblocking(False)
    try:
        yield listener
    finally:
        listener.close()
        if isinstance(address, str):
            Path(address).unlink(missing_ok=True)


def _unix(path: str, mode: int, group: str) -> socket.socket:
    gid = -1 if not group else int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid
    make_folder(Path(path).parent, 0o755)
    _remove_stale(path)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    try:
        os.chown(path, -1, gid)
    except PermissionError:
        raise OSError(f"this user is not in milter_group {group}; add it") from None
    os.chmod(path, mode)
    listener.listen(socket.SOMAXCONN)
    return listener


def _remove_stale(path: str) -> None:
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise OSError("a file that is no socket is in the way; choose another path")
    with socket.socket(socket.AF_UNIX) as caller:
        caller.setblocking(False)
        try:
            caller.connect(path)
        except ConnectionRefusedError:
            os.unlink(path)
            return
    raise OSError("another daemon is listening there; stop it, or choose another path")
