"""The backup format: gzipped JSON, one object a line. docs/storage.md describes it."""

import gzip
import time
import zlib
from collections.abc import Iterator
from typing import IO, Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from deciban.core.delivery import Envelope
from deciban.core.events import (
    DAY,
    DIGEST_BYTES,
    Entry,
    Label,
    Source,
    Teacher,
    Teaching,
    entry_digest,
    label_of,
)
from deciban.core.message.types import Message
from deciban.errors import DecibanError
from deciban.store.copies import Copy

VERSION = 2

_LONGEST_LINE = 32 << 20
_GZIP_WINDOW = 31

Time = Annotated[int, Meta(ge=0, le=100_000 * DAY)]
Stamp = Annotated[str, Meta(pattern=r"\A([0-7][0-9a-f]{31})?\Z")]
Uid = Annotated[int, Meta(ge=0, le=1 << 32)]


class Opening(Struct):
    format: Literal["deciban-backup"]
    version: int
    prior_db: Annotated[float, Meta(ge=-7, le=7)] = 0.0
    """The estimate of the `traffic` prior."""
    time_ns: Time = 0
    partial: bool = False
    """It holds only what an erasure took, so it is no replacement for a database."""


class TeachingRecord(Struct, tag_field="kind", tag="teaching", omit_defaults=True):
    digest: Annotated[str, Meta(pattern=rf"\A(?!0+\Z)[0-9a-f]{{{2 * DIGEST_BYTES}}}\Z")]
    label: Label
    time_ns: Time
    uid: Uid
    account: str
    user: str
    message: Message
    source: Source = "import"
    earlier_db: float | None = None
    envelope: Envelope | None = None
    tokenizer: str = ""
    tokens: bytes = b""
    stamp: Stamp = ""

    def copy(self) -> Copy:
        return Copy.of(self.message, self.envelope, self.tokenizer, self.tokens)

    def event(self) -> Teaching:
        teacher = Teacher(self.uid, self.account, self.user)
        stamp, digest = bytes.fromhex(self.stamp), bytes.fromhex(self.digest)
        spam = self.label == "spam"
        return Teaching(stamp, digest, spam, self.time_ns, teacher, self.source, self.earlier_db)


class EntryRecord(Struct, tag_field="kind", tag="entry"):
    entry: str
    """The kind of entry."""
    name: str
    value: str
    time_ns: Time
    uid: Uid
    account: str
    user: str
    stamp: Stamp = ""

    def event(self) -> Entry:
        stamp = bytes.fromhex(self.stamp)
        teacher = Teacher(self.uid, self.account, self.user)
        digest = entry_digest(self.entry, self.name, self.user)
        return Entry(stamp, digest, self.entry, self.name, self.value, self.time_ns, teacher)


Record = TeachingRecord | EntryRecord


class Closing(Struct, tag_field="kind", tag="end", omit_defaults=True):
    teachings: int
    entries: int = 0


class BackupWriter:
    """Each method returns the next bytes of the file."""

    def __init__(self) -> None:
        self._compressor = zlib.compressobj(3, wbits=_GZIP_WINDOW)
        self._counts = Closing(0)
        self._stamped = True

    def open(self, prior_db: float, version: int = VERSION, partial: bool = False) -> bytes:
        self._stamped = version > 1
        if not self._stamped:
            return self._line({"format": "deciban-backup", "version": 1, "prior_db": prior_db})
        return self._line(Opening("deciban-backup", version, prior_db, time.time_ns(), partial))

    def add_teaching(self, teaching: Teaching, copy: Copy) -> bytes:
        self._counts.teachings += 1
        teacher = teaching.teacher
        return self._line(
            TeachingRecord(
                teaching.digest.hex(),
                label_of(teaching.spam),
                teaching.time,
                teacher.uid,
                teacher.account,
                teacher.user,
                copy.message(),
                teaching.source,
                teaching.earlier_db,
                copy.envelope,
                copy.tokenizer,
                copy.tokens,
                teaching.stamp.hex() if self._stamped else "",
            )
        )

    def add_entry(self, entry: Entry) -> bytes:
        self._counts.entries += 1
        teacher = msgspec.structs.astuple(entry.teacher)
        record = EntryRecord(entry.kind, entry.name, entry.value, entry.time, *teacher)
        record.stamp = entry.stamp.hex()
        return self._line(record)

    def close(self) -> bytes:
        return self._line(self._counts) + self._compressor.flush()

    def _line(self, item: object) -> bytes:
        return self._compressor.compress(msgspec.json.encode(item) + b"\n")


def read_backup(file: IO[bytes]) -> Iterator[Opening | Record]:
    """The backup is known to be sound only once this has run to its end."""
    file.seek(0)
    decoder: msgspec.json.Decoder[Record | Closing] = msgspec.json.Decoder(Record | Closing)
    try:
        with gzip.open(file) as lines:
            opening = msgspec.json.decode(lines.readline(_LONGEST_LINE), type=Opening)
            if opening.version > VERSION:
                raise DecibanError(
                    f"the backup has format {opening.version}, newer than this deciban's "
                    f"{VERSION}; nothing was changed. Upgrade deciban"
                )
            yield opening
            counts = Closing(0)
            while not isinstance(item := decoder.decode(lines.readline(_LONGEST_LINE)), Closing):
                counts.teachings += isinstance(item, TeachingRecord)
                counts.entries += isinstance(item, EntryRecord)
                yield item
            # Reading on makes gzip verify its checksum.
            if lines.read(1) or item != counts:
                raise ValueError("its last line does not match the rest")
    except (gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError, ValueError) as error:
        raise DecibanError(
            f"the file is damaged or not a deciban backup ({error}); nothing was changed"
        ) from None
