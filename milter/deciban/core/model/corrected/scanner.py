# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""Cuts text into words, pairs and fragments, and hashes each to a slot of the table."""

import unicodedata
from array import array
from typing import Any

import cython
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from cython.cimports.deciban.core.model.buffers import words_in

from deciban.core.model.corrected.layout import MOST_TOKENS, MOST_TRAITS, ROW_BITS
from deciban.core.model.table import Hashes

Span = tuple[str, str, int, int, bool]
"""Where a token comes from: source, text, start, end, and whether it reads as it stands."""

_MOST = cython.declare(cython.int, MOST_TOKENS)
_MOST_WITH_TRAITS = cython.declare(cython.int, MOST_TOKENS + MOST_TRAITS)
assert _MOST_WITH_TRAITS <= 2112, "the arrays of Scanner hold no more"
_ROW_BITS = cython.declare(cython.int, ROW_BITS)
_ONE_WORD = cython.declare(object, array("I", [0]))

# The low bits of a character's entry, above its lower-case form. 0 stands for "not looked up".
_BREAK = cython.declare(cython.const[cython.uint], 1)
_LETTER = cython.declare(cython.const[cython.uint], 2)
_DIGIT = cython.declare(cython.const[cython.uint], 3)
_WHOLE_WORD = cython.declare(cython.const[cython.uint], 4)
_characters = cython.declare(cython.uint[0x110000])

_SCRIPTS_WITHOUT_SPACES = (
    *("CJK", "HIRAGANA", "KATAKANA", "BOPOMOFO", "YI "),
    *("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"),
)


@cython.cfunc
def _look_up(code: cython.uint) -> cython.uint:
    char = chr(code)
    category = unicodedata.category(char)
    kind: cython.uint = _BREAK
    if category == "Nd":
        kind = _DIGIT
    elif category == "So":
        kind = _WHOLE_WORD
    elif category[0] in "LM" or category == "Sc" or char in "!%":
        unspaced = unicodedata.name(char, "").startswith(_SCRIPTS_WITHOUT_SPACES)
        kind = _WHOLE_WORD if unspaced else _LETTER
    _characters[code] = ord(char.lower()[0]) << 3 | kind
    return _characters[code]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _mixed(value: cython.ulonglong) -> cython.ulonglong:
    value *= cython.cast(cython.ulonglong, 0x9E3779B97F4A7C15)
    return (value ^ value >> 32) * cython.cast(cython.ulonglong, 0xD6E8FEB86659FD93)


@cython.cfunc
def _hashed(text: str, value: cython.ulonglong) -> cython.ulonglong:
    char: cython.Py_UCS4
    for char in text:
        value = _mixed(value + ord(char))
    return value


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _row(token: cython.ulonglong, first_row: cython.uint, rows: cython.ulonglong) -> cython.uint:
    return first_row + ((token >> 32) * rows >> 32)


@cython.cfunc
@cython.inline
def _next_word(
    text: str, start: cython.pointer[cython.Py_ssize_t], end: cython.pointer[cython.Py_ssize_t]
) -> cython.ulonglong:
    """Hashes the first word after `end`, and sets both offsets to it; if none, they meet."""
    length: cython.Py_ssize_t = len(text)
    width: cython.int = PyUnicode_KIND(text)
    data: cython.p_void = PyUnicode_DATA(text)
    at: cython.Py_ssize_t = end[0]
    first: cython.Py_ssize_t = at
    word: cython.ulonglong = 0
    code: cython.uint
    entry: cython.uint
    while at < length:
        code = ord(PyUnicode_READ(width, data, at))
        entry = _characters[code] or _look_up(code)
        if at > first and entry & 7 in (_BREAK, _WHOLE_WORD):
            break
        at += 1
        if entry & 7 == _BREAK:
            first = at
            continue
        word = (word + (entry >> 3)) * cython.cast(cython.ulonglong, 0x100000001B3)
        if entry & 7 == _WHOLE_WORD:
            break
    start[0], end[0] = first, at
    return word


