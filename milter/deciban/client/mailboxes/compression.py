"""Reads a file in blocks, through the compression that its first bytes name."""

import io
from collections.abc import Iterator
from functools import partial

BLOCK_BYTES = 1 << 16

# Dovecot frames LZ4 in its own way (iostream-lz4.h): this, the size of a chunk when unpacked, and
# then chunks that each start with their packed size. Sizes are four bytes, big-endian.
_DOVECOT_LZ4 = b"Dovecot-LZ4\x0d\x2a\x9b\xc5"
_LARGEST_LZ4_CHUNK = 1 << 20


class DamagedError(Exception):
    """The compressed data is cut short or corrupt."""


def blocks_of(source: io.BufferedReader) -> Iterator[bytes]:
    """A block holds a few megabytes at most, however well the file was compressed."""
    start = source.peek(len(_DOVECOT_LZ4))
    for magic, name in _FORMATS.items():
        if start.startswith(magic):
            return _unpacked(source, name)
    return iter(partial(source.read, BLOCK_BYTES), b"")


_FORMATS = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ\0": "lzma",
    b"\x04\x22\x4d\x18": "lz4.frame",
    b"\x28\xb5\x2f\xfd": "zstandard",
    _DOVECOT_LZ4: "lz4.block",
}


def _unpacked(source: io.BufferedReader, module_name: str) -> Iterator[bytes]:
    from importlib import import_module

    # Imported when needed, since a Dovecot move starts a new process for each message.
    module = import_module(module_name)
    try:
        if module_name == "lz4.block":
            yield from _dovecot_lz4(source)
        elif module_name == "zstandard":
            yield from _zstd(source)
        else:
            with module.open(source) as reader:
                yield from iter(partial(reader.read, BLOCK_BYTES), b"")
    except Exception as error:  # Each library has classes of its own for bad data.
        raise DamagedError(error) from None


def _dovecot_lz4(source: io.BufferedReader) -> Iterator[bytes]:
    import lz4.block

    source.read(len(_DOVECOT_LZ4))
    unpacked_size = min(int.from_bytes(source.read(4)), _LARGEST_LZ4_CHUNK)
    while prefix := source.read(4):
        size = int.from_bytes(prefix)
        chunk = source.read(min(size, _LARGEST_LZ4_CHUNK))
        if len(chunk) < size:
            raise EOFError("the file ends within a chunk")
        yield lz4.block.decompress(chunk, uncompressed_size=unpacked_size)


def _zstd(source: io.BufferedReader) -> Iterator[bytes]:
    """The library's file reader takes a file that was cut short for a whole one."""
    from zstandard import ZstdDecompressor

    decompressor = ZstdDecompressor()
    frame = decompressor.decompressobj()
    # Four bytes can unpack to 128 KiB, so the input goes in by small steps.
    while data := source.read(256):
        while data:
            frame = decompressor.decompressobj() if frame.eof else frame
            yield frame.decompress(data)
            data = frame.unused_data if frame.eof else b""
    if not frame.eof:
        raise EOFError("the file ends within a frame")
