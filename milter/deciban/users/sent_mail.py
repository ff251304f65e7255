"""Learns from what logged-in users send: whom they write to, and which mail they answer."""

import os
import pwd
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from deciban.core.delivery import Delivery
from deciban.core.events import DAY, Teacher
from deciban.core.lessons import opinions_of
from deciban.core.users.outgoing import answered_id, facts_of, goes_back_to_author, is_automatic
from deciban.core.users.people import address_facts, people_of, user_name, without_tag
from deciban.errors import DecibanError
from deciban.history.file import Row
from deciban.history.history import MOST_DELIVERIES, History
from deciban.history.query import Query
from deciban.history.records import Record, Sent
from deciban.monitoring.log import RateLimitedLog
from deciban.training.teaching import Subject, Teachers
from deciban.training.trainer import Trainer
from deciban.users.entries import put

# Far above what a person writes, and little of what a stolen account sends.
ENTRIES_A_DAY = 2000


class SentMail:
    def __init__(self, trainer: Trainer, history: History, teachers: Teachers) -> None:
        self._trainer, self._history, self._teachers = trainer, history, teachers
        self._uid = os.geteuid()
        self._account = str(self._uid)
        with suppress(KeyError):
            self._account = pwd.getpwuid(self._uid).pw_name
        self._day, self._spent = 0, Counter[str]()
        self._log = RateLimitedLog()
        history.subscribe(self._take)

    def _take(self, records: Sequence[Record]) -> None:
        for record in records:
            if isinstance(record, Sent):
                try:
                    self._learn_from(Delivery(record.message, record.envelope))
                except DecibanError as error:
                    self._log(f"error: cannot learn from sent mail: {error}")

    def _learn_from(self, sent: Delivery) -> None:
        trainer, user, now = self._trainer, user_name(sent.envelope.login), time.time_ns()
        if self._day != now // DAY:
            self._day, self._spent = now // DAY, Counter()
        if not user or is_automatic(sent) or self._spent[user] >= ENTRIES_A_DAY:
            return
        teacher, answered = Teacher(self._uid, self._account, user), self._answered(sent, user)
        if any(self._is_spam(row, user) for row in answered):
            # "Stop writing to me" makes nobody a correspondent.
            return
        facts = list(facts_of(sent, user, now)) if trainer.settings.remember_correspondents else []
        # A login may send in any name, so only one that agrees with it is believed.
        if user in (sender := without_tag(sent.envelope.sender), sender.partition("@")[0]):
            with trainer.entries() as entries:
                facts += address_facts(user, sender, entries)
        self._spent[user] += sum(put(trainer, fact, teacher) for fact in facts)
        if answered and trainer.settings.learn_from_replies:
            self._spent[user] += 1
            self._teach(answered[0], teacher)

    def _answered(self, sent: Delivery, user: str) -> list[Row]:
        """The deliveries of the message that this answers: the user's own, if that can be told."""
        if not (identifier := answered_id(sent.message)):
            return []
        rows = [
            row
            for row in self._history.find(Query(message_id=identifier), MOST_DELIVERIES)
            if goes_back_to_author(sent, Delivery(row.judged.message(), row.judged.envelope))
        ]
        names = {user, without_tag(sent.envelope.sender)}
        with self._trainer.entries() as entries:
            own = [
                row
                for row in rows
                if any(
                    names.intersection(person)
                    for recipient in row.judged.envelope.recipients
                    for person in people_of(recipient, entries)
                )
            ]
        return own or rows

    def _is_spam(self, row: Row, user: str) -> bool:
        """By this user's word, else by its verdict or anybody's word."""
        opinions = opinions_of(self._trainer.read.history(self._digest(row)))
        for each in opinions:
            if each.teacher.user == user and each.source != "reply":
                return each.spam
        return row.judged.verdict == "spam" or any(each.spam for each in opinions)

    def _teach(self, row: Row, teacher: Teacher) -> None:
        copy = self._history.copy(row)
        if copy and copy.suits(self._trainer.model) and row.judged.verdict != "spam":
            subject = Subject(self._digest(row), copy, row.judged.terms)
            self._teachers.learn(subject, False, teacher, "reply", admin=False)

    def _digest(self, row: Row) -> bytes:
        return self._trainer.read.digest_for(row.judged.content, row.judged.message())
