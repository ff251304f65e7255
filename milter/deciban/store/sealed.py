"""Small values with a checksum, since LMDB has none of its own."""

from typing import TypeVar
from zlib import crc32

import msgspec

Value = TypeVar("Value")


def seal(value: object) -> bytes:
    encoded = msgspec.msgpack.encode(value)
    return encoded + crc32(encoded).to_bytes(4)


def unseal(sealed: bytes, kind: type[Value]) -> Value:
    """Raises ValueError if the bytes have changed."""
    encoded = sealed[:-4]
    try:
        if crc32(encoded) == int.from_bytes(sealed[-4:]):
            return msgspec.msgpack.decode(encoded, type=kind)
    except msgspec.DecodeError:
        pass
    raise ValueError(f"the stored {kind.__name__.lower()} does not match its checksum")
