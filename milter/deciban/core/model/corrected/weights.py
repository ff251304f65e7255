# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The arithmetic on one message's rows. Log-odds here are natural, and not yet calibrated."""

import cython
from cython.cimports.libc.math import fabsf, sqrt, sqrtf
from cython.cimports.libc.string import memcpy

from deciban.core.model.corrected.arithmetic import exp, log
from deciban.core.model.corrected.calibration import Calibration
from deciban.core.model.corrected.layout import FRAGMENT_ROWS, WORD_ROWS
from deciban.core.model.table import Rows, Slots

_Row = cython.struct(
    correction=cython.float, squared_gradients=cython.float, spam=cython.int, ham=cython.int
)

_FIRST_WORD = cython.declare(cython.int, WORD_ROWS[0])
_FIRST_FRAGMENT = cython.declare(cython.int, FRAGMENT_ROWS[0])

# In lessons. So little that a token seen in one class alone weighs much: the vote is bounded.
_SMOOTHING = cython.declare(cython.const[cython.double], 0.02)
_LEAST_STRENGTH = cython.declare(cython.const[cython.float], 0.6)
_UNANIMOUS_VOTE = cython.declare(cython.const[cython.double], 8)
_HEADER_SHARE = cython.declare(cython.const[cython.double], 0.35)
_STEP = cython.declare(cython.const[cython.float], 16)
_SETTLING = cython.declare(cython.const[cython.float], 400)
_LEAST_SAY = cython.declare(cython.const[cython.float], 0.5)
# A bare 1 would be a double, and halve the tokens that a loop takes at a time.
_ONE = cython.declare(cython.const[cython.float], 1)
_WORD_SAY = cython.declare(cython.const[cython.float], 3.5)
_HEADER_STRENGTH = cython.declare(cython.const[cython.float], 1.8)
# Fragments overlap, so each says little that is new.
_FRAGMENT_STRENGTH = cython.declare(cython.const[cython.float], 0.7)
_MOST_MEMORISING = cython.declare(cython.const[cython.double], 400)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _rough_log(x: cython.float) -> cython.float:
    """Within 0.006, from the float's own exponent and a parabola through its fraction."""
    bits: cython.int = 0
    memcpy(cython.address(bits), cython.address(x), 4)
    unit: cython.float = 1.0 / (1 << 23)
    bend: cython.float = 0.3466
    ln2: cython.float = 0.693147
    fraction: cython.float = (bits & 0x7FFFFF) * unit
    return ln2 * ((bits - (127 << 23)) * unit + bend * (fraction - fraction * fraction))


@cython.cfunc
@cython.exceptval(check=False)
def _dot(left: cython.p_float, right: cython.p_float, count: cython.Py_ssize_t) -> cython.double:
    """Adds in four lanes, as a processor can at once, and in the same order on every host."""
    lanes = cython.declare(cython.float[4], [0, 0, 0, 0])
    i: cython.Py_ssize_t
    lane: cython.Py_ssize_t
    for i in range(count >> 2):
        for lane in range(4):
            lanes[lane] += left[4 * i + lane] * right[4 * i + lane]
    for i in range(count & ~3, count):
        lanes[0] += left[i] * right[i]
    return lanes[0] + lanes[1] + lanes[2] + lanes[3]


