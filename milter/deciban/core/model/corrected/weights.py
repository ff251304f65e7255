# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The arithmetic on rows: weight, summed squared gradient, spam count, ham count."""

import cython
import numpy as np
from cython.cimports.libc.math import sqrt

from deciban.core.model.table import Rows


@cython.cfunc
def _strength(s: float, h: float, spam: float, ham: float) -> float:
    a: float = (s + 0.5) / (spam + 1)
    b: float = (h + 0.5) / (ham + 1)
    return 0.3 + 2 * abs(a - b) / (a + b)


def margin(rows: Rows, spam: float, ham: float) -> float:
    counts = cython.declare(cython.uint[:, ::1], rows)
    floats = cython.declare(cython.float[:, ::1], rows.view(np.float32))
    total: float = 0
    norm: float = 1e-9
    i: cython.Py_ssize_t
    for i in range(counts.shape[0]):
        value: float = _strength(counts[i, 2], counts[i, 3], spam, ham)
        total += value * floats[i, 0]
        norm += value * value
    return float(total / sqrt(norm))


def step(rows: Rows, spam: float, ham: float, error: float) -> None:
    counts = cython.declare(cython.uint[:, ::1], rows)
    floats = cython.declare(cython.float[:, ::1], rows.view(np.float32))
    norm: float = 1e-9
    i: cython.Py_ssize_t
    for i in range(counts.shape[0]):
        norm += _strength(counts[i, 2], counts[i, 3], spam, ham) ** 2
    for i in range(counts.shape[0]):
        slope: float = error * _strength(counts[i, 2], counts[i, 3], spam, ham) / sqrt(norm)
        floats[i, 1] += slope * slope
        floats[i, 0] += 8 * slope / sqrt(1 + floats[i, 1] / 0.003)
