# cython: boundscheck=False, wraparound=False
"""The words of the textbook model, and their 64-bit keys."""

import re

import cython
import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words: each pair of neighbours
# stands in for one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")


def words_of(text: str) -> list[str]:
    """Each word once."""
    text = text.lower()
    return list(
        dict.fromkeys(_WORD.findall(text) + ([] if text.isascii() else _PAIR.findall(text)))
    )


def keys_of(words: list[str]) -> Keys:
    """Wide enough that words do not collide, and never zero."""
    keys = np.empty(len(words), np.uint64)
    out = cython.declare(cython.ulonglong[::1], keys)
    multiplier: cython.ulonglong = 0x9E3779B97F4A7C15
    key: cython.ulonglong
    i: cython.Py_ssize_t
    word: str
    letter: cython.Py_UCS4
    for i, word in enumerate(words):
        key = 1
        for letter in word:
            key = (key ^ ord(letter)) * multiplier
            key ^= key >> 29
        out[i] = max(key, 1)
    return keys