@cython.final
@cython.cclass
class Weighing:
    """A message's log-odds, in two parts that are each a sum over its tokens.

    `vote` is the balance of the tokens' Bayes weights. Unlike their sum it is bounded, so that
    tokens which say the same thing do not pile up. The rest is a logistic regression on the
    tokens, each scaled by the strength of its Bayes weight.

    `without` is the label of a lesson on this very message, which is left out of the counts.
    """

    vote = cython.declare(cython.double, visibility="readonly")
    log_odds = cython.declare(cython.double, visibility="readonly")
    _slots = cython.declare(cython.const[cython.uint][::1])
    _strengths = cython.declare(cython.float[2048])
    _bayes = cython.declare(cython.float[2048])
    _says = cython.declare(cython.float[2048])
    _header_scale: cython.double
    _body_scale: cython.double
    _scale: cython.double
    _count: cython.Py_ssize_t

    def __init__(
        self, slots: Slots, rows: Rows, lessons: Calibration, without: bool | None = None
    ) -> None:
        self._slots = slots
        self._count = min(len(slots), len(rows), 2048)
        row: cython.pointer[_Row] = _rows_of(rows)
        own_spam: cython.int = without is True
        own_ham: cython.int = without is False
        spam: float = max(lessons.spam - own_spam, 0)
        ham: float = max(lessons.ham - own_ham, 0)
        fewer: float = min(spam, ham)
        spam, ham = max(spam, 1), max(ham, 1)
        # A token never seen is likelier in the class of which less has been seen.
        lean: float = sqrt(sqrt(lessons.ham_per_spam()))
        spam_floor: cython.float = _SMOOTHING / sqrt(spam * ham) * lean
        ham_floor: cython.float = _SMOOTHING / sqrt(spam * ham) / lean
        per_spam: cython.float = 1 / spam
        per_ham: cython.float = 1 / ham

        slot: cython.p_int = cython.cast(cython.p_int, cython.address(self._slots[0]))
        bayes: cython.p_float = self._bayes
        strengths: cython.p_float = self._strengths
        says: cython.p_float = self._says
        heard = cython.declare(cython.float[2048])
        header_says = cython.declare(cython.float[2048])
        corrections = cython.declare(cython.float[2048])
        count: cython.Py_ssize_t = self._count
        i: cython.Py_ssize_t
        # Without sums or branches, these loops take several tokens at a time.
        for i in range(count):
            in_spam: cython.int = max(row[i].spam - own_spam, 0)
            in_ham: cython.int = max(row[i].ham - own_ham, 0)
            corrections[i] = row[i].correction
            bayes[i] = _rough_log(
                (in_spam * per_spam + spam_floor) / (in_ham * per_ham + ham_floor)
            )
        for i in range(count):
            in_header: cython.float = slot[i] < _FIRST_WORD
            is_fragment: cython.float = slot[i] >= _FIRST_FRAGMENT
            is_word: cython.float = _ONE - in_header - is_fragment
            heard[i] = _LEAST_STRENGTH + fabsf(bayes[i])
            says[i] = (in_header + is_word * _WORD_SAY + is_fragment) * (
                _LEAST_SAY + fabsf(bayes[i])
            )
            header_says[i] = in_header * says[i]
            strengths[i] = heard[i] * (
                in_header * _HEADER_STRENGTH + is_word + is_fragment * _FRAGMENT_STRENGTH
            )

        # The header has a share of its own, which no length of text can drown.
        header: float = _dot(header_says, heard, count)
        body: float = _dot(says, heard, count) - header
        header_votes: float = _dot(header_says, bayes, count)
        body_votes: float = _dot(says, bayes, count) - header_votes
        header_share: float = _HEADER_SHARE * header / (header + 30)
        # A longer message says somewhat more, and a few lessons say little.
        reach: float = _UNANIMOUS_VOTE * fewer / (fewer + 2.5)
        length: float = exp(0.12 * log((header + body + 30) / 4500))
        self._body_scale = reach * length * (1 - header_share) / (body + 30)
        self._header_scale = reach * _HEADER_SHARE / (header + 30)
        self._scale = 0.5 * exp(-0.4 * log(_dot(strengths, strengths, count) + 100))
        self.vote = header_votes * self._header_scale + body_votes * self._body_scale
        self.log_odds = self.vote + _dot(strengths, corrections, count) * self._scale

    def shares(self, rows: Rows) -> list[float]:
        """What each token adds to `log_odds`."""
        row: cython.pointer[_Row] = _rows_of(rows)
        return [
            self._says[i]
            * self._bayes[i]
            * (self._header_scale if self._slots[i] < _FIRST_WORD else self._body_scale)
            + self._strengths[i] * row[i].correction * self._scale
            for i in range(self._count)
        ]

    def descend(self, table: Rows, error: float) -> None:
        """One step of AdaGrad: a token that has often been corrected moves less."""
        rows: cython.pointer[_Row] = _rows_of(table)
        i: cython.Py_ssize_t
        for i in range(self._count):
            row: cython.pointer[_Row] = rows + self._slots[i]
            gradient: cython.float = error * self._scale * self._strengths[i]
            row.squared_gradients += gradient * gradient
            row.correction += _STEP * gradient / sqrtf(1 + _SETTLING * row.squared_gradients)

    def memorise(self, table: Rows, change: float) -> None:
        """Moves the log-odds by `change` through the rarest tokens, which copies of the message
        share and other mail does not. Those of the header differ from copy to copy."""
        rows: cython.pointer[_Row] = _rows_of(table)
        moves = cython.declare(cython.float[2048])
        effect: float = 1e-9
        i: cython.Py_ssize_t
        for i in range(self._count):
            row: cython.pointer[_Row] = rows + self._slots[i]
            lessons: float = max(row.spam + row.ham, 1)
            weight: float = 0.1 if self._slots[i] < _FIRST_WORD else 1
            moves[i] = weight * self._scale * self._strengths[i] / lessons
            effect += moves[i] * self._scale * self._strengths[i]
        step: float = max(-_MOST_MEMORISING, min(_MOST_MEMORISING, change / effect))
        for i in range(self._count):
            rows[self._slots[i]].correction += step * moves[i]


def count(table: Rows, slots: Slots, spam: bool) -> None:
    rows: cython.pointer[_Row] = _rows_of(table)
    wanted = cython.declare(cython.const[cython.uint][::1], slots)
    is_spam: cython.uint = spam
    i: cython.Py_ssize_t
    for i in range(wanted.shape[0]):
        rows[wanted[i]].spam += is_spam
        rows[wanted[i]].ham += 1 - is_spam


def uncount(table: Rows, slots: Slots, spam: bool) -> None:
    """Also takes from each token's correction the share that one lesson has in it."""
    rows: cython.pointer[_Row] = _rows_of(table)
    slot: cython.uint
    for slot in slots:
        row: cython.pointer[_Row] = rows + slot
        if row.spam if spam else row.ham:
            kept: float = 1 - 1.0 / (row.spam + row.ham)
            row.correction = row.correction * kept if kept else 0
            row.squared_gradients *= kept
            row.spam -= spam
            row.ham -= not spam


@cython.cfunc
def _rows_of(rows: Rows) -> cython.pointer[_Row]:
    words = cython.declare(cython.const[cython.uint][:, ::1], rows)
    return cython.cast(cython.pointer[_Row], cython.address(words[0, 0]))
