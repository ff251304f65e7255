"""Plays the MTA on a milter socket, honouring what the milter negotiates."""

import re
import socket
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from deciban.addresses import PROBE_QUEUE_ID, Address, family_of
from deciban.errors import UnreachableError

OUTSIDE_CLIENT = "192.0.2.1"
"""An address set aside for documentation, so no site trusts it."""

# At a domain that no sender claims (RFC 2606), so that it is no evidence against any.
_RECIPIENT = "recipient@probe.invalid"

_VERSION, _ALL_ACTIONS = 6, 0x1FF
# Every step may be left out or go unanswered; header values come without their leading space.
_OFFERED_STEPS = 0xFFFFF
# By command: the flag that says "do not send it", and the one that says "I will not answer".
_STEP_FLAGS = {
    b"C": (0x1, 0x1000),
    b"H": (0x2, 0x2000),
    b"M": (0x4, 0x4000),
    b"R": (0x8, 0x8000),
    b"T": (0x200, 0x10000),
    b"L": (0x20, 0x80),
    b"N": (0x40, 0x40000),
    b"B": (0x10, 0x80000),
    b"E": (0, 0),
}
_VERDICTS = {b"a": "accept", b"c": "accept", b"r": "reject", b"t": "tempfail", b"d": "discard"}
_BODY_CHUNK, _LONGEST_HEADER = 65535, 60000
_HEADER = re.compile(rb"([!-9;-~]+)[ \t]*: ?(.*(?:\n[ \t].*)*)(?:\n|\Z)")

Step = tuple[bytes, bytes]
"""A command and its data."""


class Answer(NamedTuple):
    action: str
    """accept, quarantine, reject, tempfail or discard."""
    added: list[tuple[str, str]]
    """In the order in which they would stand in the message."""
    removed: list[tuple[str, int]]
    reply: str = ""


def packet(command: bytes, data: bytes = b"") -> bytes:
    return struct.pack(">I", len(data) + 1) + command + data


def _strings(*strings: str | bytes) -> bytes:
    return b"".join((s if isinstance(s, bytes) else s.encode()) + b"\0" for s in strings)


def greeting_steps(client: str = OUTSIDE_CLIENT) -> list[Step]:
    family = b"6" if ":" in client else b"4"
    return [
        (b"D", b"C" + _strings("j", "localhost")),
        (b"C", _strings("client.example") + family + struct.pack(">H", 25) + _strings(client)),
        (b"H", _strings("client.example")),
    ]


def message_steps(
    raw: bytes,
    queue_id: str = PROBE_QUEUE_ID,
    recipients: Iterable[str] = (_RECIPIENT,),
    authenticated_as: str = "",
) -> Iterator[Step]:
    """The message as Postfix presents it."""
    login = _strings("{auth_authen}", authenticated_as) if authenticated_as else b""
    yield b"D", b"M" + _strings("{mail_addr}", "sender@example.net") + login
    yield b"M", _strings("<sender@example.net>")
    for recipient in recipients:
        yield b"R", _strings(f"<{recipient}>")
    yield b"T", b""
    text = raw.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    position = text.find(b"\n") + 1 if re.match(rb"From +[^ :]", text) else 0
    while header := _HEADER.match(text, position):
        yield b"L", _strings(header[1], header[2].partition(b"\0")[0][:_LONGEST_HEADER])
        position = header.end()
    yield b"N", b""
    body = text[position:].removeprefix(b"\n").replace(b"\n", b"\r\n")
    for start in range(0, len(body), _BODY_CHUNK):
        yield b"B", body[start : start + _BODY_CHUNK]
    yield b"D", b"E" + _strings("i", queue_id)
    yield b"E", b""


def script(steps: Iterable[Step], flags: int) -> list[tuple[bytes, bool]]:
    """The bytes to send under the negotiated flags, in runs, and whether each gets an answer."""
    runs, run = [], []
    for command, data in steps:
        unwanted, unanswered = _STEP_FLAGS.get(command, (0, 0))
        if not flags & unwanted:
            run.append(packet(command, data))
            if command in _STEP_FLAGS and not flags & unanswered:
                runs.append((b"".join(run), True))
                run = []
    return [*runs, (b"".join(run), False)] if run else runs


class Mta:
    """One connection, which like an SMTP session may carry many messages."""

    def __init__(self, address: Address, timeout: float = 30) -> None:
        try:
            self.socket = socket.socket(family_of(address))
            # A Unix socket with a timeout would not wait for room in the listener's queue.
            if not isinstance(address, str):
                self.socket.settimeout(timeout)
                self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.socket.connect(address)
            self.socket.settimeout(timeout)
        except OSError as error:
            place = address if isinstance(address, str) else "{}:{}".format(*address)
            raise UnreachableError(
                f"cannot reach the milter at {place}: {error.strerror or error}"
            ) from None
        self._replies = self.socket.makefile("rb")
        self._send(packet(b"O", struct.pack(">III", _VERSION, _ALL_ACTIONS, _OFFERED_STEPS)))
        self.flags: int = struct.unpack_from(">III", self._receive()[1])[2]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self.socket, self._replies:
            try:
                self.socket.sendall(packet(b"Q"))
            except OSError:
                return

    def present(self, steps: Iterable[Step]) -> Answer:
        return self.play(script(steps, self.flags))

    def play(self, runs: Iterable[tuple[bytes, bool]]) -> Answer:
        answer = Answer("accept", [], [])
        for data, answered in runs:
            self._send(data)
            if answered:
                answer, goes_on = self._answer()
                if not goes_on:
                    break
        return answer

    def _answer(self) -> tuple[Answer, bool]:
        """Also whether the milter wants the rest. One that has accepted answers nothing more."""
        added: list[tuple[str, str]] = []
        removed, held = [], False
        while True:
            command, data = self._receive()
            if command in (b"h", b"i", b"m"):
                index = len(added) if command == b"h" else int.from_bytes(data[:4])
                name, value, *_ = data[0 if command == b"h" else 4 :].decode().split("\0")
                if command == b"m" and not value:
                    removed.append((name, index))
                else:
                    added.insert(index, (name, value))
            elif command == b"q":
                held = True
            elif command == b"y":
                action = "reject" if data.startswith(b"5") else "tempfail"
                return Answer(action, added, removed, data.rstrip(b"\0").decode()), False
            elif command in _VERDICTS or command == b"s":
                action = _VERDICTS.get(command, "accept")
                answer = Answer("quarantine" if held else action, added, removed)
                return answer, command in (b"c", b"s")

    def _send(self, data: bytes) -> None:
        try:
            self.socket.sendall(data)
        except OSError as error:
            raise UnreachableError(f"the milter stopped listening: {error}") from None

    def _receive(self) -> Step:
        try:
            length = int.from_bytes(self._replies.read(4))
            data = self._replies.read(length) if length <= 1 << 20 else b""
        except OSError as error:
            raise UnreachableError(f"the milter did not answer: {error}") from None
        if not data or len(data) < length:
            raise UnreachableError("the other end hung up, or is no milter")
        return data[:1], data[1:]


def present_message(address: Address, raw: bytes, queue_id: str = PROBE_QUEUE_ID) -> Answer:
    """One message from an outside client, on a connection of its own."""
    with Mta(address) as mta:
        return mta.present([*greeting_steps(), *message_steps(raw, queue_id)])
