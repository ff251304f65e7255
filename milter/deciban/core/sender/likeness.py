# cython: language_level=3
"""Names and domains that a reader could take for one another, as keys of a hash table.

A known domain stores `keys_of_known`. Another looks like it if the two have a key in common.
"""

import cython
import unicodedata2 as unicodedata
from cython.cimports.cpython.unicode import PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData

# Cyrillic and Greek letters that are drawn like Latin ones (compare Unicode TS 39, 4).
_LOOKS = {
    "a": "аα", "b": "вьβ", "c": "сϲ", "d": "ԁ", "e": "еε", "g": "ɡ", "h": "нһ", "j": "ј",
    "k": "кκ", "l": "i1ıіӏιł", "m": "м", "n": "пη", "o": "0оοø", "p": "рρ", "q": "ԛ", "s": "ѕ",
    "t": "тτ", "u": "υ", "v": "ν", "w": "ԝω", "x": "хχ", "y": "уγ",
}  # fmt: skip
_ACCENTS = range(0x300, 0x370)
_PLAIN = {ord(char): letter for letter, chars in _LOOKS.items() for char in chars}
_FOLDED: dict[int, str | None] = {**_PLAIN, **dict.fromkeys(_ACCENTS)}
# 0 for a character between words.
_ASCII = cython.declare(cython.uchar[128])
for _char in filter(str.isalnum, map(chr, range(128))):
    _ASCII[ord(_char)] = ord(_char.lower().translate(_FOLDED))

# Shorter labels resemble each other by chance.
_SHORTEST_COPIED = 4
_SHORTEST_MISSPELT = 6
_SHORTEST_EXTENDED = 7
_SHORTEST_IN_A_NAME = 5
_LONGEST_TOP_LEVEL_DOMAIN = 3

_WHOLE = cython.declare(cython.const[cython.int], 1)
_NEAR = cython.declare(cython.const[cython.int], 2)
_AS_SPELT = cython.declare(cython.const[cython.int], 3)


def skeleton_words(text: str) -> list[str]:
    """The words of a name, each the same for "PayPal", "paypa1" and "раураl"."""
    words: str = _folded(text, True)
    return words.split(" ") if words else []


def skeleton(text: str) -> str:
    return _folded(text, False)


@cython.cfunc
def _folded(text: str, spaced: cython.bint) -> str:
    """The skeletons of the words, with or without a space between them."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text).lower().translate(_FOLDED)
    letters = bytearray(4 * len(text))
    out = cython.cast(cython.p_uint, cython.cast(cython.p_char, letters))
    used: cython.Py_ssize_t = 0
    previous: cython.uint = 0
    char: cython.Py_UCS4
    for char in text:
        code: cython.uint = _ASCII[ord(char)] if ord(char) < 128 else ord(char)
        if (previous == ord("r") and code == ord("n")) or previous == code == ord("v"):
            out[used - 1] = code = ord("m") if code == ord("n") else ord("w")
        elif code:
            if spaced and used and not previous:
                out[used] = ord(" ")
                used += 1
            out[used] = code
            used += 1
        previous = code
    return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, out, used)  # type: ignore[no-any-return]


def domain_skeleton(domain: str) -> str:
    """Of a registrable domain, without its suffix: `paypal.co` imitates `paypal.com`."""
    return skeleton(_label(domain))


def keys_of_known(domain: str) -> list[int]:
    return [*_keys(domain_skeleton(domain), _SHORTEST_MISSPELT), *keys_of_sibling(domain, True)]


def keys_of_sibling(domain: str, known: bool = False) -> list[int]:
    """Match `acme.com` for `acme.org`. Under these old suffixes, that is seldom an imitation."""
    label, _, suffix = domain.partition(".")
    return [_key(label, _AS_SPELT, -1)] if known or suffix in ("com", "net", "org") else []


def keys_of_imitation(domain: str) -> list[int]:
    """Match a known domain that looks the same, or differs by one slip of the keyboard."""
    return _keys(domain_skeleton(domain), _SHORTEST_MISSPELT - 1)


def keys_of_parts(host: str, domain: str) -> list[int]:
    """Match `acme.com` for `acme-billing.net` and for `acme.com.billing.net`."""
    parts = skeleton_words(_label(domain))
    label = "".join(parts)
    pieces = [label[:end] for end in range(_SHORTEST_EXTENDED, min(len(label), 20))]
    for cut in range(1, min(len(parts), 4)):
        pieces += ("".join(parts[:cut]), "".join(parts[-cut:]))
    labels = host.split(".")[: -1 - domain.count(".")][:4]
    for place in range(1, len(labels)):
        if len(labels[place]) <= _LONGEST_TOP_LEVEL_DOMAIN:
            pieces.append(skeleton(labels[place - 1]))
    return [_key(piece, _WHOLE, -1) for piece in pieces if len(piece) >= _SHORTEST_COPIED]


def keys_of_name(words: list[str]) -> list[int]:
    """Match `acme.com` for a display name whose first words are "Acme" or "Ac me"."""
    pieces = ["".join(words[:end]) for end in range(1, min(len(words), 3) + 1)]
    return [_key(piece, _WHOLE, -1) for piece in pieces if len(piece) >= _SHORTEST_IN_A_NAME]


@cython.cfunc
def _label(domain: str) -> str:
    label = domain.partition(".")[0]
    if label.startswith("xn--"):
        try:
            return label[4:].encode().decode("punycode")
        except UnicodeError:
            pass
    return label


@cython.cfunc
def _keys(label: str, shortest_near: cython.int) -> list[int]:
    """Two labels are one slip apart if leaving out a letter or none from each makes them equal."""
    left_out: cython.int
    keys = [_key(label, _WHOLE, -1)] if len(label) >= _SHORTEST_COPIED else []
    if len(label) >= shortest_near:
        for left_out in range(-1, min(len(label), 32)):
            keys.append(_key(label, _NEAR, left_out))
    return keys


@cython.cfunc
def _key(text: str, kind: cython.int, left_out: cython.int) -> cython.ulonglong:
    """A quick hash will do: senders who make two keys collide only incur suspicion."""
    at: cython.int
    key: cython.ulonglong = kind
    for at in range(len(text)):
        if at != left_out:
            key = (key ^ key >> 32 ^ ord(text[at]) << 8) * cython.cast(
                cython.ulonglong, 0x9E3779B97F4A7C15
            )
    return key ^ key >> 32
