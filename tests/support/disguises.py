"""What senders do to a message: copies of a campaign, and cheap tricks against filters."""

import html
import random
import re
from base64 import encodebytes
from quopri import encodestring

from deciban.core.message.intake import take
from deciban.core.message.lines import read_headers, start_of_message

_WORD_OUTSIDE_TAGS = re.compile(
    r"(?is)(<(style|script)\b.*?</\2|<!--.*?-->|<[^>]*>|&#?\w+;)|([a-z]{4,})"
)
_LINK = re.compile(r"https?://[^\s\"'<>]+")


class Draft:
    """A message's headers and main text, to be changed and written out again."""

    def __init__(self, raw):
        self.headers = []
        read_headers(raw, start_of_message(raw), self._keep)
        parts = [part for part in take(raw).message().parts if part.shown and part.text]
        main = max(parts, key=lambda part: len(part.text), default=None)
        self.is_html = bool(main) and main.type == "text/html"
        self.text = main.text if main else ""

    def _keep(self, name, value):
        if not name.lower().startswith("content-"):
            self.headers.append((name, value.rstrip(b"\r")))

    def set(self, name, value):
        """Only where the message has such a header."""
        self.headers = [(n, b" " + value if n.lower() == name else v) for n, v in self.headers]

    def to_html(self):
        if not self.is_html:
            self.is_html, self.text = True, html.escape(self.text, quote=False)

    def write(self, charset="utf-8", encoding="8bit", plain_alternative=None):
        data = self.text.encode(charset, "replace")
        data = {"8bit": bytes, "base64": encodebytes, "quoted-printable": encodestring}[encoding](
            data
        )
        body = (
            f"Content-Type: text/{'html' if self.is_html else 'plain'}; charset={charset}\n"
            f"Content-Transfer-Encoding: {encoding}\n\n"
        ).encode() + data
        if plain_alternative:
            body = (
                b'Content-Type: multipart/alternative; boundary="part"\n\n--part\n'
                b"Content-Type: text/plain\n\n%b\n--part\n%b\n--part--\n"
            ) % (plain_alternative.encode(), body)
        return b"".join(b"%b:%b\n" % (name.encode(), value) for name, value in self.headers) + body


def near_copy(raw, seed):
    """For another recipient, on another date, with another tracking link."""
    dice, draft = random.Random(seed), Draft(raw)
    name, code = (bytes(dice.choices(b"abcdefghijklmnopqrstuvwxyz", k=k)) for k in (7, 20))
    draft.set("to", name + b"@example.org")
    draft.set("date", b"Tue, 2 Mar 2021 %02d:%02d:07 +0000" % (seed % 24, dice.randrange(60)))
    draft.set("message-id", b"<%b@example.net>" % code)
    draft.text = _LINK.sub(rf"\g<0>?t={code.decode()}", draft.text)
    draft.text += f"\nhttp://click.example.net/{code.decode()}\n"
    return draft.write()


def _junk_headers(draft, innocent):
    lines = re.findall(r"[ -~]{60}", innocent * (1 + 200_000 // len(innocent)))[:1500]
    draft.headers[:0] = [(f"X-Note-{n}", f" {line}".encode()) for n, line in enumerate(lines)]
    return draft.write()


def _in_front(template):
    def trick(draft, innocent):
        draft.to_html()
        draft.text = template.format(re.sub(r"[-<>{}*/&]", " ", innocent)) + draft.text
        return draft.write()

    return trick


def _innocent_alternative(draft, innocent):
    draft.to_html()
    return draft.write(plain_alternative=innocent)


def _inside_words(change, needs_html=True):
    def trick(draft, innocent):
        if needs_html:
            draft.to_html()
        draft.text = _WORD_OUTSIDE_TAGS.sub(lambda m: m[1] or change(m[3]), draft.text)
        return draft.write()

    return trick


TRICKS = {
    "100 KB of junk headers": _junk_headers,
    "A long style block": _in_front("<style>/* {} */</style>"),
    "A long comment": _in_front("<!-- {} -->"),
    "Hidden text": _in_front('<div style="display:none">{}</div>'),
    "An innocent plain alternative": _innocent_alternative,
    "Zero-width characters in words": _inside_words(lambda w: f"{w[:2]}\u200b{w[2:]}", False),
    "Entities in words": _inside_words(lambda w: f"{w[0]}&#{ord(w[1])};{w[2:]}"),
    "Tags in words": _inside_words(lambda w: f"{w[:2]}<span></span>{w[2:]}"),
    "Base64": lambda draft, _: draft.write(encoding="base64"),
    "Quoted-printable": lambda draft, _: draft.write(encoding="quoted-printable"),
    "UTF-16": lambda draft, _: draft.write("utf-16", "base64"),
}
"""Each takes a draft and innocent text, and gives a message."""
