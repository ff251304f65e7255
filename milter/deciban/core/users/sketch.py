# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""A few numbers by which near-copies of a message are found: MinHash, with one permutation.

Each token falls into one of 64 bins, and each bin keeps its least hash. Two messages agree in a bin
as often as a token of either is in both, which is their resemblance.
"""

import cython
from cython.cimports.deciban.core.model.buffers import words_in
from msgspec import Struct

from deciban.core.model.table import Slots

_BINS = cython.declare(cython.const[cython.int], 64)
# Two messages of resemblance 0.8 share one of these bands 19 times in 20.
_BANDS = cython.declare(cython.const[cython.int], 4)
_BINS_IN_A_BAND = cython.declare(cython.const[cython.int], 3)
# Shorter messages are too much alike.
_FEWEST_TOKENS = 32


class Sketch(Struct, frozen=True):
    bands: tuple[int, ...] = ()
    """Keys that a near-copy is likely to share."""
    signature: int = 0
    """One bit of each bin. Never 0 if there are bands."""


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _mixed(value: cython.ulonglong) -> cython.ulonglong:
    value = (value + 1) * cython.cast(cython.ulonglong, 0x9E3779B97F4A7C15)
    value = (value ^ value >> 32) * cython.cast(cython.ulonglong, 0xD6E8FEB86659FD93)
    return value ^ value >> 32


def sketch_of(tokens: Slots) -> Sketch:
    if len(tokens) < _FEWEST_TOKENS:
        return Sketch()
    hashed: cython.p_uint = words_in(tokens, len(tokens))
    least = cython.declare(cython.ulonglong[64])
    empty: cython.ulonglong = ~cython.cast(cython.ulonglong, 0)
    value: cython.ulonglong
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    for i in range(_BINS):
        least[i] = empty
    for i in range(len(tokens)):
        value = _mixed(hashed[i])
        least[value & 63] = min(least[value & 63], value >> 6)

    bands = []
    band: cython.ulonglong = 0
    signature: cython.ulonglong = 1
    for i in range(_BINS):
        # An empty bin borrows from the next, or all short messages would agree in it.
        j = i
        while least[j] == empty:
            j = (j + 1) & 63
        value = _mixed(least[j] + i)
        signature |= (value & 1) << i
        if i < _BANDS * _BINS_IN_A_BAND:
            band = _mixed(band ^ value)
            if (i + 1) % _BINS_IN_A_BAND == 0:
                bands.append(band)
                band = 0
    return Sketch(tuple(bands), signature)


def resemblance(signature: int, other: int) -> float:
    """Estimated to within about 0.1. Bins that differ still agree in half of their bits."""
    return 1 - 2 * (signature ^ other).bit_count() / int(_BINS)
