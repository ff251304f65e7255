# cython: boundscheck=False, wraparound=False
"""The MIME tree of a message (RFC 2045, RFC 2046), parsed in one pass and without recursion.

There is no other parser, so a sender cannot choose between two readings. No input is refused.
"""

import re
from email.utils import decode_params, unquote
from functools import lru_cache

import cython
from cython.cimports.libc.string import memchr

from deciban.core.message.decoding import (
    decode_text,
    decode_transfer,
    decode_value,
    is_encoded,
    signed_content,
)
from deciban.core.message.lines import capped, read_headers, start_of_message

MAX_LAYERS = 4
"""How often, one inside another, a body is decoded or repaired and then parsed again."""

_MESSAGE_TYPES = ("message/rfc822", "message/global")
_SIGNED_TYPES = ("application/pkcs7-mime", "application/x-pkcs7-mime")
_MEDIA_TYPE = re.compile(
    rb"(?:\s*\([^)]*\))*[\s\"']*([a-z]{1,20})\s*/\s*([a-z0-9][a-z0-9.+_-]{0,99})", re.I
)
# Quoted strings and comments are matched too, so that nothing inside them is taken for a parameter.
_PARAMETER = re.compile(
    r"""([\w*.-]++)\s*+=\s*+(?:\([^()]*+\)\s*+)?("(?:[^"\\]|\\.)*+"?|[^;\n]*+)"""
    r"""|"(?:[^"\\]|\\.)*+"|\([^()]*+\)|[\w*.-]++""",
    re.ASCII | re.S,
)
_AFTER_TOKEN = re.compile(r"\s(?:\(|\s*+[\w*-]++=).*")
_CONTENT_HEADER = re.compile(rb"\ncontent-[\w-]+[ \t]*:", re.I)
_LIKELY_BOUNDARY = re.compile(rb"^--(\S.*)\n(?=content-)", re.I | re.M)
_LONGEST_COMMON_HEADER = 80
_NO_CHILDREN: list["Entity"] = []


@cython.final
@cython.cclass
class Entity:
    """A message or one of its parts. A preamble and an epilogue belong to no part."""

    type = cython.declare(str, visibility="readonly")
    """The lower-case media type."""
    children = cython.declare(list, visibility="readonly")
    """The parts of a multipart, or the one message that is enclosed or signed."""
    filename = cython.declare(str, visibility="readonly")
    attached = cython.declare(cython.bint, visibility="readonly")
    is_message = cython.declare(cython.bint, visibility="readonly")
    """Whether the content is a whole message."""
    repaired = cython.declare(cython.bint, visibility="readonly")
    """Whether the parts were found by another boundary than the declared one."""
    size = cython.declare(cython.Py_ssize_t, visibility="readonly")
    """Of the encoded content; 0 if that is blank."""
    _headers: dict[str, bytes]
    _raw: bytes
    _start: cython.Py_ssize_t
    _boundary: bytes
    _shadowed: object

    def __init__(self, headers: dict[str, bytes]) -> None:
        self._headers = headers
        self.children = _NO_CHILDREN
        self.filename = ""
        self._boundary = b""

    def header(self, name: str) -> bytes:
        """The first value under a lower-case name, as it came."""
        return self._headers.get(name, b"")

    def parameter(self, name: str) -> str:
        """A parameter of the Content-Type."""
        return _parameter(self.header("content-type"), name).decode("latin-1")

    def content(self) -> bytes:
        """With the transfer encoding undone."""
        is_all: cython.bint = self.size == len(self._raw)
        encoded = self._raw if is_all else self._raw[self._start : self._start + self.size]
        return decode_transfer(encoded, self.header("content-transfer-encoding"))

    def walk(self) -> list["Entity"]:
        """This entity and all within it, in the order in which they are written."""
        found = []
        pending = [self]
        entity: Entity
        while pending:
            entity = pending.pop()
            found.append(entity)
            if entity.children:
                pending += reversed(entity.children)
        return found

    def _add_header(self, name: str, value: bytes) -> None:
        self._headers.setdefault(name.lower(), capped(value))

    @cython.cfunc
    def _describe(self, default_type: str) -> None:
        content_type = self._headers.get("content-type", b"")
        disposition = self._headers.get("content-disposition", b"")
        self.type = _media_type(content_type.partition(b";")[0]) if content_type else default_type
        if self.type.startswith("multipart/"):
            self._boundary = _parameter(content_type, "boundary").rstrip()
            return
        if disposition:
            self.attached = disposition.lstrip().lower().startswith(b"attachment")
        name = _parameter(disposition, "filename") or _parameter(content_type, "name")
        if name:
            self.filename = decode_value(name)
        # Some mail clients attach a saved message as an ordinary file.
        self.is_message = self.type in _MESSAGE_TYPES or (
            self.filename.lower().endswith(".eml") and (self.attached or "text/" not in self.type)
        )


