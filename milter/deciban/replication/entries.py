"""What hosts put in Redis: an entry on the stream for each event, and a report of their own."""

import msgspec

from deciban.core.events import DIGEST_BYTES, EVERY_MESSAGE, HOST_BYTES, Event, Teaching
from deciban.store.copies import unpack

FORMAT = b"2"
# Format 2 only adds fields and a kind of event. A host of format 1 must not pass over those.
_READABLE = (b"1", FORMAT)

EntryId = tuple[int, int]
START: EntryId = (0, 0)
Fields = dict[bytes, bytes]

MARKER: Fields = {b"format": FORMAT}
"""An entry without an event. It gives hosts a common position, and halts those of format 1."""

_EVENTS: msgspec.msgpack.Decoder[Event] = msgspec.msgpack.Decoder(Event)


class UnreadableError(Exception):
    pass


class Report(msgspec.Struct):
    """A host's state. A host of format 1 reads the first three fields, and passes over the rest."""

    time: float
    """By Redis's clock, so that the hosts' own need not agree."""
    position: EntryId
    checksums: list[int] | None
    """Only from a host of format 1 that follows the stream. It compares itself with no other."""
    format: int = 1
    total: int = 0
    """The checksum of all its events."""
    events: int = 0
    settled: bool = False
    """It has read the whole stream, and has nothing left to publish."""
    buckets: bytes = b""
    """The checksum of each bucket, while its total differs from another's."""
    inventory: dict[int, bytes] = {}
    """The marks of its events in some buckets that differ. The others publish what it lacks."""


def parse_id(text: bytes) -> EntryId:
    milliseconds, sequence = text.split(b"-")
    return int(milliseconds), int(sequence)


def format_id(entry: EntryId) -> str:
    return f"{entry[0]}-{entry[1]}"


def encode_entry(event: Event, copy: bytes) -> Fields:
    return {b"format": FORMAT, b"event": msgspec.msgpack.encode(event), b"copy": copy}


def decode_entry(fields: Fields) -> tuple[Event, bytes]:
    found = fields.get(b"format", b"none")
    if found not in _READABLE:
        raise UnreadableError(
            f"has format {found[:20].decode(errors='replace')}, and this deciban reads "
            f"{FORMAT.decode()}"
        )
    try:
        event, copy = _EVENTS.decode(fields[b"event"]), fields[b"copy"]
        if (len(event.stamp), len(event.digest)) != (8 + HOST_BYTES, DIGEST_BYTES):
            raise ValueError("a stamp or digest has the wrong size")
        if isinstance(event, Teaching):
            unpack(copy)
            if event.digest == EVERY_MESSAGE or not 0 <= event.time < 1 << 63:
                raise ValueError("no message has that digest or time")
    except (KeyError, ValueError, msgspec.DecodeError):
        # Not the library's words, which may quote the entry.
        raise UnreadableError("is damaged") from None
    return event, copy
