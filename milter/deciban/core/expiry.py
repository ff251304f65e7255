"""Which lessons to let go, so that storage stays bounded and neither class starves."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

KEPT_AT_ANY_AGE = 200
# Expiry is followed by a rebuild, so it frees more than it must.
_FILL_AFTER_EXPIRY = 0.95


def expiry_cutoffs(
    times: Mapping[bool, Sequence[int]], most: int, oldest_allowed: int
) -> dict[bool, int]:
    """From each class's sorted lesson times, the last time that expires, where any does."""
    keep = {
        spam: min(len(own), max(KEPT_AT_ANY_AGE, len(own) - bisect_left(own, oldest_allowed)))
        for spam, own in times.items()
    }
    if sum(keep.values()) > most:
        room = max(2, int(most * _FILL_AFTER_EXPIRY))
        rarer, commoner = sorted(keep, key=keep.__getitem__)
        keep[rarer] = min(keep[rarer], room // 2)
        keep[commoner] = room - keep[rarer]
    return {
        spam: own[len(own) - keep[spam] - 1] for spam, own in times.items() if keep[spam] < len(own)
    }
