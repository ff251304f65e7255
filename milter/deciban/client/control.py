"""The client's end of the control socket."""

import json
import socket
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BufferedIOBase

from deciban.errors import DecibanError, UnreachableError

# Importing `typing` would add a tenth to the time of a whole `deciban learn`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self, TypeVar

    Reply = dict[str, Any]
    Tag = TypeVar("Tag")


def request_line(*words: object, **options: object) -> bytes:
    """Options that are None are left out."""
    pairs = (
        f"{name}={_quoted(str(value))}" for name, value in options.items() if value is not None
    )
    return " ".join([*map(str, words), *pairs]).encode() + b"\n"


def _quoted(text: str) -> str:
    """Percent-encodes, so that a user's name or a Message-ID stays one word on one line."""
    raw = text.encode(errors="surrogateescape")
    return "".join(chr(b) if 32 < b < 127 and b != ord("%") else f"%{b:02X}" for b in raw)


def error_of(reply: "Reply") -> DecibanError:
    kinds = {kind.code: kind for kind in DecibanError.__subclasses__()}
    return kinds.get(reply["code"], DecibanError)(reply["error"])


class Control:
    def __init__(self, path: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.connect(path)
        except OSError as error:
            self._socket.close()
            raise UnreachableError(
                f"cannot reach the daemon at {path}: {error.strerror or error}; "
                "start it, or name its socket with --control"
            ) from None
        self._replies = self._socket.makefile("rb")

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self._replies.close()
        self._socket.close()

    def ask(self, line: bytes, payload: bytes | BufferedIOBase = b"") -> "Reply":
        """Raises the daemon's refusal."""
        self.send(line, payload)
        return self.answer()

    def answer(self) -> "Reply":
        reply = self.receive()
        if not reply["ok"]:
            raise error_of(reply)
        return reply

    def send(self, line: bytes, payload: bytes | BufferedIOBase = b"") -> None:
        # If the daemon has hung up, its last reply says why.
        with suppress(ConnectionError):
            if isinstance(payload, bytes):
                self._socket.sendall(line + payload)
            else:
                self._socket.sendall(line)
                payload.seek(0)
                self._socket.sendfile(payload)

    def receive(self) -> "Reply":
        line = b""
        with suppress(ConnectionError):
            line = self._replies.readline()
        if not line.endswith(b"\n"):
            raise UnreachableError(
                "the daemon went away before it replied; it is safe to try again"
            )
        reply: Reply = json.loads(line)
        return reply

    def receive_bytes(self, count: int) -> bytes:
        return self._replies.read(count)

    def ask_all(
        self, requests: "Iterable[tuple[Tag, bytes, bytes]]"
    ) -> "Iterator[tuple[Tag, Reply]]":
        """Sends (tag, line, payload) without waiting for replies, so lessons share a disk sync."""
        import threading

        tags: deque[Tag] = deque()
        failures: list[BaseException] = []
        pending = threading.Semaphore(0)

        def send_all() -> None:
            try:
                for tag, line, payload in requests:
                    tags.append(tag)
                    pending.release()
                    self.send(line, payload)
            except BaseException as error:
                failures.append(error)
            finally:
                pending.release()

        threading.Thread(target=send_all, daemon=True).start()
        while pending.acquire() and tags:
            yield tags.popleft(), self.receive()
        if failures:
            raise failures[0]
