"""How mail programs mark a message that they still store as deleted, or as spam."""

import os
import re
from functools import lru_cache

from deciban.client.mailboxes.recognition import header_fields

DELETED, SPAM = "deleted", "spam"

# Folders and Gmail's labels have their names in the user's language.
_TRASH_NAMES = {
    *("trash", "bin", "deleted items", "deleted messages", "papierkorb", "gelöschte elemente"),
    *("corbeille", "papelera", "cestino", "lixeira", "lixo", "prullenbak", "kosz", "koš"),
    *("papperskorgen", "papirkurv", "roskakori", "корзина", "ゴミ箱", "휴지통", "已删除邮件"),
}
_JUNK_NAMES = {
    *("spam", "junk", "junk e-mail", "junk email", "junk-e-mail", "indésirables", "pourriel"),
    *("skräppost", "roskaposti", "спам", "迷惑メール", "스팸함", "垃圾邮件"),
}
_JUNK_KEYWORDS = {b"junk", b"$junk", b"$phishing"}

# By header: the bits of its hexadecimal flags that mean deleted, and spam.
_FLAG_BITS = {
    b"x-mozilla-status": (0x8, 0),
    b"x-mozilla-status2": (0x200000, 0),
    b"x-evolution": (0x2, 0x80),
}
_APPLE_DELETED, _APPLE_JUNK = 1 << 1, 1 << 24


def is_junk_or_trash(file_name: str) -> bool:
    name = file_name.lower().partition(".mbox")[0].removesuffix(".sbd")
    return name in _TRASH_NAMES or name in _JUNK_NAMES


def marks_in_name(file: str) -> set[str]:
    """From a Maildir's flags, and from the comma that MH puts before a deleted message."""
    folder, name = os.path.split(file)
    if name[:1] in ",#" and name[1:].isdecimal():
        return {DELETED}
    # File systems that forbid the colon have a semicolon or an exclamation mark there.
    found = re.search(r"[:;!]2,([A-Za-z]*)(?:\.gz|\.bz2|\.xz|\.zst)?$", name)
    flags = set(found[1] if found else "")
    junk = any(map(str.islower, flags)) and flags & _junk_letters(os.path.dirname(folder))
    return _marks(deleted="T" in flags, spam=bool(junk))


@lru_cache(maxsize=1)
def _junk_letters(maildir: str) -> set[str]:
    """Dovecot numbers a Maildir's keywords in a file, and writes 0 as "a" in a message's name."""
    try:
        with open(os.path.join(maildir, "dovecot-keywords"), "rb") as file:
            keywords = re.findall(rb"(?m)^(\d\d?) (\S+)", file.read().lower())
    except OSError:
        return set()
    return {chr(ord("a") + int(number)) for number, word in keywords if word in _JUNK_KEYWORDS}


def marks_in_plist(trailer: bytes) -> set[str]:
    """From the property list that follows the message in Apple Mail's .emlx file."""
    found = re.search(rb"<key>flags</key>\s*<integer>(\d{1,20})<", trailer)
    flags = int(found[1]) if found else 0
    return _marks(deleted=bool(flags & _APPLE_DELETED), spam=bool(flags & _APPLE_JUNK))


def marks_in_headers(raw: bytes, in_mbox: bool) -> set[str]:
    """A sender can write these headers too, to keep spam from being learned.

    So a header counts only where the mail program puts its own: above the first Received header
    or, in an mbox that has none there, anywhere.
    """
    fields = header_fields(raw)
    names = [name for name, _ in fields]
    top = fields[: names.index(b"received")] if b"received" in names else fields
    if in_mbox and not any(name in _FLAG_BITS or name == b"x-gmail-labels" for name, _ in top):
        top = top + [f for f in fields if f[0] in (b"x-status", b"x-keywords", b"x-evolution")]
    marks: set[str] = set()
    for name, value in dict(reversed(top)).items():
        marks |= _marks_of_field(name, value)
    return marks


def _marks_of_field(name: bytes, value: bytes) -> set[str]:
    if name in _FLAG_BITS:
        found = re.match(rb"(?:\w+-)?([0-9a-fA-F]{1,8})\b", value)
        flags, (deleted, spam) = int(found[1], 16) if found else 0, _FLAG_BITS[name]
        return _marks(deleted=bool(flags & deleted), spam=bool(flags & spam))
    if name == b"x-status":
        return _marks(deleted=bool(re.fullmatch(rb"[AFT$]*D[AFT$]*", value)))
    if name in (b"x-keywords", b"x-mozilla-keys"):
        return _marks(spam=not _JUNK_KEYWORDS.isdisjoint(re.split(rb"[\s,]+", value.lower())))
    if name == b"x-gmail-labels":
        labels = {" ".join(label.split()) for label in _decoded(value).lower().split(",")}
        return _marks(deleted=bool(labels & _TRASH_NAMES), spam=bool(labels & _JUNK_NAMES))
    return set()


def _decoded(value: bytes) -> str:
    text = value.decode(errors="replace")
    if "=?" not in text:
        return text
    from email.policy import default

    return str(default.header_factory("x-gmail-labels", " ".join(text.split())))


def _marks(deleted: bool = False, spam: bool = False) -> set[str]:
    return {mark for mark, given in ((DELETED, deleted), (SPAM, spam)) if given}
