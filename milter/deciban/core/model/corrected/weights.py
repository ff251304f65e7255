# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The arithmetic on one message's rows, under the names of docs/model.md.

Log-odds here are natural, and not yet calibrated. Rows hold whole numbers, so that a lesson can be
taken out exactly, and the order of the lessons does not round them differently.
"""

import cython
from cython.cimports.cpython.bytearray import PyByteArray_FromStringAndSize
from cython.cimports.deciban.core.model.buffers import words_in
from cython.cimports.deciban.core.model.corrected.arithmetic import exp, log
from cython.cimports.libc.math import fabsf, sqrt
from cython.cimports.libc.string import memcpy

from deciban.core.model.corrected.layout import (
    FRAGMENT_ROWS,
    HEADER_ROWS,
    MOST_TOKENS,
    MOST_TRAITS,
    ROW_BITS,
    TABLE_ROWS,
    WORD_ROWS,
)
from deciban.core.model.table import ROW_WORDS, Slots, Table, TableView

# `pull` and the top 20 bits of `memory` are sums over the lessons that have the token. The low 12
# bits of `memory` are the check of the token, or _SHARED once two tokens have met in the row.
_Row = cython.struct(pull=cython.int, memory=cython.uint, spam=cython.int, ham=cython.int)
_CHECK_BITS = cython.declare(cython.const[cython.int], 12)
_SHARED = cython.declare(cython.const[cython.uint], 0xFFF)

PULL_UNIT = 1.0 / 65536
MEMORY_UNIT = 1.0 / 8

# docs/model.md says what each of these is for, and what it gains.
SMOOTHING = 0.05
TRAIT_SMOOTHING = 0.7
LEAN = 0.3
LEAST_STRENGTH = 0.55
WORD_SAY = 8.0
HEADER_SHARE = 0.42
REACH = 6.0
REACH_LESSONS = 18.0
LENGTH_POWER = 0.25
TRAIT_GAIN = 35.0
# Sums of squared strengths: of two known tokens, and of a usual message.
SHORT = 40.0
USUAL = 4500.0

_MOST = cython.declare(cython.int, MOST_TOKENS + MOST_TRAITS)
assert _MOST <= 2112, "the arrays of Weighing hold no more"
_ROW_BITS = cython.declare(cython.int, ROW_BITS)
_ROW_MASK = cython.declare(cython.int, TABLE_ROWS - 1)
_FIRST_HEADER = cython.declare(cython.int, HEADER_ROWS[0])
_FIRST_WORD = cython.declare(cython.int, WORD_ROWS[0])
_FIRST_FRAGMENT = cython.declare(cython.int, FRAGMENT_ROWS[0])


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


@cython.cfunc
def _bayes(
    weights: cython.p_float,
    row: cython.pointer[_Row],
    count: cython.Py_ssize_t,
    smoothing: float,
    spam: float,
    ham: float,
    own_spam: cython.int,
    own_ham: cython.int,
) -> cython.void:
    # A token never seen is likelier in the class of which less has been seen.
    lean: float = exp(LEAN * log((ham + 1) / (spam + 1)))
    spam, ham = max(spam, 1), max(ham, 1)
    spam_floor: cython.float = smoothing / sqrt(spam * ham) * lean
    ham_floor: cython.float = smoothing / sqrt(spam * ham) / lean
    per_spam: cython.float = 1 / spam
    per_ham: cython.float = 1 / ham
    i: cython.Py_ssize_t
    # Without sums or branches, such loops take several tokens at a time.
    for i in range(count):
        in_spam: cython.int = max(row[i].spam - own_spam, 0)
        in_ham: cython.int = max(row[i].ham - own_ham, 0)
        weights[i] = _rough_log((in_spam * per_spam + spam_floor) / (in_ham * per_ham + ham_floor))


def bayes_weights(slots: Slots, table: TableView, spam: float, ham: float) -> bytearray:
    """As C floats, for a caller that has many to go through."""
    rows, weights = _gathered(table, slots), bytearray(4 * len(slots))
    out = cython.cast(cython.p_float, cython.cast(cython.p_char, weights))
    _bayes(out, _rows_in(rows), len(slots), SMOOTHING, spam, ham, 0, 0)
    return weights


@cython.final
@cython.cclass
class Weighing:
    """The log-odds of a message's tokens, and of the traits of its sender, which follow them.

    `spam` and `ham` count the lessons. `without` is the label of a lesson on this very message,
    which is left out with its `pull`, and then nothing is taken from memory.
    """

    vote = cython.declare(cython.double, visibility="readonly")
    """The balance of the Bayes weights. Unlike their sum it is bounded, so that tokens which say
    the same thing do not pile up."""
    content = cython.declare(cython.double, visibility="readonly")
    """The vote, the correction and the memory."""
    traits = cython.declare(cython.double, visibility="readonly")
    """The traits' own vote and correction."""
    scale = cython.declare(cython.double, visibility="readonly")
    pull_effect = cython.declare(cython.double, visibility="readonly")
    """How far a pull of 1 by a lesson on this message would move its log-odds."""
    memory_effect = cython.declare(cython.double, visibility="readonly")
    _bayes = cython.declare(cython.float[2112])
    _strengths = cython.declare(cython.float[2112])
    _pulls = cython.declare(cython.float[2112])
    _header_scale: cython.double
    _body_scale: cython.double
    _trait_scale: cython.double
    _memory_scale: cython.double
    _tokens: cython.Py_ssize_t
    _count: cython.Py_ssize_t
    _slots: Slots
    _rows: bytearray

    def __init__(
        self,
        slots: Slots,
        table: TableView,
        spam: float,
        ham: float,
        without: bool | None = None,
        pull: cython.int = 0,
    ) -> None:
        if len(slots) > _MOST:
            raise ValueError(f"a message cannot have {len(slots)} tokens")
        self._slots, self._rows = slots, _gathered(table, slots)
        self._count = self._tokens = len(slots)
        slot: cython.p_int = _slots_in(slots)
        row: cython.pointer[_Row] = _rows_in(self._rows)
        while self._tokens and slot[self._tokens - 1] & _ROW_MASK < _FIRST_HEADER:
            self._tokens -= 1
        own_spam: cython.int = without is True
        own_ham: cython.int = without is False
        spam, ham = max(spam - own_spam, 0), max(ham - own_ham, 0)
        self._weigh(row, 0, self._tokens, SMOOTHING, spam, ham, own_spam, own_ham, pull)
        self._weigh(
            row, self._tokens, self._count, TRAIT_SMOOTHING, spam, ham, own_spam, own_ham, pull
        )
        self._vote(slot, min(spam, ham))
        self._correct()
        if without is None:
            self._recall(slot, row)

    @cython.cfunc
    def _weigh(
        self,
        row: cython.pointer[_Row],
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        smoothing: float,
        spam: float,
        ham: float,
        own_spam: cython.int,
        own_ham: cython.int,
        own_pull: cython.int,
    ) -> cython.void:
        least: cython.float = LEAST_STRENGTH
        bayes: cython.p_float = self._bayes
        strengths: cython.p_float = self._strengths
        pulls: cython.p_float = self._pulls
        i: cython.Py_ssize_t
        _bayes(bayes + start, row + start, end - start, smoothing, spam, ham, own_spam, own_ham)
        for i in range(start, end):
            pulls[i] = row[i].pull - own_pull
        for i in range(start, end):
            strengths[i] = least + fabsf(bayes[i])

    @cython.cfunc
    def _vote(self, slot: cython.p_int, fewer: float) -> cython.void:
        header_says = cython.declare(cython.float[2112])
        body_says = cython.declare(cython.float[2112])
        strengths: cython.p_float = self._strengths
        count: cython.Py_ssize_t = self._tokens
        word_say: cython.float = WORD_SAY
        # A bare 1 would be a double, and halve the tokens that the loop takes at a time.
        one: cython.float = 1
        i: cython.Py_ssize_t
        for i in range(count):
            in_header: cython.float = slot[i] & _ROW_MASK < _FIRST_WORD
            is_fragment: cython.float = slot[i] & _ROW_MASK >= _FIRST_FRAGMENT
            header_says[i] = in_header * strengths[i]
            body_says[i] = ((one - in_header - is_fragment) * word_say + is_fragment) * strengths[i]
        header: float = _dot(header_says, strengths, count)
        body: float = _dot(body_says, strengths, count)
        # A few lessons say little, and a longer text says somewhat more.
        reach: float = REACH * fewer / (fewer + REACH_LESSONS)
        length: float = exp(LENGTH_POWER * log((header + body + SHORT) / USUAL))
        # The header has a share of its own, which no length of text can drown.
        self._header_scale = reach * HEADER_SHARE / (header + SHORT)
        self._body_scale = (reach - self._header_scale * header) * length / (body + SHORT)
        self.vote = self._header_scale * _dot(header_says, self._bayes, count)
        self.vote += self._body_scale * _dot(body_says, self._bayes, count)
        traits: cython.Py_ssize_t = self._count - count
        strengths += count
        self._trait_scale = reach / (_dot(strengths, strengths, traits) + SHORT)
        self.traits = self._trait_scale * _dot(strengths, self._bayes + count, traits)

    @cython.cfunc
    def _correct(self) -> cython.void:
        squares = cython.declare(cython.float[2112])
        strengths: cython.p_float = self._strengths
        count: cython.Py_ssize_t = self._tokens
        i: cython.Py_ssize_t
        for i in range(count):
            squares[i] = strengths[i] * strengths[i]
        size: float = _dot(strengths, strengths, count)
        self.scale = 1 / sqrt(size + SHORT)
        self.content = self.vote + self.scale * PULL_UNIT * _dot(squares, self._pulls, count)
        trait_size: float = 0
        trait_pull: float = 0
        for i in range(count, self._count):
            trait_size += strengths[i]
            trait_pull += strengths[i] * self._pulls[i]
        self.traits += self.scale * TRAIT_GAIN * PULL_UNIT * trait_pull
        self.pull_effect = self.scale * (size + TRAIT_GAIN * trait_size)

    @cython.cfunc
    def _recall(self, slot: cython.p_int, row: cython.pointer[_Row]) -> cython.void:
        rarities = cython.declare(cython.float[2112])
        memories = cython.declare(cython.float[2112])
        in_body = cython.declare(cython.float[2112])
        count: cython.Py_ssize_t = self._tokens
        i: cython.Py_ssize_t
        for i in range(count):
            rarities[i] = _rarity(row + i)
            memories[i] = _memory(row + i)
        for i in range(count):
            in_body[i] = slot[i] & _ROW_MASK >= _FIRST_WORD
            rarities[i] *= in_body[i]
        share: float = 1 / (_dot(in_body, in_body, count) + SHORT)
        self._memory_scale = share * MEMORY_UNIT
        self.content += self._memory_scale * _dot(rarities, memories, count)
        self.memory_effect = share * _dot(rarities, in_body, count)

    def shares(self) -> list[float]:
        """What each token adds to `content`, and then each trait to `traits`."""
        slot: cython.p_int = _slots_in(self._slots)
        row: cython.pointer[_Row] = _rows_in(self._rows)
        shares = []
        i: cython.Py_ssize_t
        for i in range(self._count):
            strength: float = self._strengths[i]
            pull: float = self.scale * PULL_UNIT * strength * self._pulls[i]
            if i >= self._tokens:
                shares.append(TRAIT_GAIN * pull + self._trait_scale * strength * self._bayes[i])
            elif slot[i] & _ROW_MASK < _FIRST_WORD:
                shares.append(strength * (pull + self._header_scale * self._bayes[i]))
            else:
                say: float = WORD_SAY if slot[i] & _ROW_MASK < _FIRST_FRAGMENT else 1
                memory: float = self._memory_scale * _rarity(row + i) * _memory(row + i)
                shares.append(strength * (pull + say * self._body_scale * self._bayes[i]) + memory)
        return shares

    def lessons(self) -> list[tuple[int, int] | None]:
        """The spam and ham lessons with each token; None where its row counts another as well."""
        slot: cython.p_uint = cython.cast(cython.p_uint, _slots_in(self._slots))
        row: cython.pointer[_Row] = _rows_in(self._rows)
        return [
            (row[i].spam, row[i].ham)
            if row[i].memory & _SHARED == slot[i] >> _ROW_BITS or not row[i].spam + row[i].ham
            else None
            for i in range(self._count)
        ]


