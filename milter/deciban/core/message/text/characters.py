# cython: boundscheck=False, wraparound=False
"""Characters reduced to what the eye sees."""

import unicodedata

import cython
from cython.cimports.cpython.unicode import PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData

from deciban.core.message.text.lookalikes import with_latin_letters
from deciban.core.message.text.order import in_shown_order
from deciban.core.message.text.repertoire import is_assigned

# What becomes of a character; 0 stands for "not looked up yet".
_PLAIN = cython.declare(cython.const[cython.uchar], 1)
_SPACE = cython.declare(cython.const[cython.uchar], 2)
_INVISIBLE = cython.declare(cython.const[cython.uchar], 3)
_VARIANT = cython.declare(cython.const[cython.uchar], 4)
_MARK = cython.declare(cython.const[cython.uchar], 5)
_UNKNOWN = cython.declare(cython.const[cython.uchar], 6)
_kinds = cython.declare(cython.uchar[0x110000])

# Unicode normalisation takes quadratic time on a long run of combining marks.
_MAX_MARKS = cython.declare(cython.const[cython.int], 8)
_MAX_VARIANT = cython.declare(cython.const[cython.int], 4)
_PIECE = cython.declare(cython.const[cython.int], 4096)
_BLANK_LETTERS = "\u2800\u3164\uffa0"
# Fillers, and the marks that strike a letter through or underline it.
_IGNORABLE = "\u034f\u115f\u1160\u17b4\u17b5\u2065\u0332\u0333\u0334\u0335\u0336\u0337"
# Alphabets of white letters on black and of outlined letters, for which NFKC has no plain form.
_STYLED_ALPHABETS = (0x1F150, 0x1F170, 0x1CCD6)


_plain_forms: dict[int, str] = {}


@cython.cfunc
def _look_up(code: cython.uint) -> cython.uchar:
    char = chr(code)
    if char.isspace() or char in _BLANK_LETTERS:
        return _SPACE
    if (
        (unicodedata.category(char) in ("Cc", "Cf", "Cs") and is_assigned(code))
        or char in _IGNORABLE
        or 0xE0000 <= code <= 0xE0FFF
        or "VARIATION SELECTOR" in unicodedata.name(char, "")
    ):
        return _INVISIBLE
    for first in _STYLED_ALPHABETS:
        if first <= code < first + 26:
            _plain_forms[code] = chr(code - first + ord("A"))
            return _VARIANT
    if not is_assigned(code):
        return _UNKNOWN
    if unicodedata.combining(unicodedata.normalize("NFKD", char)[0]):
        return _MARK
    plain = unicodedata.normalize("NFKC", char)
    if plain != char and len(plain) <= _MAX_VARIANT and " " not in plain:
        _plain_forms[code] = plain
        return _VARIANT
    return _PLAIN


@cython.cfunc
@cython.inline
def _kind(code: cython.uint) -> cython.uchar:
    if not _kinds[code]:
        _kinds[code] = _look_up(code)
    return _kinds[code]


def count_visible(text: str) -> int:
    """No more than `clean` would leave."""
    count: cython.Py_ssize_t = 0
    char: cython.Py_UCS4
    for char in text:
        count += _kind(ord(char)) == _PLAIN
    return count  # type: ignore[no-any-return]


def clean(text: str, enough: cython.Py_ssize_t = 1 << 30) -> str:
    """Drops invisible characters, turns white space into single spaces, and composes accents.

    Styled variants of letters (wide, bold, circled, ligatures) become their plain forms.
    Stops once it has `enough` characters.
    """
    # Room for a piece, and for the longest plain form behind it.
    out = cython.declare(cython.uint[4100])
    pieces: list[str] = []
    used: cython.Py_ssize_t = 0
    marks: cython.int = 0
    after_space: cython.bint = True
    char: cython.Py_UCS4
    code: cython.uint
    kind: cython.uchar
    plain: str
    room: cython.Py_ssize_t = min(enough, _PIECE)
    for char in text:
        if used >= room:
            if used >= enough:
                break
            # The last character stays, since it may be a space that ends the text.
            pieces.append(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, out, used - 1))
            out[0], enough, used = out[used - 1], enough - used + 1, 1
            room = min(enough, _PIECE)
        code = ord(char)
        kind = _kind(code)
        if kind <= _SPACE:
            # No branch on spaces: where a word ends cannot be predicted.
            out[used] = 32 if kind == _SPACE else code
            used += 1 - (after_space & (kind == _SPACE))
            after_space = kind == _SPACE
            marks = 0
        elif kind == _VARIANT:
            plain = _plain_forms[code]
            for char in plain:
                out[used] = ord(char)
                used += 1
            after_space = False
            marks = 0
        elif kind == _UNKNOWN:
            out[used] = 0xFFFD
            used += 1
            after_space = False
        elif kind == _MARK and marks < _MAX_MARKS:
            out[used] = code
            used += 1
            after_space = False
            marks += 1
    if used and after_space:
        used -= 1
    text = PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, out, used)
    if pieces:
        text = "".join([*pieces, text])
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def as_seen(text: str, enough: int = 1 << 30) -> str:
    """`clean`, and also with letters in the order and the alphabet in which they seem to be."""
    if text.isascii():
        return clean(text, enough)
    return with_latin_letters(clean(in_reading_order(text), enough))


def in_reading_order(text: str) -> str:
    char: cython.Py_UCS4
    for char in text:
        if char in "\u202e\u202b\u2067\u200f":
            return in_shown_order(text)
    return text
