# cython: boundscheck=False, wraparound=False
"""Text reduced to what the eye sees."""

import re
import unicodedata

import cython
from bidi import get_display
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Malloc
from cython.cimports.cpython.unicode import PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData

from deciban.core.message.lookalikes import with_latin_letters
from deciban.core.message.repertoire import is_assigned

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
_BLANK_LETTERS = "\u2800\u3164\uffa0"
# Fillers, and the marks that strike a letter through or underline it.
_IGNORABLE = "\u034f\u115f\u1160\u17b4\u17b5\u2065\u0332\u0333\u0334\u0335\u0336\u0337"
# Alphabets of white letters on black and of outlined letters, for which NFKC has no plain form.
_STYLED_ALPHABETS = (0x1F150, 0x1F170, 0x1CCD6)

_RIGHT_TO_LEFT = "\u05d0-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT_LETTER = re.compile(f"[{_RIGHT_TO_LEFT}]")
_RIGHT_TO_LEFT_RUN = re.compile(
    f"[{_RIGHT_TO_LEFT}](?:[^A-Za-z{_RIGHT_TO_LEFT}]*+[{_RIGHT_TO_LEFT}])*+"
)
_LATIN_LETTER = re.compile("[A-Za-z]")
_REORDERS = re.compile("[\u202e\u202b\u2067\u200f]")
_MAX_REORDERED_CHARACTERS = 4000

_WINDOW = cython.declare(cython.const[cython.int], 128)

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
    size: cython.Py_ssize_t = min(len(text) * _MAX_VARIANT, max(enough, 0)) + _MAX_VARIANT
    out = cython.cast(cython.p_uint, PyMem_Malloc(4 * size))
    if not out:
        raise MemoryError
    used: cython.Py_ssize_t = 0
    marks: cython.int = 0
    after_space: cython.bint = True
    char: cython.Py_UCS4
    code: cython.uint
    kind: cython.uchar
    plain: str
    try:
        for char in text:
            if used >= enough:
                break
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
    finally:
        PyMem_Free(out)
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def as_seen(text: str, enough: int = 1 << 30) -> str:
    """`clean`, and also with letters in the order and the alphabet in which they seem to be."""
    if text.isascii():
        return clean(text, enough)
    return with_latin_letters(clean(in_shown_order(text), enough))


def in_shown_order(text: str) -> str:
    """Obeys the characters that turn Latin text round (UAX #9). Hebrew and Arabic stay as typed."""
    if (
        "\u202e" not in text
        and "\u202b" not in text
        and "\u2067" not in text
        and "\u200f" not in text
    ):
        return text
    return "\n".join(
        [_reordered(line) if _REORDERS.search(line) else line for line in text.split("\n")]
    )


def _reordered(line: str) -> str:
    if len(_RIGHT_TO_LEFT_LETTER.findall(line)) >= len(_LATIN_LETTER.findall(line)):
        return line
    # The algorithm can take quadratic time, so a long line goes in pieces.
    pieces = []
    overridden = False
    for start in range(0, len(line), _MAX_REORDERED_CHARACTERS):
        piece = "\u202e" * overridden + line[start : start + _MAX_REORDERED_CHARACTERS]
        overridden = piece.rfind("\u202e") > piece.rfind("\u202c")
        pieces.append(get_display(piece.encode(errors="replace").decode(), base_dir="L"))
    return _RIGHT_TO_LEFT_RUN.sub(lambda run: run[0][::-1], "".join(pieces))


def without_binary(text: str) -> str:
    """Leaves out the stretches that are the bytes of some file, decoded as if they were text.

    Only stretches go: a few odd bytes must not be a way to have a whole part passed over.
    """
    size: cython.Py_ssize_t = len(text)
    controls: cython.Py_ssize_t = 0
    char: cython.Py_UCS4
    for char in text:
        controls += _is_control(char)
    if controls < 8:
        return text
    pieces = []
    kept_from: cython.Py_ssize_t = 0
    in_binary: cython.bint = False
    start: cython.Py_ssize_t
    end: cython.Py_ssize_t
    for start in range(0, size, _WINDOW):
        end = min(start + _WINDOW, size)
        if not _is_binary(text, max(min(start, size - _WINDOW), 0), end):
            # One window that looks like text by chance does not end a file.
            in_binary = in_binary and end < size and _is_binary(text, end, min(end + _WINDOW, size))
            in_binary = in_binary and _has_control(text, start, end)
            continue
        while start < end and not _is_control(text[start]):
            start += 1
        while end > start and not _is_control(text[end - 1]):
            end -= 1
        if not in_binary:
            pieces.append(text[kept_from:start])
        kept_from, in_binary = end, True
    return "\n".join([*pieces, text[kept_from:]])


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_control(char: cython.Py_UCS4) -> cython.bint:
    code: cython.uint = ord(char)
    return (code < 32) & ((code < 9) | (code > 13))


@cython.cfunc
def _has_control(text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.bint:
    while start < end and not _is_control(text[start]):
        start += 1
    return start < end


@cython.cfunc
def _is_binary(text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.bint:
    """It has control characters, and the rest leaps between ASCII and not, and is full of signs."""
    controls: cython.int = 0
    shown: cython.int = 0
    signs: cython.int = 0
    leaps: cython.int = 0
    was_ascii: cython.bint = True
    at: cython.Py_ssize_t
    char: cython.Py_UCS4
    for at in range(start, end):
        char = text[at]
        if _is_control(char):
            controls += 1
        elif _kind(ord(char)) != _SPACE and _kind(ord(char)) != _INVISIBLE:
            shown += 1
            signs += _kind(ord(char)) == _UNKNOWN or not char.isalnum()
            leaps += was_ascii != (ord(char) < 128)
            was_ascii = ord(char) < 128
    return controls >= 3 and 5 * signs >= shown and 4 * leaps >= shown
