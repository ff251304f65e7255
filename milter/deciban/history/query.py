"""What can be asked of the history, and the keys under which it indexes a message."""

import math

from msgspec import Struct

from deciban.core.envelope.domains import registrable_domain
from deciban.core.envelope.mailboxes import mailbox_of, plain_address
from deciban.core.identity import digest_of
from deciban.history.records import Judged


class Query(Struct, frozen=True):
    """An empty field matches everything."""

    sender: str = ""
    """An address or a domain, of From or of the envelope. A domain includes its subdomains."""
    recipient: str = ""
    subject: str = ""
    """A part of it, in any letter case."""
    since: float = 0
    until: float = math.inf
    verdict: str = ""
    action: str = ""
    queue_id: str = ""
    message_id: str = ""
    digest: bytes = b""

    def keys(self) -> list[bytes]:
        """Every message that matches has all of these. The rarest is likely to be the first."""
        sender = self.sender and _key("from", _indexed(self.sender))
        recipient = self.recipient and _key("to", _indexed(self.recipient))
        by_recipient = recipient and "@" in _as_typed(self.recipient) and "@" not in self.sender
        keys = (
            self.digest,
            self.queue_id and _key("queue", self.queue_id),
            self.message_id and _key("id", bare_id(self.message_id)),
            *((recipient, sender) if by_recipient else (sender, recipient)),
        )
        return [key for key in keys if key]

    def confirms(self, judged: Judged) -> bool:
        """The index holds short hashes, and no subdomains, so it finds a few too many."""
        return (
            self.queue_id in ("", judged.queue_id)
            and (not self.digest or self.digest == digest_of(judged.content, judged.message()))
            and bare_id(self.message_id) in ("", bare_id(judged.header("message-id")))
            and (not self.sender or any(is_at(self.sender, a) for a in _senders(judged)))
            and (
                not self.recipient
                or any(is_at(self.recipient, a) for a in judged.envelope.recipients)
            )
        )


def keys_of(judged: Judged) -> set[bytes]:
    keys = {
        digest_of(judged.content, judged.message()),
        _key("queue", judged.queue_id),
        _key("id", bare_id(judged.header("message-id"))),
    }
    for side, addresses in (("from", _senders(judged)), ("to", judged.envelope.recipients)):
        for address in filter(None, addresses):
            keys.add(_key(side, _untagged(address)))
            keys.add(_key(side, registrable_domain(address.rpartition("@")[2])))
    return keys


def bare_id(message_id: str) -> str:
    return message_id.strip().strip("<>")


def is_at(wanted: str, address: str) -> bool:
    """Whether the address is the one wanted, with or without a +tag, or is in the domain wanted."""
    wanted = _as_typed(wanted)
    if "@" in wanted:
        return wanted in (address, _untagged(address))
    return f".{address.rpartition('@')[2]}".endswith(f".{wanted}")


def _as_typed(text: str) -> str:
    """People paste `Name <address>`, and write `@domain`."""
    return plain_address(text.rpartition("<")[2]).removeprefix("@").rstrip(".")


def _indexed(wanted: str) -> str:
    wanted = _as_typed(wanted)
    return _untagged(wanted) if "@" in wanted else registrable_domain(wanted)


def _senders(judged: Judged) -> set[str]:
    return {mailbox_of(judged.header("from")).address, judged.envelope.sender}


def _untagged(address: str) -> str:
    local, at, domain = address.rpartition("@")
    return local.partition("+")[0] + at + domain


def _key(kind: str, value: str) -> bytes:
    return f"{kind} {value}".encode(errors="replace")
