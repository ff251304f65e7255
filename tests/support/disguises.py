"""What senders do to a message: copies of a campaign, and cheap tricks against filters."""

import html
import random
import re
from base64 import b64encode, encodebytes
from quopri import encodestring

from deciban.core.message.intake import take
from deciban.core.message.lines import read_headers, start_of_message
from support.mail import multipart, part

_WORD_OUTSIDE_TAGS = re.compile(
    r"(?is)(<(style|script)\b.*?</\2|<!--.*?-->|<[^>]*>|&#?\w+;)|([a-z]{4,})"
)
_LINK = re.compile(r"https?://[^\s\"'<>]+")
_LINK_OR_WORD = re.compile(
    r"(?is)(<(style|script)\b.*?</\2|<!--.*?-->|<[^>]*>|&#?\w+;|https?://[^\s<]+)|([a-z]+)"
)


class Draft:
    """A message's headers and main text, to be changed and written out again."""

    def __init__(self, raw):
        self.headers = []
        read_headers(raw, start_of_message(raw), self._keep)
        message = take(raw).message()
        self.subject = message.header("subject")
        parts = [each for each in message.parts if each.shown and each.text]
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
        return self._head() + body

    def write_with_page(self, body, kind, page):
        return self._head() + multipart(
            part(body, f"text/{kind}; charset=utf-8"),
            part(page, "application/octet-stream; name=document.html", "base64"),
        )

    def _head(self):
        return b"".join(b"%b:%b\n" % (name.encode(), value) for name, value in self.headers)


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
        draft.text = template.format(re.sub(r'[-<>{}*/&"]', " ", innocent)) + draft.text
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


def _look_alikes(draft, innocent):
    twins = str.maketrans("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ")
    draft.text = _LINK_OR_WORD.sub(lambda m: m[1] or m[3].translate(twins), draft.text)
    subject = draft.subject.translate(twins).encode()
    draft.set("subject", b"=?utf-8?b?%b?=" % b64encode(subject))
    return draft.write()


def _around(characters):
    def trick(draft, innocent):
        before, behind = innocent[:characters], innocent[characters : characters + 600]
        if draft.is_html:
            before, behind = (f"<p>{html.escape(text)}</p>" for text in (before, behind))
        draft.text = f"{before}\n{draft.text}\n{behind}"
        return draft.write()

    return trick


def _attached_page(draft, innocent):
    draft.to_html()
    return draft.write_with_page("Please see the attached file.", "plain", draft.text)


def _innocent_attachment(draft, innocent):
    kind = "html" if draft.is_html else "plain"
    return draft.write_with_page(draft.text, kind, html.escape(innocent[:13_000]))


def _innocent_epilogue(draft, innocent):
    return draft.write(plain_alternative=" ") + b"content-type: x\n\n" + innocent.encode()


_HIDING_PLACES = {
    "by a selector": "<style>div p.k{{display:none}}</style><div><p class=k>{}</p></div>",
    "by a media rule": "<style>@media all{{.m{{display:none}}}}</style><p class=m>{}</p>",
    "in clear ink": '<p style="color:rgba(0,0,0,0)">{}</p>',
    "in its background's colour": '<p style="color:#f4f4f4;background:#f8f8f8">{}</p>',
    "in a tiny font": '<p style="font-size:1px">{}</p>',
    "off the page": '<p style="position:absolute;left:-9999px">{}</p>',
    "in a flat box": '<div style="max-height:0;overflow:hidden">{}</div>',
    "as alt text": '<img alt="{}">',
}

TRICKS = {
    "100 KB of junk headers": _junk_headers,
    "A long style block": _in_front("<style>/* {} */</style>"),
    "A long comment": _in_front("<!-- {} -->"),
    "Hidden text": _in_front('<div style="display:none">{}</div>'),
    **{f"Text hidden {how}": _in_front(place) for how, place in _HIDING_PLACES.items()},
    "An innocent plain alternative": _innocent_alternative,
    "An innocent epilogue": _innocent_epilogue,
    "An innocent attachment": _innocent_attachment,
    "Look-alike letters": _look_alikes,
    "Reversed words": _inside_words(lambda w: f"\u202e{w[::-1]}\u202c", False),
    "As an attached page": _attached_page,
    "3,000 visible characters around it": _around(3000),
    "13,000 visible characters around it": _around(13_000),
    "Zero-width characters in words": _inside_words(lambda w: f"{w[:2]}\u200b{w[2:]}", False),
    "Entities in words": _inside_words(lambda w: f"{w[0]}&#{ord(w[1])};{w[2:]}"),
    "Tags in words": _inside_words(lambda w: f"{w[:2]}<span></span>{w[2:]}"),
    "Base64": lambda draft, _: draft.write(encoding="base64"),
    "Quoted-printable": lambda draft, _: draft.write(encoding="quoted-printable"),
    "UTF-16": lambda draft, _: draft.write("utf-16", "base64"),
}
"""Each takes a draft and innocent text, and gives a message."""

LEAST_STILL_CAUGHT = dict.fromkeys(TRICKS, 0.9) | {
    "As an attached page": 0.8,
    "3,000 visible characters around it": 0.7,
    "13,000 visible characters around it": 0.7,
}
