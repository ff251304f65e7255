# cython: language_level=3
"""The history in SQLite: messages by number, with an index of their own making.

An ordinary index would dirty a page for every key of every message. This one sorts by block of
message numbers first, so writing touches the newest block alone, expiry the oldest, and a search
takes one look into each block.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import cython
import msgspec

from deciban.history.query import Query, keys_of
from deciban.history.records import Judged, Received
from deciban.store.copies import Copy, pack, unpack

_FORMAT = 1
_SCHEMA = f"""
    CREATE TABLE messages (number INTEGER PRIMARY KEY, time, verdict, action, subject, judged);
    CREATE TABLE tokens (number INTEGER PRIMARY KEY, tokens);
    CREATE TABLE texts (number INTEGER PRIMARY KEY, time, copy);
    CREATE TABLE keys (key INTEGER PRIMARY KEY);
    PRAGMA user_version = {_FORMAT};
"""
# The history is not worth a wait for the disk. A kill leaves it whole; a power cut may not.
_SETTINGS = "PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE; PRAGMA secure_delete = ON;"

# An index key is the block, a hash, and the message's place in the block.
_PLACE_BITS = cython.declare(cython.longlong, 13)
_HASH_BITS = cython.declare(cython.longlong, 28)
_LAST_PLACE = cython.declare(cython.longlong, (1 << _PLACE_BITS) - 1)

# An id is in few blocks, so a step of its search can take many.
_BLOCKS_FOR_AN_ID = 256
_ROWS_A_STEP = 500

_DECODER = msgspec.msgpack.Decoder(Judged)


class Row(NamedTuple):
    number: int
    judged: Judged


@cython.cfunc
def _index_key(number: cython.longlong, key: bytes) -> cython.longlong:
    hashed: cython.longlong = crc32(key)
    block: cython.longlong = number >> _PLACE_BITS << _HASH_BITS
    return (block | hashed >> (32 - _HASH_BITS)) << _PLACE_BITS | number & _LAST_PLACE


@cache
def _search_statement(keys: int) -> str:
    """For the messages from :first to :last that have the index keys :key0, :key1 and so on."""
    having = f"""
        SELECT (block << {_PLACE_BITS}) + (own.key & {_LAST_PLACE}) FROM blocks CROSS JOIN keys own
        WHERE own.key BETWEEN start + :key0 AND start + :key0 + {_LAST_PLACE}
    """ + "".join(f" AND own.key - :key0 + :key{i} IN keys" for i in range(1, keys))
    shift = _HASH_BITS + _PLACE_BITS
    return f"""
        WITH RECURSIVE blocks (block, start) AS (
            SELECT :first >> {_PLACE_BITS}, :first >> {_PLACE_BITS} << {shift}
            UNION ALL SELECT block + 1, block + 1 << {shift} FROM blocks
            WHERE block < :last >> {_PLACE_BITS}
        )
        SELECT number, judged FROM messages
        WHERE {f"number IN ({having}) AND +" if keys else ""}
            number BETWEEN :first AND :last
            AND time BETWEEN :since AND :until AND instr(subject, :subject)
            AND :verdict IN ('', verdict) AND :action IN ('', action)
        ORDER BY number DESC LIMIT {_ROWS_A_STEP}
    """


class HistoryFile:
    """Raises sqlite3.Error. Changes last once `commit` is called."""

    def __init__(self, path: Path) -> None:
        path.touch(0o600)
        self._sql = sqlite3.connect(path)
        try:
            self._sql.executescript(_SETTINGS)
            if not self._value("SELECT count(*) FROM sqlite_schema"):
                self._sql.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
            if self._value("PRAGMA user_version") != _FORMAT:
                raise sqlite3.DatabaseError("it has another format")
            self.text_bytes = self._value("SELECT sum(length(copy)) FROM texts")
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._sql.close()

    def commit(self) -> None:
        self._sql.commit()

    def used_bytes(self) -> int:
        pages = self._value("PRAGMA page_count") - self._value("PRAGMA freelist_count")
        return pages * self._value("PRAGMA page_size")

    def shrink(self) -> None:
        self.commit()
        self._sql.execute("VACUUM")

    def span(self, table: str = "messages") -> range:
        """From the first number in the table to the last."""
        ends = f"SELECT (SELECT min(number) FROM {table}), (SELECT max(number) FROM {table})"
        first, last = self._sql.execute(ends).fetchone()
        return range(first, last + 1) if first else range(0)

    def add(self, records: Sequence[Received]) -> None:
        messages, tokens, texts = [], [], []
        keys: set[int] = set()
        number: cython.longlong
        for number, record in enumerate(records, self.span().stop or 1):
            judged = record.judged
            subject, encoded = judged.header("subject").casefold(), msgspec.msgpack.encode(judged)
            messages.append((number, judged.time, judged.verdict, judged.action, subject, encoded))
            tokens.append((number, record.tokens))
            keys.update([_index_key(number, key) for key in keys_of(judged)])
            if record.text:
                texts.append((number, judged.time, copy := pack(record.text)))
                self.text_bytes += len(copy)
        self._sql.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?)", messages)
        self._sql.executemany("INSERT INTO tokens VALUES (?, ?)", tokens)
        self._sql.executemany("INSERT INTO texts VALUES (?, ?, ?)", texts)
        listed = msgspec.json.encode(sorted(keys)).decode()
        self._sql.execute("INSERT OR IGNORE INTO keys SELECT value FROM json_each(?)", [listed])

    def search(self, query: Query) -> Iterator[Row | None]:
        """The latest first. None follows each step, so that the caller can do other work."""
        keys, span = query.keys(), self.span()
        values = msgspec.structs.asdict(query) | {"subject": query.subject.casefold()}
        values |= {f"key{i}": _index_key(0, key) for i, key in enumerate(keys)}
        blocks = _BLOCKS_FOR_AN_ID if query.digest or query.queue_id or query.message_id else 1
        last = span.stop - 1
        while last >= span.start:
            first = max((last >> _PLACE_BITS) - blocks + 1 << _PLACE_BITS, span.start)
            values["first"], values["last"] = first, last
            rows = self._sql.execute(_search_statement(len(keys)), values).fetchall()
            for number, encoded in rows:
                if query.confirms(judged := _DECODER.decode(encoded)):
                    yield Row(number, judged)
            last = (rows[-1][0] if len(rows) == _ROWS_A_STEP else first) - 1
            yield None

    def copy(self, row: Row) -> Copy | None:
        """With its text if that is kept, else with its tokens if those are."""
        for (text,) in self._sql.execute("SELECT copy FROM texts WHERE number = ?", [row.number]):
            return unpack(text)
        judged = row.judged
        found = self._sql.execute("SELECT tokens FROM tokens WHERE number = ?", [row.number])
        for (tokens,) in found:
            return Copy.of(judged.message(), judged.envelope, judged.tokenizer, tokens)
        return None

    def first_between(self, table: str, since: float, until: float) -> int:
        """The number of the first row of that period, else the number after the last."""
        statement = f"SELECT min(number) FROM {table} WHERE time BETWEEN ? AND ?"
        return self._value(statement, since, until) or self.span(table).stop

    def drop_texts(self, numbers: range) -> None:
        rows = "FROM texts WHERE number >= ? AND number < ?"
        self.text_bytes -= self._value(f"SELECT sum(length(copy)) {rows}", *_ends(numbers))
        self._sql.execute(f"DELETE {rows}", _ends(numbers))

    def drop_tokens_before(self, number: int) -> None:
        self._sql.execute("DELETE FROM tokens WHERE number < ?", [number])

    def drop_before(self, number: int) -> None:
        if not self._sql.execute("DELETE FROM messages WHERE number < ?", [number]).rowcount:
            return
        self.drop_texts(range(number))
        self.drop_tokens_before(number)
        block = cython.cast(cython.longlong, 1) << (_HASH_BITS + _PLACE_BITS)
        start = (number >> _PLACE_BITS) * block
        self._sql.execute(
            f"DELETE FROM keys WHERE key < ? AND (key < ? OR key & {_LAST_PLACE} < ?)",
            [start + block, start, number & _LAST_PLACE],
        )

    def drop(self, row: Row) -> None:
        self.drop_texts(range(row.number, row.number + 1))
        for table in ("messages", "tokens"):
            self._sql.execute(f"DELETE FROM {table} WHERE number = ?", [row.number])
        keys = [[_index_key(row.number, key)] for key in keys_of(row.judged)]
        self._sql.executemany("DELETE FROM keys WHERE key = ?", keys)

    def _value(self, statement: str, *values: float) -> int:
        return int(self._sql.execute(statement, values).fetchone()[0] or 0)


def _ends(numbers: range) -> tuple[int, int]:
    return numbers.start, numbers.stop
