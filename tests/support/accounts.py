"""Acting as another system account, which needs root."""

import os
from contextlib import contextmanager


@contextmanager
def acting_as(uid, gid, *groups):
    own = os.getgroups()
    try:
        os.setgroups(groups)
        os.setegid(gid)
        os.seteuid(uid)
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.setgroups(own)
