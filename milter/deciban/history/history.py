"""The history as the trainer uses it: filled from the queue, and kept within its limits.

Nothing here is training. So when the file fails, it is set aside, and mail and lessons go on.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

import msgspec

from deciban.history.file import HistoryFile, Row
from deciban.history.query import Query
from deciban.history.queue import Queue
from deciban.history.records import Received, Record
from deciban.monitoring import counters
from deciban.monitoring.log import RateLimitedLog
from deciban.settings import Settings
from deciban.store.copies import Copy

FILE_NAME = "history.sqlite"
# Of a message that went to very many, the latest deliveries are enough to choose from.
MOST_DELIVERIES = 100

_HOUR, _DAY = 3600, 86_400
_LONGEST_WAIT_SECONDS = 1
# What a record may take in the file besides its own bytes: half-empty pages, and an index key for
# each address. Pages of the tables' roots come on top.
_OVERHEAD, _SPARE_BYTES = 3, 64 << 10


class History:
    def __init__(self, settings: Settings, queue: Queue, own: counters.Row) -> None:
        self.settings = settings
        self._queue, self._own = queue, own
        self._path = settings.state / FILE_NAME
        self._file: HistoryFile | None = None
        self._listeners: list[Callable[[Sequence[Record]], None]] = []
        self._caught_up = 0.0
        self._log = RateLimitedLog()

    def subscribe(self, listener: Callable[[Sequence[Record]], None]) -> None:
        """It hears of all that comes over the queue, once the history has it."""
        self._listeners.append(listener)

    def record(self, record: Record) -> None:
        """For a judgement that the trainer itself made."""
        self._own[counters.HISTORY_DROPPED] += not self._queue.lanes[-1].put(record)
        self.catch_up()

    def catch_up_when_due(self) -> None:
        """A transaction costs as much as twenty messages in it, so they wait for company."""
        waited = time.monotonic() - self._caught_up
        if waited >= _LONGEST_WAIT_SECONDS or any(lane.is_filling() for lane in self._queue.lanes):
            self.catch_up()

    def catch_up(self) -> None:
        """Takes in what the workers have queued. Call it before a search."""
        self._caught_up = time.monotonic()
        records = self._queue.take()
        arrivals = [record for record in records if isinstance(record, Received)]
        if arrivals and self.settings.history_hours:
            unstored = len(arrivals)
            with self._failing_softly():
                for some in self._in_portions(sorted(arrivals, key=lambda r: r.judged.time)):
                    self._opened().add(some)
                self._opened().commit()
                unstored = 0
            self._own[counters.HISTORY_DROPPED] += unstored
        if records:
            for listener in self._listeners:
                listener(records)

    def scan(self, query: Query) -> Iterator[Row | None]:
        """The latest first, with a None wherever the caller may do other work."""
        if self.settings.history_hours:
            since = max(query.since, time.time() - self.settings.history_hours * _HOUR)
            with self._failing_softly():
                yield from self._opened().search(msgspec.structs.replace(query, since=since))

    def find(self, query: Query, most: int | None = None) -> list[Row]:
        """For a query by id or digest, which is quick."""
        return list(islice(filter(None, self.scan(query)), most))

    def copy(self, row: Row) -> Copy | None:
        """What a lesson can be made of: the text if it is kept, else the tokens if those are."""
        with self._failing_softly():
            return self._opened().copy(row)
        return None

    def drop(self, rows: Sequence[Row]) -> None:
        with self._failing_softly():
            for row in rows:
                self._opened().drop(row)
            self._opened().commit()

    def drop_text(self, digest: bytes) -> None:
        if self._file and self._file.text_bytes:
            with self._failing_softly():
                for row in self.find(Query(digest=digest)):
                    self._opened().drop_texts(range(row.number, row.number + 1))
                self._opened().commit()

    def clear(self) -> None:
        self._close()
        for name in (FILE_NAME, f"{FILE_NAME}-journal"):
            self._path.with_name(name).unlink(missing_ok=True)

    def size(self) -> int:
        try:
            return self._path.stat().st_size
        except OSError:
            return 0

    def sweep(self) -> None:
        """Drops what is too old, and follows a change of the limits."""
        settings, now = self.settings, time.time()
        if not settings.history_hours:
            self.clear()
            return
        with self._failing_softly():
            file = self._opened()
            # What is dated far ahead came under a wrong clock, and must not hold up the rest.
            since = now - settings.keep_recent_hours * _HOUR
            file.drop_texts(range(file.first_between("texts", since, now + _DAY)))
            since = now - settings.history_hours * _HOUR
            file.drop_before(file.first_between("messages", since, now + _DAY))
            self._make_room(0)
            file.commit()
            if self.size() > self._most_bytes() + self._most_text_bytes():
                file.shrink()

    def _in_portions(self, records: list[Received]) -> Iterator[list[Received]]:
        """Makes room before each, so that the file never grows past its limit."""
        portion: list[Received] = []
        size, most = 0, self._most_bytes() // 64
        for record in records:
            portion.append(record)
            size += len(record.tokens) + len(msgspec.msgpack.encode(record.judged))
            if size > most or record.text or record is records[-1]:
                self._make_room(_OVERHEAD * size)
                yield portion
                portion, size = [], 0

    def _make_room(self, more: int) -> None:
        file = self._opened()
        while file.text_bytes > self._most_text_bytes() and (texts := file.span("texts")):
            file.drop_texts(range(_a_little_into(texts)))
        room = self._most_bytes() - more - _SPARE_BYTES
        while file.used_bytes() - file.text_bytes > room and (messages := file.span()):
            # Tokens take most of the room, and the older ones matter least.
            if len(tokens := file.span("tokens")) > len(messages) // 4:
                file.drop_tokens_before(_a_little_into(tokens))
            else:
                file.drop_before(_a_little_into(messages))

    def _most_bytes(self) -> int:
        return self.settings.history_mb * 10**6

    def _most_text_bytes(self) -> int:
        return self.settings.keep_recent_mb * 10**6 if self.settings.keep_recent_hours else 0

    def _opened(self) -> HistoryFile:
        self._file = self._file or HistoryFile(self._path)
        return self._file

    def _close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    @contextmanager
    def _failing_softly(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            self._fail(f"cannot use {self._path}: {error}")
        except (sqlite3.DatabaseError, msgspec.DecodeError, ValueError):
            self._fail(f"{self._path} is damaged, so the history starts anew")
            self.clear()

    def _fail(self, reason: str) -> None:
        self._own[counters.ERRORS["history"]] += 1
        self._log(f"error: history: {reason}")
        self._close()


def _a_little_into(numbers: range) -> int:
    return numbers.start + min(len(numbers) // 64, 2000) + 1
