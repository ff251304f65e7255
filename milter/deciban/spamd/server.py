"""A worker's share of the spamd socket: one request on each connection."""

import select
import socket
import threading
import time
from contextlib import suppress
from io import BufferedIOBase
from tempfile import SpooledTemporaryFile
from typing import IO

from deciban.addresses import HEALTH_QUEUE_ID
from deciban.core.delivery import Envelope
from deciban.core.envelope.received import queue_id_of
from deciban.core.envelope.trust import envelope_of
from deciban.core.judgement import Judgement
from deciban.core.message.decoding import unfold
from deciban.core.message.intake import Intake
from deciban.core.message.types import Message
from deciban.core.stamping import stamped, start_of_body
from deciban.errors import DecibanError, NotReadyError, UsageError
from deciban.filtering.outcomes import NO_QUEUE_ID
from deciban.filtering.scorer import Scorer
from deciban.monitoring import counters
from deciban.monitoring.log import RateLimitedLog, describe
from deciban.network.clients import ClientThreads
from deciban.spamd import replies
from deciban.spamd.envelope import completed
from deciban.spamd.request import PIECE_BYTES, Request, read_message, read_request
from deciban.spamd.teaching import Lesson

# From epoll_ctl(2). A Python that was built for an old libc does not name it.
_EPOLLEXCLUSIVE = 1 << 28
MOST_CLIENTS = 128
MOST_LESSONS = 64
"""Of those clients, so that a busy trainer leaves room for mail."""
HEADER_BYTES = 1 << 20
"""Of a message that is sent back. A larger message waits in a file."""

_GRACE_SECONDS = 2
_SILENCE_SECONDS = 30
_LINGER_SECONDS = 2


class SpamdServer:
    def __init__(self, scorer: Scorer, own: counters.Row, listener: socket.socket) -> None:
        self._own = own
        self._scorer = scorer
        self._listener = listener
        self.clients = ClientThreads(self._serve, MOST_CLIENTS, _GRACE_SECONDS)
        self._lesson_room = threading.Semaphore(MOST_LESSONS)
        self._accepting = threading.Lock()
        self._log = RateLimitedLog()

    def serve(self) -> None:
        """Returns after `stop_accepting`, at the next connection."""
        with select.epoll() as poller:
            # So that a connection wakes one worker, and not all.
            poller.register(self._listener, select.EPOLLIN | _EPOLLEXCLUSIVE)
            while poller.poll():
                with self._accepting:
                    if self._listener.fileno() < 0:
                        return
                    self._accept()

    def stop_accepting(self) -> None:
        with self._accepting:
            self._listener.close()

    def _accept(self) -> None:
        try:
            self.clients.admit(self._listener.accept()[0])
        except BlockingIOError:
            pass
        except (OSError, RuntimeError) as error:
            self._log(f"error: spamd: {error}")
            time.sleep(0.1)

    def _serve(self, client: socket.socket) -> None:
        client.settimeout(_SILENCE_SECONDS)
        with suppress(OSError), client.makefile("rb") as stream:
            try:
                # A health check may connect and say nothing.
                if stream.peek(1):
                    self._answer(read_request(stream), stream, client)
            except (ConnectionError, TimeoutError):
                pass
            except Exception as error:
                if not isinstance(error, DecibanError):
                    error = DecibanError(f"the request failed: {describe(error)}")
                self._own[counters.ERRORS["spamd"]] += 1
                self._log(f"spamd: {error}")
                _refuse(client, error)

    def _answer(self, request: Request, stream: BufferedIOBase, client: socket.socket) -> None:
        if request.verb == "PING":
            client.sendall(replies.PONG)
        elif request.verb == "TELL":
            client.sendall(replies.told(*self._tell(request, stream, client)))
        elif request.verb in ("PROCESS", "HEADERS"):
            with self._spool() as spool:
                self._process(request, spool, _take(request, stream, spool), client)
        elif request.verb != "SKIP":
            judgement = self._judge(request, *_take(request, stream))
            text = replies.text(request, judgement)
            client.sendall(replies.verdict(request, judgement, len(text)) + text)

    def _tell(self, request: Request, stream: BufferedIOBase, client: socket.socket) -> list[str]:
        lesson = Lesson(request, client, self._scorer.settings.plain)
        if not self._lesson_room.acquire(blocking=False):
            raise DecibanError(f"{MOST_LESSONS} lessons are waiting for the trainer; try again")
        try:
            with self._spool() as spool:
                for piece in read_message(stream, request):
                    _keep(spool, piece)
                return lesson.teach(spool)
        finally:
            self._lesson_room.release()

    def _spool(self) -> IO[bytes]:
        return SpooledTemporaryFile(HEADER_BYTES, dir=self._scorer.settings.plain.state_dir)

    def _process(
        self, request: Request, spool: IO[bytes], taken: tuple[Intake, bytes], client: socket.socket
    ) -> None:
        size = spool.tell()
        spool.seek(0)
        first = spool.read(HEADER_BYTES)
        end = start_of_body(first) or size
        if end > len(first):
            raise UsageError(f"the message's headers are over the limit of {HEADER_BYTES} bytes")
        policy = self._scorer.settings.policy
        judgement = self._judge(request, *taken)
        head = stamped(first[:end], judgement.headers(policy.header_prefix), policy.header_names())
        if request.verb == "HEADERS":
            client.sendall(replies.verdict(request, judgement, len(head)) + head)
            return
        reply = replies.verdict(request, judgement, len(head) + size - end)
        client.sendall(reply + head + first[end:])
        while piece := spool.read(PIECE_BYTES):
            client.sendall(piece)

    def _judge(self, request: Request, intake: Intake, start: bytes) -> Judgement:
        scorer, settings = self._scorer, self._scorer.settings

        def envelope_for(message: Message) -> Envelope:
            return completed(envelope_of(message, settings.trust), start, request.user)

        queue_id = queue_id_of(map(unfold, intake.values("received"))) or NO_QUEUE_ID
        # The sender may have written that header, and must not hide a message from the history.
        if queue_id == HEALTH_QUEUE_ID:
            queue_id = NO_QUEUE_ID
        try:
            return scorer.score(queue_id, intake, envelope_for, can_stop=False)
        except NotReadyError as error:
            scorer.outcomes.deferred(queue_id, error)
            raise
        except Exception as error:
            scorer.outcomes.failed(queue_id, error)
            raise DecibanError("scoring failed; the log says where") from None


def _take(
    request: Request, stream: BufferedIOBase, spool: IO[bytes] | None = None
) -> tuple[Intake, bytes]:
    """The message, and the first piece of it as it came."""
    intake, start = Intake(), b""
    for piece in read_message(stream, request):
        start = start or piece
        intake.feed(piece)
        if spool is not None:
            _keep(spool, piece)
    return intake, start


def _keep(spool: IO[bytes], piece: bytes) -> None:
    try:
        spool.write(piece)
        spool.flush()
    except OSError as error:
        raise DecibanError(f"cannot hold a large message in state_dir: {error.strerror}") from None


def _refuse(client: socket.socket, error: DecibanError) -> None:
    client.sendall(replies.refusal(error))
    client.shutdown(socket.SHUT_WR)
    # To close with bytes unread would reset the connection, and lose the reply.
    deadline = time.monotonic() + _LINGER_SECONDS
    client.settimeout(_LINGER_SECONDS)
    while time.monotonic() < deadline and client.recv(PIECE_BYTES):
        pass
