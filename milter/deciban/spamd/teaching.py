"""TELL, which becomes a LEARN or FORGET with the rights and the name of the caller."""

import socket
from io import BufferedIOBase
from typing import IO, cast

from deciban.client.control import Control, request_line
from deciban.control.access import identify
from deciban.errors import DeniedError, UsageError
from deciban.settings import Settings
from deciban.spamd.request import Request


class Lesson:
    """Checks the request and the caller's rights, before the message is read."""

    def __init__(self, request: Request, caller: socket.socket, settings: Settings) -> None:
        if caller.family != socket.AF_UNIX:
            raise DeniedError("TCP does not say who calls, so TELL needs spamd on a Unix socket")
        self._peer = identify(caller, settings)
        self._control = settings.control_path
        self._words = _command(request.headers)
        # spamc sends the caller's own name if it is given none.
        self._user = request.user if request.user != self._peer.account.lower() else ""

    def teach(self, message: IO[bytes]) -> list[str]:
        """The headers of the reply: none if nothing has changed."""
        if not self._words:
            return []
        line = request_line(
            *self._words, message.tell(), user=self._user or None, peer=self._peer.as_option()
        )
        with Control(self._control) as control:
            result = control.ask(line, cast(BufferedIOBase, message))["result"]
        if self._words[0] == "FORGET":
            return ["DidRemove: local"] if result == "forgotten" else []
        return ["DidSet: local"] if result in ("learned", "relabelled") else []


def _command(headers: dict[str, str]) -> tuple[str, ...]:
    """`remote` asks for a report to other sites' services, which deciban never makes."""
    sets, removes = ("local" in headers.get(name, "") for name in ("set", "remove"))
    if sets and removes:
        raise UsageError("TELL cannot both set and remove local")
    if not sets:
        return ("FORGET",) if removes else ()
    label = headers.get("message-class", "")
    if label not in ("spam", "ham"):
        raise UsageError("Set: local needs Message-class: spam or ham")
    return "LEARN", label
