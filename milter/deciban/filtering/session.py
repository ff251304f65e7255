# cython: language_level=3
"""One SMTP session, as the MTA reports it. It may carry many messages."""

from typing import Any

import cython
import milter

from deciban.core.delivery import Envelope
from deciban.core.envelope.mailboxes import plain_address
from deciban.core.message.intake import RESERVED_HEADERS, Intake
from deciban.errors import NotReadyError
from deciban.filtering.prepared import PreparedSettings
from deciban.filtering.scorer import Scorer

Context = Any
"""pymilter's handle on the connection."""

_REJECTION = ("550", "5.7.1", "Message refused as spam; write to postmaster if it is not")


@cython.final
@cython.cclass
class Session:
    in_message = cython.declare(cython.bint, visibility="readonly")
    _scorer: Scorer
    _settings: PreparedSettings
    _own_headers: frozenset[str]
    _keeps_mail: cython.bint
    _intake: Intake
    _forged: dict[str, int]
    _trusted: cython.bint
    _recipients: list[str]
    _failure: Exception | None

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        # Kept to the end, since what was negotiated depends on it.
        self._settings = scorer.settings
        self._own_headers = self._settings.own_headers
        self._keeps_mail = self._settings.keeps_mail
        self._trusted = False
        self.in_message = False
        self._clear()

    def wants_recipients(self) -> bool:
        return True

    def client(self, address: str) -> None:
        self._trusted = address in self._settings.trusted

    def begin_message(self) -> None:
        if self.in_message:
            self._clear()
        self.in_message = True

    def end_message(self) -> None:
        self._clear()
        self.in_message = False

    def recipient(self, address: bytes) -> None:
        self._recipients.append(plain_address(address.decode(errors="replace")))

    def header(self, name: str, value: bytes) -> None:
        if self._trusted:
            return
        key = name.lower().rstrip()
        if key in self._own_headers:
            self._forged[key] = self._forged.get(key, 0) + 1
            return
        if key not in RESERVED_HEADERS and not self._keeps_mail:
            return
        try:
            self._intake.header(name, value)
        except Exception as error:
            self._failure = error

    def body(self, chunk: bytes) -> None:
        if self._trusted:
            return
        try:
            self._intake.body(chunk)
        except Exception as error:
            self._failure = error

    def answer(self, context: Context) -> int:
        """Edits the headers and gives the verdict. Whatever fails, the message is delivered."""
        queue_id = _macro(context, "i") or "NOQUEUE"
        try:
            if self._trusted:
                self._scorer.record_skip(queue_id, "trusted")
                return int(milter.CONTINUE)
            for name, copies in self._forged.items():
                # From the last, since each deletion renumbers those after it.
                for index in range(copies, 0, -1):
                    context.chgheader(name, index, None)
            if _macro(context, "{auth_authen}"):
                self._scorer.record_skip(queue_id, "authenticated")
                return int(milter.CONTINUE)
            return self._judge(context, queue_id)
        except NotReadyError:
            return int(milter.TEMPFAIL)
        except Exception as error:
            self._scorer.record_failure(queue_id, error)
            return int(milter.CONTINUE)
        finally:
            self.end_message()

    def _judge(self, context: Context, queue_id: str) -> int:
        if self._failure is not None:
            raise self._failure
        policy, envelope = self._settings.policy, Envelope(recipients=tuple(self._recipients))
        judgement = self._scorer.score(queue_id, self._intake, envelope)
        score_db, action = judgement.score_db, judgement.action
        # At the very top: Sieve reads the first of a name, and DKIM signatures survive there.
        for name, value in reversed(judgement.headers(policy.header_prefix)):
            context.addheader(name, value, 0)
        if action == "quarantine":
            context.quarantine(f"spam score {score_db:.1f} dB")
        elif action == "reject":
            context.setreply(*_REJECTION)
        return int(milter.REJECT if action == "reject" else milter.CONTINUE)

    def _clear(self) -> None:
        self._intake = Intake()
        self._forged = {}
        self._recipients = []
        self._failure = None


def _macro(context: Context, name: str) -> str | None:
    try:
        value: str | None = context.getsymval(name)
    except UnicodeDecodeError:
        return "?"
    return value
