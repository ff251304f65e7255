"""Learns whose mail an address is, from the messages that users teach."""

from deciban.core.envelope.mailboxes import plain_address
from deciban.core.events import Teacher
from deciban.core.identity import digest_of
from deciban.core.message.types import Message
from deciban.core.users.people import address_facts, own_recipient
from deciban.history.history import MOST_DELIVERIES, History
from deciban.history.query import Query, bare_id
from deciban.training.trainer import Trainer
from deciban.users.entries import put


def learn_address(
    trainer: Trainer, history: History, teacher: Teacher, copy: Message, content: bytes
) -> None:
    """A user who has a copy of a message got it at one of the addresses to which it came."""
    identifier = bare_id(copy.header("message-id"))
    recipients = [
        recipient
        for row in history.find(Query(digest=digest_of(content, copy)), MOST_DELIVERIES)
        if bare_id(row.judged.header("message-id")) == identifier
        for recipient in row.judged.envelope.recipients
    ]
    stated = plain_address(copy.header("x-original-to") or copy.header("delivered-to"))
    if address := own_recipient(teacher.user, recipients, stated):
        with trainer.entries() as entries:
            facts = list(address_facts(teacher.user, address, entries))
        for fact in facts:
            put(trainer, fact, teacher)
