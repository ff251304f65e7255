"""The backup format: gzipped JSON, one object a line. docs/storage.md describes it."""

import gzip
import zlib
from collections.abc import Iterator
from typing import IO, Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from deciban.core.events import DAY, DIGEST_BYTES, Teacher, Teaching, label_of
from deciban.core.message.types import Message
from deciban.errors import DecibanError

VERSION = 1

_LONGEST_LINE = 32 << 20
_GZIP_WINDOW = 31


class Opening(Struct):
    format: Literal["deciban-backup"]
    version: int
    prior_db: Annotated[float, Meta(ge=-7, le=7)] = 0.0
    """The estimate of the `traffic` prior."""


class Record(Struct, tag_field="kind", tag="teaching"):
    digest: Annotated[str, Meta(pattern=rf"\A(?!0+\Z)[0-9a-f]{{{2 * DIGEST_BYTES}}}\Z")]
    label: Literal["spam", "ham"]
    time_ns: Annotated[int, Meta(ge=0, le=100_000 * DAY)]
    uid: Annotated[int, Meta(ge=0, le=1 << 32)]
    account: str
    user: str
    message: Message

    def teaching(self, stamp: bytes) -> Teaching:
        teacher = Teacher(self.uid, self.account, self.user)
        digest = bytes.fromhex(self.digest)
        return Teaching(stamp, digest, self.label == "spam", self.time_ns, teacher)


class Closing(Struct, tag_field="kind", tag="end"):
    teachings: int


class BackupWriter:
    """Each method returns the next bytes of the file."""

    def __init__(self) -> None:
        self._compressor = zlib.compressobj(3, wbits=_GZIP_WINDOW)
        self._teachings = 0

    def open(self, prior_db: float) -> bytes:
        return self._line(Opening("deciban-backup", VERSION, prior_db))

    def add(self, teaching: Teaching, message: Message) -> bytes:
        self._teachings += 1
        teacher = teaching.teacher
        return self._line(
            Record(
                teaching.digest.hex(),
                label_of(teaching.spam),
                teaching.time,
                teacher.uid,
                teacher.account,
                teacher.user,
                message,
            )
        )

    def close(self) -> bytes:
        return self._line(Closing(self._teachings)) + self._compressor.flush()

    def _line(self, item: Struct) -> bytes:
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
            count = 0
            while isinstance(item := decoder.decode(lines.readline(_LONGEST_LINE)), Record):
                count += 1
                yield item
            # Reading on makes gzip verify its checksum.
            if lines.read(1) or item.teachings != count:
                raise ValueError("its last line does not match the rest")
    except (gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError, ValueError) as error:
        raise DecibanError(
            f"the file is damaged or not a deciban backup ({error}); nothing was changed"
        ) from None
