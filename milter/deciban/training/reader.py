"""Reads the log for the trainer's other parts, which then need no transaction of their own."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager
from typing import TypeVar

from deciban.core.events import Entry, Event, Teaching
from deciban.core.identity import author_of, digest_of
from deciban.core.message.types import Message
from deciban.store.copies import Copy, unpack
from deciban.store.database import Transaction
from deciban.store.log import BUCKETS, Lesson, LessonLog
from deciban.training.pacing import Pacer

Item = TypeVar("Item")


class LogReader:
    def __init__(
        self, log: Callable[[], LessonLog], begin: Callable[[], AbstractContextManager[Transaction]]
    ) -> None:
        self._log, self._begin = log, begin

    def history(self, digest: bytes) -> list[Teaching]:
        """The surviving teachings of one message, oldest first."""
        with self._begin() as txn:
            return self._log().history(txn, digest)

    def lesson(self, digest: bytes) -> Lesson | None:
        with self._begin() as txn:
            return self._log().lesson(txn, self._log().history(txn, digest))

    def lessons(self) -> Iterator[Teaching]:
        """Use it up without awaiting."""
        with self._begin() as txn:
            yield from self._log().lessons(txn)

    def packed(self, teaching: Teaching) -> bytes:
        with self._begin() as txn:
            return self._log().copies.get(txn, teaching)

    def copy(self, teaching: Teaching) -> Copy | None:
        """None if the teaching is gone, or its copy is damaged."""
        try:
            return unpack(self.packed(teaching))
        except ValueError:
            return None

    def digest_for(self, content: bytes, message: Message) -> bytes:
        """A lesson of format 1 keeps its digest, which is of the content alone."""
        digest = digest_of(content, message)
        if digest != content and (old := self.history(content)) and not self.history(digest):
            copy = self.copy(old[0])
            if copy is None or author_of(copy.message()) in (b"", author_of(message)):
                return content
        return digest

    def holds(self, event: Event) -> bool:
        with self._begin() as txn:
            return self._log().holds(txn, event)

    def is_void(self, event: Event, from_any_host: bool = False) -> bool:
        with self._begin() as txn:
            return self._log().is_void(txn, event, from_any_host)

    def is_taken(self, stamp: bytes) -> bool:
        """Whether a teaching of any message has this stamp."""
        with self._begin() as txn:
            return self._log().copies.is_taken(txn, stamp)

    def events(self, bucket: int) -> list[Event]:
        return self.events_of(bytes([bucket]))

    def events_of(self, digest: bytes) -> list[Event]:
        """Those whose digest is this, or starts with it."""
        with self._begin() as txn:
            return list(self._log().events(txn, digest))

    def all_histories(self) -> AsyncIterator[list[Teaching]]:
        """Each message's teachings. Some may be gone by the time the caller asks for their copy."""
        return self._by_bucket(LessonLog.histories)

    def all_entries(self) -> AsyncIterator[Entry]:
        """Those that were removed too, which have no value."""
        return self._by_bucket(LessonLog.entries)

    async def _by_bucket(
        self, read: Callable[[LessonLog, Transaction, bytes], Iterator[Item]]
    ) -> AsyncIterator[Item]:
        pacer = Pacer()
        for bucket in range(BUCKETS):
            with self._begin() as txn:
                items = list(read(self._log(), txn, bytes([bucket])))
            for item in items:
                yield item
                await pacer.give_way()
