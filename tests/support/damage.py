"""Damage to a daemon's database, as a disk would do it."""

import mmap

import lmdb

PAGE = mmap.PAGESIZE


def overwrite(data, offset, noise):
    with data.open("r+b") as file:
        file.seek(offset)
        file.write(noise)


def pages_holding(data, piece):
    """Those that are free, and hold an old version, too."""
    content, found, start = data.read_bytes(), set(), 0
    while start := content.find(piece, start) + 1:
        found.add(start // PAGE)
    assert found
    return found


def stored(state, section):
    """The daemon may be running."""
    with lmdb.open(str(state), readonly=True, max_dbs=9, lock=False) as env, env.begin() as txn:
        return dict(txn.cursor(env.open_db(section, txn=txn, create=False)))


def damage_copy(state, digest):
    """Changes some bytes in the stored message of a lesson. The daemon must be stopped."""
    stamps = [key[16:] for key in stored(state, b"events") if key.hex().startswith(digest)]
    with lmdb.open(str(state), max_dbs=9, map_size=1 << 32) as env, env.begin(write=True) as txn:
        copies = env.open_db(b"copies", txn=txn)
        copy = txn.get(stamps[0], db=copies)
        txn.put(stamps[0], copy[:40] + bytes(20) + copy[60:], db=copies)
