"""The `deciban` command for valgrind and QEMU, which lack the address space that LMDB reserves."""

import sys

import lmdb

from deciban.cli.main import main


def with_small_map(open_environment):
    return lambda *path, **options: open_environment(*path, **options | {"map_size": 1 << 30})


if __name__ == "__main__":
    lmdb.Environment = with_small_map(lmdb.Environment)
    sys.exit(main())