def count(table: Table, slots: Slots, spam: bool, step: cython.int) -> None:
    """Counts a lesson, or with a step of -1 takes it out."""
    rows: cython.pointer[_Row] = _all_rows(table)
    slot: cython.p_uint = cython.cast(cython.p_uint, _slots_in(slots))
    spam_step: cython.int = step if spam else 0
    i: cython.Py_ssize_t
    for i in range(len(slots)):
        row: cython.pointer[_Row] = rows + (slot[i] & _ROW_MASK)
        if not row.spam + row.ham:
            row.memory = slot[i] >> _ROW_BITS
        elif row.memory & _SHARED != slot[i] >> _ROW_BITS:
            row.memory |= _SHARED
        row.spam = max(row.spam + spam_step, 0)
        row.ham = max(row.ham + step - spam_step, 0)
        if not row.spam + row.ham:
            row.pull = row.memory = 0
    table.touch(slots)


def add(table: Table, slots: Slots, pull: cython.int, memory: cython.int) -> None:
    """Adds to what a lesson has put into each of its rows, in PULL_UNIT and MEMORY_UNIT."""
    rows: cython.pointer[_Row] = _all_rows(table)
    slot: cython.p_int = _slots_in(slots)
    i: cython.Py_ssize_t
    for i in range(len(slots)):
        row: cython.pointer[_Row] = rows + (slot[i] & _ROW_MASK)
        # Only the memory of a common token can overflow, and that has next to no weight.
        row.pull = cython.cast(cython.uint, row.pull) + pull
        row.memory += cython.cast(cython.uint, memory) << _CHECK_BITS
    table.touch(slots)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _rarity(row: cython.pointer[_Row]) -> cython.float:
    lessons: cython.float = max(row.spam + row.ham, 1)
    one: cython.float = 1
    return one / (lessons * lessons)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _memory(row: cython.pointer[_Row]) -> cython.float:
    return cython.cast(cython.int, row.memory) >> _CHECK_BITS


@cython.cfunc
def _all_rows(table: Table) -> cython.pointer[_Row]:
    if table.size != TABLE_ROWS:
        raise ValueError(f"the token table has {table.size} rows, not {TABLE_ROWS}")
    return cython.cast(cython.pointer[_Row], words_in(table.rows, ROW_WORDS * TABLE_ROWS))


@cython.cfunc
def _gathered(table: TableView, slots: Slots) -> bytearray:
    rows: bytearray = PyByteArray_FromStringAndSize(cython.NULL, len(slots) * cython.sizeof(_Row))
    table.gather_into(rows, slots, len(slots))
    return rows


@cython.cfunc
def _rows_in(rows: bytearray) -> cython.pointer[_Row]:
    """Good for as long as the caller keeps `rows`."""
    return cython.cast(cython.pointer[_Row], cython.cast(cython.p_char, rows))


@cython.cfunc
def _slots_in(slots: Slots) -> cython.p_int:
    return cython.cast(cython.p_int, words_in(slots, len(slots)))
