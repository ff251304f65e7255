"""Connects sessions to pymilter's C module, whose Python layer would double the cost."""

import socket
import time
from typing import Any

import milter

from deciban.filtering.scorer import Scorer
from deciban.filtering.session import Context, Session

_ACTIONS = milter.ADDHDRS | milter.CHGHDRS | milter.QUARANTINE
_UNWANTED_STEPS = milter.P_NOHELO | milter.P_NODATA | milter.P_NOUNKNOWN | milter.P_NOEOH
# Only the end of a message is answered, so a message takes one round trip.
_UNANSWERED_STEPS = (
    milter.P_NR_CONN | milter.P_NR_MAIL | milter.P_NR_RCPT | milter.P_NR_HDR | milter.P_NR_BODY
)
_NO_REPLY: int = milter.NOREPLY
_CONTINUE: int = milter.CONTINUE


class Callbacks:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self.sessions: set[Session] = set()
        self.last_activity = 0.0

    def serve(self, listener: socket.socket) -> None:
        """Returns only if libmilter gives up."""
        # Any other policy leaves the SMTP client hanging after an exception.
        milter.set_exception_policy(milter.CONTINUE)
        milter.set_flags(_ACTIONS)
        milter.set_connect_callback(self._connect)
        milter.set_envfrom_callback(self._sender)
        milter.set_envrcpt_callback(self._recipient)
        milter.set_header_callback(self._header)
        milter.set_body_callback(self._body)
        milter.set_eom_callback(self._end_of_message)
        milter.set_abort_callback(self._abort)
        milter.set_close_callback(self._close)
        milter.setconn(f"fd:{listener.fileno()}")
        milter.register("deciban", negotiate=self._negotiate)
        milter.main()

    def _negotiate(self, context: Context, options: list[int]) -> int:
        session = Session(self._scorer)
        context.setpriv(session)
        self.sessions.add(session)
        self.last_activity = time.monotonic()
        steps = _UNWANTED_STEPS | _UNANSWERED_STEPS
        if not session.site.policy.stops_mail:
            steps |= milter.P_NORCPT
        options[:] = [options[0] & _ACTIONS, options[1] & steps, 0, 0]
        return _CONTINUE

    def _connect(self, context: Context, hostname: str, family: int, address: Any) -> int:
        session: Session = context.getpriv()
        has_address = family in (socket.AF_INET, socket.AF_INET6)
        session.trusted = has_address and address[0] in session.site.trusted
        return _NO_REPLY

    def _sender(self, context: Context, *arguments: bytes) -> int:
        context.getpriv().begin_message()
        return _NO_REPLY

    def _recipient(self, context: Context, address: bytes, *arguments: bytes) -> int:
        context.getpriv().recipient(address)
        return _NO_REPLY

    def _header(self, context: Context, name: str, value: bytes) -> int:
        context.getpriv().header(name, value)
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
        self.sessions.discard(context.getpriv())
        return _CONTINUE
