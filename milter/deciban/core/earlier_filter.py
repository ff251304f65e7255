"""Takes off what an earlier spam filter did to a stored message: its report, and its subject tag.

Those marks say what that filter thought. Taught as evidence, they would be all that the model
learned, and new mail never has them.

A sender can imitate the marks, so mail in flight is always judged whole, and only this goes:
- a tag made of a few fixed words and a score, which can carry no message;
- a report that has a filter's exact shape, and that was added on this side of the mail server.
"""

import base64
import re
from ipaddress import ip_address, ip_network

from deciban.core.message.content import content_of
from deciban.core.message.decoding import decode_value
from deciban.core.message.intake import take
from deciban.core.message.lines import read_headers, start_of_message
from deciban.core.message.mime import parse_message

_Headers = dict[str, list[bytes]]

_MOST_FILTERS = 3
_HEADER_BYTES = 128 << 10
# Filters leave larger mail alone.
_LARGEST_WRAPPED = 16 << 20
_LONGEST_TAG = 40
_LONGEST_REPORT = 16 << 10
_LONGEST_PROSE = 1200

_WORDS = (
    r"(?:(?:possible|possibly|probable|probably|suspected|suspect|likely|maybe)[ _-]?)?"
    r"(?:spam|junk|bulk|phishing|unchecked|marketing)(?:[ _-]?(?:verdacht|suspect|mail))?"
)
_SCORE = r"(?:[ :=-]{0,2}[(\[]?(?:score[ :=]{0,2})?-?\d{1,3}(?:\.\d{1,2})?(?:/\d\d?\.\d)?[)\]]?)?"
# As in ***SPAM***, [SPAM 7.1], {Spam?}, [!! SPAM] and SPAM:. A plain word is the sender's own.
_TAG = (
    rf"(?i:[*\[{{(<+#=!-]{{1,10}} ?{_WORDS}\??{_SCORE}\?? ?[*\]}})>+#=!-]{{1,10}})"
    rf"(?:[ ]?\(\d{{1,3}}\.\d\))?:?|SPAM{_SCORE}:"
)
_TAGS = re.compile(rf"(?:\s*(?:{_TAG})){{1,{_MOST_FILTERS}}}".encode())
_SUBJECT = re.compile(rb"(?im)^subject[ \t]*:(.*(?:\n[ \t].*)*)")
_BRACKETED = re.compile(rb"[*\[{(<]+[^\s*\]})>]+[*\]})>]+")

# A line of the table of rules, such as " 3.5 BAYES_99 ...", with the lines that continue it.
_RULE = re.compile(r"(?m)^[ *]{0,3}-?\d+(?:\.\d+)? [A-Z][A-Za-z0-9_]{2,}\b.*(?:\n[ *\t]{2}.*)*")
_PREVIEW = re.compile(r"(?m)^Content preview:(.*(?:\n[ \t].*)*)")
_ADDRESS_LITERAL = re.compile(rb"[\[(](?:IPv6:)?([0-9a-fA-F.:]{3,45})[\])]")
_OWN_NETWORKS = [
    ip_network(network)
    for network in ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
] + [ip_network(network) for network in ("::1/128", "fc00::/7", "fe80::/10")]


def without_filter_marks(raw: bytes, teaching: bool = False) -> bytes:
    """The message as it was before any earlier filter. Other mail comes back unchanged.

    With `teaching`, for learning and forgetting, a little less proof will do, since a person has
    judged the message already: see `_made_here`.
    """
    for _ in range(_MOST_FILTERS):
        original = _unwrapped(raw, teaching)
        if original is None:
            break
        raw = original
    return _untagged(raw, teaching)


def is_enough(start: bytes | bytearray) -> bool:
    """Whether `without_filter_marks` can do with this start of a message, and the rest stream."""
    return len(start) >= _HEADER_BYTES and not _may_be_wrapped(start)


def _may_be_wrapped(raw: bytes | bytearray) -> bool:
    return len(raw) <= _LARGEST_WRAPPED and raw.find(b"x-spam-type=", 0, _HEADER_BYTES) >= 0


def _headers_of(raw: bytes) -> tuple[_Headers, int]:
    """Also the offset of the body."""
    headers: _Headers = {}

    def accept(name: str, value: bytes) -> None:
        headers.setdefault(name.lower(), []).append(value)

    return headers, read_headers(raw[:_HEADER_BYTES], start_of_message(raw), accept)[0]


def _first(headers: _Headers, name: str) -> bytes:
    return headers.get(name, [b""])[0].strip()


def _flagged_earlier(headers: _Headers) -> bool:
    """deciban's own header shows that the message reached the milter just as it is now."""
    statuses = [v for name, values in headers.items() if name.endswith("status") for v in values]
    return not any(b"unit=dB" in status for status in statuses) and any(
        _first(headers, name)[:3].lower() == b"yes" for name in ("x-spam-flag", "x-spam-status")
    )


