"""The stored form of a message: MessagePack, compressed with Zstandard."""

import msgspec
import zstandard

from deciban.core.message.types import Message

_COMPRESSOR = zstandard.ZstdCompressor(level=1)
_DECOMPRESSOR = zstandard.ZstdDecompressor()
_DECODER = msgspec.msgpack.Decoder(Message)


def pack(message: Message) -> bytes:
    """One thread at a time."""
    return _COMPRESSOR.compress(msgspec.msgpack.encode(message))


def unpack(copy: bytes) -> Message:
    """Raises ValueError if the bytes are no copy."""
    try:
        return _DECODER.decode(_DECOMPRESSOR.decompress(copy))
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        raise ValueError(f"not a stored message: {error}") from None
