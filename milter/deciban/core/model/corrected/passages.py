# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""The passages of a text that are judged on their own, so that padding cannot drown them.

A message's tokens come from the two ends of its text. Every word of the text is looked up here,
wherever it stands, to find the stretch that is most like spam.
"""

import cython
from cython.cimports.deciban.core.model.buffers import words_in

from deciban.core.model.corrected.calibration import Calibration
from deciban.core.model.corrected.layout import MOST_TOKENS, WORD_ROWS
from deciban.core.model.corrected.scanner import every_word
from deciban.core.model.corrected.tokens import TEXT
from deciban.core.model.corrected.weights import bayes_weights
from deciban.core.model.table import TableView

SHORTEST_SEARCHED = 1000
"""A text of fewer characters is judged only as a whole."""
SHORTEST_PASSAGE = 200
DISCOUNT = 4.25
"""What the passage must be ahead of the whole, in calibrated nats. It was picked for being like
spam, and good mail has such passages too: a footer, an advertisement, a quoted offer."""

# No one word makes a passage, and words that say little do not prolong it.
STRONGEST_WORD = 5.0
COST_OF_A_WORD = 0.2
LEAST_SUM = 4.0


def spammiest_passage(text: str, table: TableView, calibration: Calibration) -> str:
    """The run of words with the highest sum of Bayes weights; empty if that sum is low."""
    best: cython.double = LEAST_SUM
    strongest: cython.double = STRONGEST_WORD
    cost: cython.double = COST_OF_A_WORD
    total: cython.double = 0
    weight: cython.double
    start: cython.Py_ssize_t = 0
    best_start: cython.Py_ssize_t = 0
    best_end: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = 0
    i: cython.Py_ssize_t
    while at < len(text):
        slots, ends = every_word(text, at, MOST_TOKENS, TEXT, WORD_ROWS)
        if not len(slots):
            break
        weights: bytearray = bayes_weights(slots, table, calibration.spam, calibration.ham)
        weight_of = cython.cast(cython.p_float, cython.cast(cython.p_char, weights))
        end_of: cython.p_uint = words_in(ends, len(ends))
        for i in range(len(slots)):
            if total <= 0:
                total, start = 0, at
            weight, at = weight_of[i], end_of[i]
            total += max(-strongest, min(weight, strongest)) - cost
            if total > best:
                best, best_start, best_end = total, start, at
        if len(slots) < MOST_TOKENS:
            break
    if not best_end:
        return ""
    # Out of their context, a few words of any message can pass for spam.
    margin = max(SHORTEST_PASSAGE - (best_end - best_start), 0) // 2
    return text[max(best_start - margin, 0) : best_end + margin].strip()