def parse_message(raw: bytes) -> Entity:
    """The tree of a file that holds one message."""
    return _Parser(raw, MAX_LAYERS).message(start_of_message(raw))


def parse_body(headers: dict[str, bytes], body: bytes, gap: int = -1) -> Entity:
    """`gap` is the offset at which the middle of a large body was left out."""
    return _Parser(body, MAX_LAYERS, gap).tree(Entity(headers), 0)


@cython.final
@cython.cclass
class _Parser:
    _raw: bytes
    _text: cython.p_const_uchar
    _size: cython.Py_ssize_t
    _layers: cython.int
    _gap: cython.Py_ssize_t
    _path: list[Entity]
    """The entities that have begun and not ended, from the root down."""
    _open: dict[bytes, int]
    """For each boundary that may still come, the place of its multipart in the path."""

    def __init__(self, raw: bytes, layers: int, gap: int = -1) -> None:
        self._raw = raw
        self._text = raw
        self._size = len(raw)
        self._layers = layers
        self._gap = gap
        self._path = []
        self._open = {}

    @cython.cfunc
    def message(self, start: cython.Py_ssize_t) -> Entity:
        root = Entity({})
        return self.tree(root, self._read_headers(root, start))

    @cython.cfunc
    def tree(self, root: Entity, at: cython.Py_ssize_t) -> Entity:
        end: cython.Py_ssize_t
        at = self._begin(root, at, "text/plain")
        while self._open and at < self._size:
            end = self._line_end(at)
            at = self._dashed_line(at, end) if self._is_dashed(at, end) else end + 1
        self._end_below(-1, self._size)
        return root

    @cython.cfunc
    def _dashed_line(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Acts on what may be a boundary. Returns the offset at which to read on."""
        parent: Entity
        name = self._raw[at + 2 : end].rstrip()
        after: cython.Py_ssize_t = min(end + 1, self._size)
        if 0 <= self._gap < at and name not in self._open and _CONTENT_HEADER.match(self._raw, end):
            # The header that declared this boundary was in the part of the body that is left out.
            self._end_below(max(self._open.values()), at)
            lost = Entity({"content-type": b'multipart/mixed; boundary="%b"' % name})
            parent = self._path[len(self._path) - 1]
            parent.children.append(lost)
            self._begin(lost, at, "")
            self._gap = -1
        depth = self._open.get(name)
        if depth is None:
            depth = self._open.get(name.removesuffix(b"--"))
            if depth is not None:
                self._end_below(depth, at)
                self._close(self._path[depth])
            return after
        if self._gap < at:
            self._gap = -1
        self._end_below(depth, at)
        parent = self._path[depth]
        part = Entity({})
        parent.children.append(part)
        default_type = "message/rfc822" if parent.type == "multipart/digest" else "text/plain"
        return self._begin(part, self._read_headers(part, after), default_type)

    @cython.cfunc
    def _begin(self, entity: Entity, at: cython.Py_ssize_t, default_type: str) -> cython.Py_ssize_t:
        """Enters an entity whose content starts here, and the messages that it encloses."""
        while True:
            entity._raw, entity._start = self._raw, at
            entity._describe(default_type)
            self._path.append(entity)
            if not entity.is_message or is_encoded(entity.header("content-transfer-encoding")):
                break
            enclosed = Entity({})
            entity.children = [enclosed]
            if self._raw.startswith((b"From ", b">From "), at):
                at = min(self._line_end(at) + 1, self._size)
            entity, at, default_type = enclosed, self._read_headers(enclosed, at), "text/plain"
        if entity._boundary:
            entity.children = []
            entity._shadowed = self._open.get(entity._boundary)
            self._open[entity._boundary] = len(self._path) - 1
        return at

    @cython.cfunc
    def _close(self, entity: Entity) -> None:
        """No more parts of this multipart can come."""
        if entity._shadowed is not None:
            self._open[entity._boundary] = entity._shadowed  # type: ignore[assignment]
        else:
            del self._open[entity._boundary]
        entity._boundary = b""

    @cython.cfunc
    def _end_below(self, depth: cython.Py_ssize_t, end: cython.Py_ssize_t) -> None:
        entity: Entity
        if len(self._path) - 1 <= depth:
            return
        # The line end in front of a boundary belongs to the boundary (RFC 2046, 5.1.1).
        if 0 < end < self._size:
            end -= 1 + (end > 1 and self._text[end - 2] == 13)
        last: cython.Py_ssize_t = end
        while last > 0 and self._text[last - 1] in b" \t\r\n":
            last -= 1
        while len(self._path) - 1 > depth:
            entity = self._path.pop()
            entity.size = end - entity._start if last > entity._start else 0
            if entity._boundary:
                self._close(entity)
            if self._layers and entity.size and not entity.children:
                self._look_inside(entity)

    @cython.cfunc
    def _look_inside(self, entity: Entity) -> None:
        """Finds the children that show only once the content is decoded, or its boundary mended."""
        if entity.is_message:
            raw = entity.content()
            entity.children = [_Parser(raw, self._layers - 1).message(start_of_message(raw))]
        elif entity.type.startswith("multipart/"):
            raw = entity.content()
            if found := _LIKELY_BOUNDARY.search(raw):
                boundary = found[1].rstrip()
                mended = Entity({"content-type": b'multipart/mixed; boundary="%b"' % boundary})
                # Nobody can tell whether what stands in front is a preamble, so it is a part.
                _Parser(b"--%b\n\n%b" % (boundary, raw), self._layers - 1).tree(mended, 0)
                entity.children, entity.repaired = mended.children, True
        elif entity.type in _SIGNED_TYPES or entity.filename.lower().endswith(".p7m"):
            raw = signed_content(entity.content())
            if raw:
                signed = _Parser(raw, self._layers - 1).message(0)
                if signed._headers:
                    entity.children = [signed]

    @cython.cfunc
    def _read_headers(self, entity: Entity, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Returns the offset of the content.

        A line that is no header starts the content, unless a Content-* header is still to come.
        """
        at: cython.Py_ssize_t = start
        end: cython.Py_ssize_t
        while at < self._size:
            end = self._line_end(at)
            if end == at or (end == at + 1 and self._text[at] == 13):
                at = end + 1
                break
            if self._is_dashed(at, end):
                name = self._raw[at + 2 : end].rstrip()
                if name in self._open or name.removesuffix(b"--") in self._open:
                    break
            at = end + 1
        block = self._raw[start:at]
        at = read_headers(block, 0, entity._add_header)[0]
        while at < len(block) and (found := _CONTENT_HEADER.search(block, at)):
            at = read_headers(block, found.start() + 1, entity._add_header)[0]
        return start + at

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _is_dashed(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.bint:
        return end - at > 2 and self._text[at] == 45 and self._text[at + 1] == 45

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _line_end(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        found = cython.cast(cython.p_const_uchar, memchr(self._text + at, 10, self._size - at))
        return found - self._text if found else self._size


@lru_cache(maxsize=256)
def _media_type(content_type: bytes) -> str:
    """A type that cannot be read stands for plain text (RFC 2045, 5.2)."""
    match = _MEDIA_TYPE.match(content_type)
    return b"/".join(match.groups()).decode().lower() if match else "text/plain"


def _parameter(header: bytes, name: str) -> bytes:
    """The first value of a parameter, which may come in pieces and in any charset (RFC 2231)."""
    if not header:
        return b""
    known = len(header) <= _LONGEST_COMMON_HEADER and name != "boundary"
    return (_known_parameter if known else _read_parameter)(header, name)


def _read_parameter(header: bytes, name: str) -> bytes:
    text = header.decode("latin-1")
    if name not in text.lower():
        return b""
    plain = None
    pieces = []
    key: str
    value: str
    for key, value in _PARAMETER.findall(text):
        key = key.lower()
        if key.partition("*")[0] != name:
            continue
        if not value.startswith('"'):
            value = (_AFTER_TOKEN.sub("", value) if " " in value else value).strip()
        elif "\\" in value:
            value = unquote(value.replace("\r", "").replace("\n", ""))
        else:
            value = value.strip('"').replace("\r", "").replace("\n", "")
        if key != name:
            pieces.append((key, value))
        elif plain is None:
            plain = value
    return _joined(pieces) if pieces and not plain else (plain or "").encode("latin-1")


_known_parameter = lru_cache(maxsize=256)(_read_parameter)


def _joined(pieces: list[tuple[str, str]]) -> bytes:
    try:
        value = decode_params([("", ""), *pieces])[1][1]
    except (TypeError, ValueError):
        return pieces[0][1].encode("latin-1")
    if isinstance(value, str):
        return unquote(value).encode("latin-1")
    return decode_text(unquote(value[2]).encode("latin-1"), value[0] or "").encode()