@cython.final
@cython.cclass
class Scanner:
    """Collects the distinct tokens of one message. Each limit counts new tokens only, so that
    repeated text uses up nothing.

    With `spans`, it notes where each token comes from.
    """

    used = cython.declare(cython.int, visibility="readonly")
    """How many tokens there are so far."""
    _most: cython.int
    _slots = cython.declare(cython.uint[2114])
    _checks = cython.declare(cython.uint[2114])
    # An open hash table of positions in `_slots`, counted from 1.
    _seen = cython.declare(cython.ushort[8192])
    _salt: cython.ulonglong
    _first_row: cython.uint
    _rows: cython.ulonglong
    _source: str
    _spans: Any

    def __init__(self, spans: list[Span] | None = None) -> None:
        self._spans = spans
        self._most = _MOST

    def slots(self) -> Hashes:
        slots: Hashes = _ONE_WORD * self.used
        out: cython.p_uint = words_in(slots, self.used)
        i: cython.Py_ssize_t
        for i in range(self.used):
            out[i] = self._slots[i + 1] | self._checks[i + 1] << _ROW_BITS
        return slots

    def allow(self, more: cython.int) -> None:
        """Makes room for traits, however many tokens there are."""
        self._most = min(self.used + more, _MOST_WITH_TRAITS)

    def begin(self, source: str, rows: tuple[int, int]) -> None:
        """What follows comes from this source, and is not the same text from any other."""
        self._source, self._salt = source, _hashed(source, 0)
        self._first_row, self._rows = rows

    def fact(self, text: str, value: str = "") -> None:
        """One token, which `text` describes and `value`, if any, tells from others."""
        self._add(_hashed(value or text, 1), text, 0, len(text), True)

    def words(self, text: str, most_words: cython.int, most_pairs: cython.int) -> None:
        """Words in lower case, and pairs of neighbours. In Chinese, each character is a word."""
        at: cython.Py_ssize_t = 0
        start: cython.Py_ssize_t = 0
        previous_start: cython.Py_ssize_t = 0
        word: cython.ulonglong
        previous: cython.ulonglong = 0
        while most_words > 0:
            word = _next_word(text, cython.address(start), cython.address(at))
            if at == start:
                break
            most_words -= self._add(word, text, start, at, True)
            if previous and most_pairs > 0:
                most_pairs -= self._add(_mixed(previous) + word, text, previous_start, at, True)
            previous, previous_start = word, start

    def fragments(self, text: str, most: cython.int) -> None:
        """Each run of four characters as written: these see through misspelling and inflection."""
        at: cython.Py_ssize_t
        code: cython.uint
        window: cython.ulonglong = 32
        for at in range(len(text)):
            code = ord(text[at])
            window = window << 16 ^ code
            if at >= 2:
                most -= self._add(window, text, at - 1, at, False)
                if most <= 0:
                    break

    def shapes(self, text: str, most: cython.int) -> None:
        """Runs of five in the outline of the text, in which "Win $1000 NOW" is "Aa a0 A"."""
        at: cython.Py_ssize_t
        code: cython.uint
        entry: cython.uint
        window: cython.ulonglong = 32
        for at in range(len(text)):
            code = ord(text[at])
            entry = _characters[code] or _look_up(code)
            if entry & 7 == _DIGIT:
                code = ord("0")
            elif entry & 7 != _BREAK and code >= ord("A"):
                code = ord("a") if entry >> 3 == code else ord("A")
            if code & 0xFFF != window & 0xFFF:
                window = window << 12 | code & 0xFFF
                # The top bits tell a shape from a fragment.
                window |= cython.cast(cython.ulonglong, 15) << 60
                if window >> 36 & 0xFFF:
                    most -= self._add(window, text, at, at, False)
                    if most <= 0:
                        break

    @cython.cfunc
    @cython.inline
    def _add(
        self,
        token: cython.ulonglong,
        text: str,
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        readable: cython.bint,
    ) -> cython.int:
        """1 if the token is new, else 0."""
        token = _mixed(token ^ self._salt)
        slot: cython.uint = _row(token, self._first_row, self._rows)
        place: cython.uint = slot & 8191
        # Whether a token is new cannot be predicted, so nothing branches on it: an empty place
        # leads to position 0, which matches.
        self._slots[0] = slot
        while self._slots[self._seen[place]] != slot:
            place = (place + 1) & 8191
        new: cython.int = self._seen[place] == 0
        if self.used < self._most:
            self._slots[self.used + 1] = slot
            self._checks[self.used + 1] = token >> 21
            self.used += new
            self._seen[place] += new * self.used
            if self._spans is not None and new:
                self._note(text, start, end, readable)
        return new

    def _note(self, text: str, start: int, end: int, readable: bool) -> None:
        self._spans.append((self._source, text, start, end, readable))


def every_word(
    text: str, at: cython.Py_ssize_t, most: cython.int, source: str, rows: tuple[int, int]
) -> tuple[Hashes, Hashes]:
    """The rows of the next words, repeats included, and the offsets at which they end."""
    most = min(most, len(text) - at)
    slots, ends = _ONE_WORD * most, _ONE_WORD * most
    slot: cython.p_uint = words_in(slots, most)
    end: cython.p_uint = words_in(ends, most)
    salt: cython.ulonglong = _hashed(source, 0)
    first_row: cython.uint = rows[0]
    row_count: cython.uint = rows[1]
    start: cython.Py_ssize_t = 0
    count: cython.int = 0
    word: cython.ulonglong
    while count < most:
        word = _next_word(text, cython.address(start), cython.address(at))
        if at == start:
            break
        slot[count], end[count] = _row(_mixed(word ^ salt), first_row, row_count), at
        count += 1
    return slots[:count], ends
