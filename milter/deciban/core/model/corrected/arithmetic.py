# cython: cdivision=True
"""Logarithms and powers that give the same bits on every host, which the C library's do not."""

import cython
from cython.cimports.libc.math import floor, frexp, ldexp

_LN2 = cython.declare(cython.const[cython.double], 0.6931471805599453)
DECIBELS_PER_NAT = 4.342944819032518


@cython.ccall
@cython.exceptval(check=False)
def log(x: float) -> float:
    exponent: cython.int = 0
    fraction: float = 2 * frexp(x, cython.address(exponent))
    ratio: float = (fraction - 1) / (fraction + 1)
    series: float = 0
    odd: cython.int
    for odd in range(21, 0, -2):
        series = series * ratio * ratio + 1.0 / odd
    return (exponent - 1) * _LN2 + 2 * ratio * series  # type: ignore[no-any-return]


@cython.ccall
@cython.exceptval(check=False)
def exp(x: float) -> float:
    x = max(-500.0, min(500.0, x))
    doublings: cython.int = cython.cast(cython.int, floor(x / _LN2 + 0.5))
    rest: float = x - doublings * _LN2
    series: float = 1
    term: cython.int
    for term in range(11, 0, -1):
        series = 1 + series * rest / term
    return ldexp(series, doublings)  # type: ignore[no-any-return]


@cython.ccall
@cython.exceptval(check=False)
def logistic(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))