def _unwrapped(raw: bytes, teaching: bool) -> bytes | None:
    """SpamAssassin's `report_safe`: a plain report, then the original, and nothing else."""
    if not _may_be_wrapped(raw):
        return None
    outer, root = _headers_of(raw)[0], parse_message(raw)
    if not _flagged_earlier(outer) or root.type != "multipart/mixed" or len(root.children) != 2:
        return None
    report, enclosure = root.children
    if (
        report.type != "text/plain"
        or report.filename
        or enclosure.type not in ("message/rfc822", "text/plain")
        or enclosure.parameter("x-spam-type") != "original"
    ):
        return None
    original = enclosure.content()
    inner = _headers_of(original)[0]
    genuine = (
        all(_is_copied(name, outer, inner) for name in ("from", "subject"))
        and _made_here(outer, inner, teaching)
        and _is_report_on(original, report.content())
    )
    return original if genuine else None


def _is_copied(name: str, outer: _Headers, inner: _Headers) -> bool:
    """The wrapper shows the original's header, and at most a tag beside it."""
    shown, own = ("".join(decode_value(_first(h, name)).split()) for h in (outer, inner))
    return own in shown and len(shown) - len(own) <= _LONGEST_TAG


def _made_here(outer: _Headers, inner: _Headers, teaching: bool) -> bool:
    """A wrapper that came from outside has our server's Received header, with the client's address.

    So has one made by a milter or a front relay. There the original names that host too, which a
    sender could imitate: it is proof enough for a lesson, but not for a score.
    """
    trace = b" ".join(inner.get("received", ()))
    for received in outer.get("received", ()):
        clients = [found for found in _ADDRESS_LITERAL.findall(received) if _is_outside(found)]
        if not clients:
            continue
        name = re.match(rb"\s*from\s+(\S+)", received)
        is_relay = name and re.search(rb"\bby\s+%s\s" % re.escape(name[1]), trace)
        if not teaching or not (is_relay or clients[-1] in trace):
            return False
    return True


def _is_outside(literal: bytes) -> bool:
    try:
        address = ip_address(literal.decode())
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return not any(address in network for network in _OWN_NETWORKS)


def _is_report_on(original: bytes, report: bytes) -> bool:
    """It lists rules, has only a little other text, and its preview is of this message."""
    if len(report) > _LONGEST_REPORT:
        return False
    prose, rules = _RULE.subn("", report.decode("latin-1").replace("\r", ""))
    if not rules or len(" ".join(_PREVIEW.sub("", prose).split())) > _LONGEST_PROSE:
        return False
    words = re.findall(r"[a-z]{4,}", " ".join(_PREVIEW.findall(prose)).lower())

    def mostly_in(text: bytes) -> bool:
        text = text.lower()
        return 2 * sum(word.encode() in text for word in words[:100]) >= len(words[:100])

    # The preview may be of any part, and of its source or of what it shows.
    parts = (part for part in parse_message(original).walk() if not part.children)
    return mostly_in(b" ".join([original, *(part.content() for part in parts)])) or mostly_in(
        content_of(take(original).message()).text.encode()
    )


def _untagged(raw: bytes, teaching: bool) -> bytes:
    subject = _SUBJECT.search(raw, 0, _HEADER_BYTES)
    if subject is None:
        return raw
    value = subject[1]
    rest = _without_tag(value)
    if rest is None and not (teaching and _BRACKETED.match(value.lstrip())):
        return raw
    headers, body_at = _headers_of(raw)
    if subject.start() >= body_at:
        return raw
    if rest is None:
        # A site's own tag may be any word. SpamAssassin then notes the subject that it found.
        earlier = _first(headers, "x-spam-prev-subject")
        tag, _, rest = value.strip().partition(b" ")
        is_tag = len(tag) <= _LONGEST_TAG and _BRACKETED.fullmatch(tag)
        if not (is_tag and earlier and rest.split() == earlier.split()):
            return raw
        if not _flagged_earlier(headers):
            return raw
    line_end = b"\r" if value.endswith(b"\r") else b""
    return b"".join([raw[: subject.start(1)], b" ", rest.strip(), line_end, raw[subject.end() :]])


def _without_tag(value: bytes) -> bytes | None:
    """None if the subject has no known tag."""
    if tags := _TAGS.match(value):
        return value[tags.end() :]
    # rspamd encodes the tag together with the subject.
    if value.lstrip().startswith(b"=?"):
        text = decode_value(value).encode()
        if tags := _TAGS.match(text):
            rest = text[tags.end() :].strip()
            return rest if rest.isascii() else b"=?UTF-8?B?%s?=" % base64.b64encode(rest)
    return None
