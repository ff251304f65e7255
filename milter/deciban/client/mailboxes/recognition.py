"""Is this mail? One positive test decides. Known formats are named only to give the way round."""

import re

from deciban.client.mailboxes.skipped import Skipped, Unreadable

# RFC 5322, section 2.2, with the space before the colon that section 4.5 allows.
_FIELD = re.compile(rb"([!-9;-~]{1,200})[ \t]*:(.*(?:\n[ \t].*)*)(?:\n|\Z)")
_MAIL_FIELDS = {
    *(b"from", b"to", b"subject", b"message-id", b"received", b"return-path"),
    *(b"mime-version", b"content-type"),
}
_ENOUGH_BYTES = 1 << 16

_THROUGH_DOVECOT = "let Dovecot read it, with `deciban dovecot import`"
_STORES = (
    (rb"CRYPTED\x03\x07", f"it is encrypted by Dovecot; {_THROUGH_DOVECOT}"),
    (rb"[12] M[0-9a-f]+ ", f"it is a dbox or mdbox store; {_THROUGH_DOVECOT}"),
    (rb"-----BEGIN PGP MESSAGE|age-encryption\.org/|Salted__", "it is encrypted; decrypt it first"),
    (rb"!BDN|\xcf\xad\x12\xfe", "it is an Outlook store (.pst, .ost, .dbx); export it as mbox"),
    (rb"\xd0\xcf\x11\xe0", "it is an Outlook .msg or Office file; save a message as .eml"),
    (rb"\x01\x01\x01\x01\r?\n|BABYL OPTIONS", "it is an MMDF or Babyl store; export it as mbox"),
    (rb"PK\x03\x04|7z\xbc\xaf|Rar!|(?s:.{257})ustar", "it is an archive; unpack it first"),
    (rb"\xff\xfe|\xfe\xff", "it is saved as UTF-16; save the message's source unchanged"),
)


def header_fields(raw: bytes) -> list[tuple[bytes, bytes]]:
    """The lower-case name and the value of each field at the top, after any mbox "From " line."""
    at = raw.find(b"\n") + 1 if raw.startswith((b"From ", b">From ")) else 0
    fields = []
    while field := _FIELD.match(raw, at, _ENOUGH_BYTES):
        fields.append((field[1].lower(), field[2].strip()))
        at = field.end()
    return fields


def is_mail(start: bytes) -> bool:
    """Mail opens with header fields, and one of them is a field that only mail has."""
    return any(name in _MAIL_FIELDS for name, _ in header_fields(start))


def is_plain_text(start: bytes) -> bool:
    return not start.startswith(b"%PDF") and not re.search(rb"[\0-\x08\x10-\x1a]", start)


def store_in(name: str, start: bytes) -> Skipped | None:
    """The refusal for a file that holds mail in a form that cannot be read here."""
    return next((Unreadable(name, why) for magic, why in _STORES if re.match(magic, start)), None)
