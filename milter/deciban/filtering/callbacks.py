# cython: language_level=3
"""Connects sessions to pymilter's C module, whose Python layer would double the cost."""

import socket
import sys
import time
from collections.abc import Callable
from typing import Any

import cython
import milter
from cython.cimports.deciban.filtering.frame_stacks import reuse_frame_stacks
from cython.cimports.deciban.filtering.thread_state import (
    bind_thread_state,
    find_state_slot,
    unbind_thread_state,
)

from deciban.errors import DecibanError
from deciban.filtering.scorer import Scorer
from deciban.filtering.session import Context, Session
from deciban.filtering.shared_listener import hand_over
from deciban.monitoring.log import RateLimitedLog

_ACTIONS = milter.ADDHDRS | milter.CHGHDRS | milter.QUARANTINE | milter.SETSYMLIST
# Not the end of the headers: without it, libmilter never answers a message that has none.
_UNWANTED_STEPS = milter.P_NOUNKNOWN
# Only the end of a message is answered, so a message takes one round trip.
_UNANSWERED_STEPS = (
    milter.P_NR_CONN | milter.P_NR_MAIL | milter.P_NR_RCPT | milter.P_NR_HDR | milter.P_NR_BODY
) | (milter.P_NR_HELO | milter.P_NR_EOH)
_INTERNET = (int(socket.AF_INET), int(socket.AF_INET6))
_NO_REPLY: int = milter.NOREPLY
_CONTINUE: int = milter.CONTINUE


@cython.final
@cython.cclass
class _OnThisThread:
    """A callback during which CPython knows the thread's state. See thread_state.pxd."""

    _callback: object

    def __init__(self, callback: Callable[..., object]) -> None:
        self._callback = callback

    def __call__(self, *arguments: object) -> object:
        bind_thread_state()
        try:
            return self._callback(*arguments)  # type: ignore[operator]
        finally:
            unbind_thread_state()


class Callbacks:
    def __init__(self, scorer: Scorer, listener: socket.socket) -> None:
        self._scorer = scorer
        # Over TCP, Postfix holds a message back until what it sent before is acknowledged. An
        # answer to DATA carries that acknowledgement, which would otherwise take 40 ms.
        on_tcp = listener.family != socket.AF_UNIX
        self._steps = _UNWANTED_STEPS | _UNANSWERED_STEPS | (0 if on_tcp else milter.P_NODATA)
        self.sessions: set[Session] = set()
        self.last_activity = 0.0
        self._log = RateLimitedLog()
        reuse_frame_stacks()
        self._register()
        self.listener = hand_over(listener)

    def serve(self) -> None:
        """Returns only if libmilter gives up."""
        # pymilter would print a traceback whenever a client's name is not UTF-8.
        sys.excepthook = _OnThisThread(self._report)
        milter.main()

    def _report(self, kind: type[BaseException], *_: object) -> None:
        self._log(f"error: a milter command was ignored after {kind.__name__}")

    def _register(self) -> None:
        if not find_state_slot():
            raise DecibanError("the milter cannot run safely on this Python; use 3.11 to 3.14")
        # Any other policy leaves the SMTP client hanging after an exception.
        milter.set_exception_policy(milter.CONTINUE)
        milter.set_flags(_ACTIONS)
        milter.set_connect_callback(_OnThisThread(self._connect))
        milter.set_helo_callback(_OnThisThread(self._helo))
        milter.set_envfrom_callback(_OnThisThread(self._sender))
        milter.set_envrcpt_callback(_OnThisThread(self._recipient))
        milter.set_header_callback(_OnThisThread(self._header))
        milter.set_eoh_callback(_OnThisThread(self._end_of_headers))
        milter.set_body_callback(_OnThisThread(self._body))
        milter.set_eom_callback(_OnThisThread(self._end_of_message))
        milter.set_abort_callback(_OnThisThread(self._abort))
        milter.set_close_callback(self._close)
        milter.register(
            "deciban", negotiate=_OnThisThread(self._negotiate), data=_OnThisThread(self._data)
        )

    def _negotiate(self, context: Context, options: list[int]) -> int:
        session = Session(self._scorer)
        context.setpriv(session)
        self.sessions.add(session)
        self.last_activity = time.monotonic()
        options[:] = [options[0] & _ACTIONS, options[1] & self._steps, 0, 0]
        # Else the MTA sends only the macros that its own settings list.
        if options[0] & milter.SETSYMLIST:
            context.setsymlist(milter.M_ENVFROM, "{auth_authen}")
            context.setsymlist(milter.M_EOM, "i")
        return _CONTINUE

    def _connect(self, context: Context, hostname: str, family: int, address: Any) -> int:
        if family in _INTERNET:
            context.getpriv().client(hostname, address[0])
        return _NO_REPLY

    def _helo(self, context: Context, name: str) -> int:
        context.getpriv().helo(name)
        return _NO_REPLY

    def _sender(self, context: Context, address: bytes, *arguments: bytes) -> int:
        context.getpriv().begin_message(context, address)
        return _NO_REPLY

    def _recipient(self, context: Context, address: bytes, *arguments: bytes) -> int:
        context.getpriv().recipient(address)
        return _NO_REPLY

    def _data(self, context: Context) -> int:
        return _CONTINUE

    def _header(self, context: Context, name: str, value: bytes) -> int:
        context.getpriv().header(name, value)
        return _NO_REPLY

    def _end_of_headers(self, context: Context) -> int:
        return _NO_REPLY

    def _body(self, context: Context, chunk: bytes) -> int:
        context.getpriv().body(chunk)
        return _NO_REPLY

    def _end_of_message(self, context: Context) -> int:
        session: Session = context.getpriv()
        verdict = session.answer(context)
        self.last_activity = time.monotonic()
        return verdict

    def _abort(self, context: Context) -> int:
        context.getpriv().end_message()
        return _CONTINUE

    def _close(self, context: Context) -> int:
        # It stays bound: pymilter now frees the session, then the state, which empties the slot.
        bind_thread_state()
        self.sessions.discard(context.getpriv())
        return _CONTINUE
