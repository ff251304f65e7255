# cython: language_level=3
"""One SMTP session, as the MTA reports it. It may carry many messages."""

from typing import Any

import cython
import milter

from deciban.core.delivery import Envelope
from deciban.core.envelope.mailboxes import plain_address
from deciban.core.envelope.networks import plain_ip
from deciban.core.envelope.received import verified_name
from deciban.core.envelope.trust import envelope_of
from deciban.core.message.intake import RESERVED_HEADERS, Intake
from deciban.core.message.types import Message
from deciban.errors import NotReadyError
from deciban.filtering.outcomes import NO_QUEUE_ID
from deciban.filtering.prepared import PreparedSettings
from deciban.filtering.scorer import READ_HEADERS, Scorer
from deciban.history.records import SENT_HEADERS

Context = Any
"""pymilter's handle on the connection."""

MOST_RECIPIENTS = 10_000
"""Ten times what Postfix takes by default. Any more get the message, and no say in its score."""

_REJECTION = ("550", "5.7.1", "Message refused as spam; write to postmaster if it is not")
_DEFERRAL = ("451", "4.3.2", "The spam filter is not ready; try again later")
_WANTED_HEADERS = RESERVED_HEADERS | READ_HEADERS
_LONGEST_NAME = 255


@cython.final
@cython.cclass
class Session:
    in_message = cython.declare(cython.bint, visibility="readonly")
    _scorer: Scorer
    _settings: PreparedSettings
    _own_headers: frozenset[str]
    _trace_headers: frozenset[str]
    _keeps_mail: cython.bint
    _client: str
    _client_name: str
    _helo: str
    _trusted: cython.bint
    _sender: str
    _login: str
    _recipients: list[str]
    _intake: Intake
    _forged: dict[str, int]
    _failure: Exception | None

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._settings = scorer.settings
        self._client = self._client_name = self._helo = ""
        self._own_headers = self._trace_headers = frozenset()
        self._trusted = self.in_message = False
        self._clear()

    def client(self, name: str, address: str) -> None:
        # Only an IPv6 address has several spellings.
        self._client = plain_ip(address) if ":" in address else address
        self._client_name = verified_name(name)

    def helo(self, name: str) -> None:
        self._helo = name[:_LONGEST_NAME].lower()

    def begin_message(self, context: Context, sender: bytes) -> None:
        if self.in_message:
            self._clear()
        self.in_message = True
        # A reload takes effect between messages, also in a session that lasts for hours.
        self._settings = settings = self._scorer.settings
        self._own_headers, self._keeps_mail = settings.own_headers, settings.keeps_mail
        self._trace_headers = settings.trust.headers_needed(self._client)
        self._trusted = settings.skips(self._client)
        self._sender = plain_address(sender.decode(errors="replace"))
        self._login = _macro(context, "{auth_authen}")[:_LONGEST_NAME].lower()

    def end_message(self) -> None:
        self._clear()
        self.in_message = False

    def recipient(self, address: bytes) -> None:
        if len(self._recipients) < MOST_RECIPIENTS:
            self._recipients.append(plain_address(address.decode(errors="replace")))

    def header(self, name: str, value: bytes) -> None:
        key = name.lower().rstrip()
        if key in self._own_headers:
            if not self._trusted:
                self._forged[key] = self._forged.get(key, 0) + 1
        elif self._wants(key):
            try:
                self._intake.header(key, value)
            except Exception as error:
                self._failure = error

    @cython.cfunc
    def _wants(self, header: str) -> cython.bint:
        if self._login:
            return header in SENT_HEADERS
        if self._trusted:
            return False
        return self._keeps_mail or header in _WANTED_HEADERS or header in self._trace_headers

    def body(self, chunk: bytes) -> None:
        if self._trusted or self._login:
            return
        try:
            self._intake.body(chunk)
        except Exception as error:
            self._failure = error

    def answer(self, context: Context) -> int:
        """Edits the headers and gives the verdict. Whatever fails, the message is not lost."""
        queue_id, outcomes = _macro(context, "i") or NO_QUEUE_ID, self._scorer.outcomes
        try:
            for name, copies in self._forged.items():
                # From the last, since each deletion renumbers those after it.
                for index in range(copies, 0, -1):
                    context.chgheader(name, index, None)
            if self._failure is not None:
                raise self._failure
            if not self._trusted and not self._login:
                return self._judge(context, queue_id)
            if self._login:
                self._scorer.report_sent(queue_id, self._intake, self._reported())
            outcomes.skipped(queue_id, "trusted" if self._trusted else "authenticated")
        except NotReadyError as error:
            outcomes.deferred(queue_id, error)
            context.setreply(*_DEFERRAL)
            return int(milter.TEMPFAIL)
        except Exception as error:
            outcomes.failed(queue_id, error)
        finally:
            self.end_message()
        return int(milter.CONTINUE)

    def _judge(self, context: Context, queue_id: str) -> int:
        judgement = self._scorer.score(queue_id, self._intake, self._envelope)
        prefix, action = self._settings.policy.header_prefix, judgement.action
        headers = judgement.headers(prefix)
        if action == "quarantine":
            # Held mail is delivered only if an admin releases it, and must not then go to Junk.
            headers = [each for each in headers if each[0][len(prefix) :] not in ("Flag", "Level")]
        # At the very top: Sieve reads the first of a name, and DKIM signatures survive there.
        for name, value in reversed(headers):
            context.addheader(name, value, 0)
        if action == "quarantine":
            context.quarantine(f"spam score {judgement.score_db:.1f} dB")
        elif action == "reject":
            context.setreply(*_REJECTION)
        return int(milter.REJECT if action == "reject" else milter.CONTINUE)

    def _reported(self) -> Envelope:
        recipients = tuple(self._recipients)
        return Envelope(
            self._client, self._client_name, self._helo, self._sender, recipients, self._login
        )

    def _envelope(self, message: Message) -> Envelope:
        if not self._trace_headers:
            return self._reported()
        return envelope_of(message, self._settings.trust, self._reported())

    def _clear(self) -> None:
        self._intake = Intake()
        self._forged = {}
        self._sender = self._login = ""
        self._recipients = []
        self._failure = None


def _macro(context: Context, name: str) -> str:
    try:
        return context.getsymval(name) or ""
    except UnicodeDecodeError:
        return "?"
