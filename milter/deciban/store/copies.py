"""The stored form of a taught message: MessagePack, compressed with Zstandard."""

import msgspec
import zstandard

from deciban.core.delivery import Delivery, Envelope
from deciban.core.envelope.trust import Trust, envelope_of
from deciban.core.message.types import Message, Part
from deciban.core.model.interface import Features, Model


class Copy(msgspec.Struct, frozen=True, omit_defaults=True):
    """Part of the database and stream formats. Format 1 has the first two fields alone."""

    headers: dict[str, list[str]]
    parts: list[Part]
    from_tree: bool = False
    envelope: Envelope | None = None
    tokenizer: str = ""
    """If set, the copy came from the history: it has a few headers, and tokens for a body."""
    tokens: bytes = b""

    @classmethod
    def of(
        cls, message: Message, envelope: Envelope | None, tokenizer: str = "", tokens: bytes = b""
    ) -> "Copy":
        return cls(message.headers, message.parts, message.from_tree, envelope, tokenizer, tokens)

    def message(self) -> Message:
        return Message(self.headers, self.parts, self.from_tree)

    def delivery(self) -> Delivery:
        message = self.message()
        if self.envelope is None:
            # Without the site's settings, so that every host reads the same.
            return Delivery(message, envelope_of(message, _NO_TRUST))
        return Delivery(message, self.envelope)

    def suits(self, model: Model) -> bool:
        return self.tokenizer in ("", model.tokenizer)

    def features(self, model: Model) -> Features:
        return model.features(self.delivery(), self.tokens if self.tokenizer else None)


_NO_TRUST = Trust()
_COMPRESSOR = zstandard.ZstdCompressor(level=1, write_checksum=True)
_DECOMPRESSOR = zstandard.ZstdDecompressor()
_DECODER = msgspec.msgpack.Decoder(Copy)
# Far above any message that is kept. A damaged frame can claim any size.
_LARGEST_COPY = 64 << 20


def pack(copy: Copy) -> bytes:
    """One thread at a time."""
    return _COMPRESSOR.compress(msgspec.msgpack.encode(copy))


def unpack(packed: bytes) -> Copy:
    """Raises ValueError if the bytes are no copy."""
    try:
        if zstandard.frame_content_size(packed) > _LARGEST_COPY:
            raise ValueError("too large")
        return _DECODER.decode(_DECOMPRESSOR.decompress(packed))
    except (zstandard.ZstdError, msgspec.DecodeError, ValueError):
        # Not the library's words, which may quote mail.
        raise ValueError("not a stored message") from None
