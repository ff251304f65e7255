"""Which lessons to let go, so that storage stays bounded and no flood pushes out the rest."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import chain
from typing import NamedTuple, TypeVar

from deciban.core.events import Source, Teaching

KEPT_AT_ANY_AGE = 200
# Expiry is followed by a rebuild, so it frees more than it must.
_FILL_AFTER_EXPIRY = 0.95

Key = TypeVar("Key")


class Group(NamedTuple):
    """Teachings that expire oldest first. Not by mail user, since an account can invent those."""

    spam: bool
    account: str
    source: Source


def group_of(teaching: Teaching) -> Group:
    return Group(teaching.spam, teaching.teacher.account, teaching.source)


def expiry_cutoffs(
    times: Mapping[Group, Sequence[int]], most: int, oldest_allowed: int
) -> dict[Group, int]:
    """From each group's sorted times, the last time that expires, where any does."""
    keep = _young_enough(times, oldest_allowed)
    if sum(keep.values()) > most:
        keep = _within(keep, max(2, int(most * _FILL_AFTER_EXPIRY)))
    return {
        group: own[len(own) - keep[group] - 1]
        for group, own in times.items()
        if keep[group] < len(own)
    }


def _young_enough(times: Mapping[Group, Sequence[int]], oldest_allowed: int) -> dict[Group, int]:
    oldest = {}
    for spam in (False, True):
        taught = (
            own[-KEPT_AT_ANY_AGE:]
            for group, own in times.items()
            if group.spam == spam and group.source != "reply"
        )
        oldest[spam] = min([oldest_allowed, *nlargest(KEPT_AT_ANY_AGE, chain(*taught))])
    return {g: len(own) - bisect_left(own, oldest[g.spam]) for g, own in times.items()}


def _within(sizes: Mapping[Group, int], room: int) -> dict[Group, int]:
    """The classes share the room, and each one's groups its share. Replies get what is left."""
    classes = {
        spam: {g: size for g, size in sizes.items() if g.spam == spam and g.source != "reply"}
        for spam in (False, True)
    }
    keep: dict[Group, int] = {}
    for spam, share in _fair_shares({s: sum(c.values()) for s, c in classes.items()}, room).items():
        keep |= _fair_shares(classes[spam], share)
    replies = {group: size for group, size in sizes.items() if group.source == "reply"}
    return keep | _fair_shares(replies, room - sum(keep.values()))


def _fair_shares(sizes: Mapping[Key, int], room: int) -> dict[Key, int]:
    """Max-min fairness: only those that are over an equal share give way."""
    shares: dict[Key, int] = {}
    for key in sorted(sizes, key=lambda key: (sizes[key], repr(key))):
        shares[key] = min(sizes[key], room // (len(sizes) - len(shares)))
        room -= shares[key]
    return shares
