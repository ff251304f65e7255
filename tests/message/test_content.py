"""The text is what a mail client shows, however it was dressed up."""

import pytest

from deciban.core.message.intake import take
from support.mail import FILLER, TOP, WORDS, attachment, html, multipart, part, read

UNSEEN = [
    "<!--{}-->",
    "<style>/*{}*/</style>",
    "<script>{}</script>",
    "<title>{}</title>",
    "<template>{}</template>",
    "<div hidden>{}</div>",
    '<div style="display:none"><p style="display:block">{}</p></div>',
    '<div style="color:red; DISPLAY : /**/ None !important">{}</div>',
    '<div style="visibility:hidden">{}</div>',
    '<div style="font-size:0"><b>{}</b></div>',
    '<div style="font:1px/1px Arial">{}</div>',
    '<div style="opacity:0;display:block">{}</div>',
    '<div style="max-height:0;overflow:hidden">{}</div>',
    '<div style="position:absolute;left:-9999px">{}</div>',
    '<div style="position:absolute;left:-2000px;width:100px">{}</div>',
    '<div style="text-indent:100%;overflow:hidden;white-space:nowrap">{}</div>',
    '<div style="transform:scale(0) rotate(1deg)">{}</div>',
    '<div style="color:transparent">{}</div>',
    '<div style="color:rgba(0,0,0,0)">{}</div>',
    '<div style="background:#222"><p style="color:#232323">{}</p></div>',
    "<style>div p.k{{display:none}}</style><div><p class=k>{}</p></div>",
    "<style>@media all{{p{{display:none}}}}</style><p>{}</p>",
    "<style>:root{{--c:#fff}}p{{color:var(--c)}}</style><p>{}</p>",
    '<div style="color:#fff;background:white">{}</div>',
    '<font color="#FFFFFF">{}</font>',
    '<style>.a, .b {{display:none}}</style><div class="c b">{}</div>',
    '<div id="a">{}</div><style>#a {{font-size:0}}</style>',
]
SEEN = [
    '<div style="font-size:0"><p style="font-size:14px">{}</p></div>',
    '<style>div p {{font-size:14px}}</style><div style="font-size:0"><p>{}</p></div>',
    '<div style="visibility:hidden"><p style="visibility:visible">{}</p></div>',
    '<div style="display:none;display:block">{}</div>',
    '<div style="mso-display:none;opacity:0.5;font-size:0.8em;height:0">{}</div>',
    '<table bgcolor="navy"><tr><td style="color:white">{}</table>',
    '<style>body {{background:#000}}</style><p style="color:white">{}</p>',
    '<font color="white"><a href="https://example.org">{}</a></font>',
    '<style>@media print {{.b {{top:0}} .a {{display:none}}}}</style><p class="a">{}</p>',
    '<style>.a {{display:none}} p.a {{display:block}}</style><p class="a">{}</p>',
    '<style>.a {{display:block !important}}</style><p class="a" style="display:none">{}</p>',
    '<div style="top:-999px">{}</div>',
    '<div style="font-size:0"><font size="3">{}</font></div>',
    '<div style="text-indent:-9999px">unseen<br>{}</div>',
    "<style>p{{display:none}}@media (max-width:480px){{p{{display:block}}}}</style><p>{}",
    '<p style="opacity:0;animation:appear 1s forwards">{}',
    "<style>head,title{{display:block}}</style><title>{}</title>",
    '<input type=image alt="{}">',
    "<p hidden>unseen<p>{}",
    "<noscript>{}</noscript>",
    "</body></html>{}",
]


@pytest.mark.parametrize("wrapper", UNSEEN)
def test_long_unseen_text_is_left_out(wrapper):
    assert len(FILLER) > 100_000
    assert read(html(wrapper.format(FILLER) + WORDS)).text == WORDS


@pytest.mark.parametrize("wrapper", SEEN)
def test_what_only_looks_hidden_is_kept(wrapper):
    assert read(html(wrapper.format(WORDS))).text == WORDS


def test_hidden_text_of_many_tags_is_left_out():
    assert read(html(f"<div hidden>{'<p><b>a</b></p>' * 20_000}</div>{WORDS}")).text == WORDS


@pytest.mark.parametrize(
    "disguise",
    [
        "ch\u200beap",
        "c\u00adh\u2060e\ufeffa\u034fp",
        "\u200b" * 100_000 + "cheap",
        "&#99;h&#x65;&zwnj;ap",
        "c<b>h</b><span></span>e<!-- a -->a<unknown>p",
        'ch<i style="display:none">junk</i>eap',
        "ｃｈｅａｐ",
        "𝐜𝐡𝐞𝐚𝐩",
    ],
    ids=range(8),
)
def test_a_disguised_word_is_whole(disguise):
    assert read(html(disguise)).text == "cheap"


def test_blocks_part_words():
    assert read(html("a<br>b<p>c</p>d<table><td>e<td>f</table>g&nbsp;h")).text == "a b c d e f g h"


def test_accents_are_composed():
    assert read(part("cafe\u0301")).text == "caf\u00e9"


@pytest.mark.parametrize("broken", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_html_prevails_over_its_plain_alternative(order, broken):
    page = multipart(html(WORDS), attachment(500, "image/png"), kind="related", boundary="in")
    raw = multipart(*[part(FILLER), page][::order], kind="alternative")
    if broken:
        raw = raw.replace(b"AAEC", b"AA=C")
    assert read(raw).text == WORDS
    assert any(FILLER.strip() in each.text for each in take(raw).message().parts)


def test_plain_text_beside_html_is_shown():
    assert read(multipart(part("one"), html("<p>two"))).text == "one two"


def test_attached_text_is_read_after_the_body():
    attached = b"Content-Disposition: attachment; filename*=utf-8''caf%C3%A9.txt\n" + part("notes")
    assert read(multipart(attached, part(WORDS))).text == f"{WORDS} notes"
    for raw in (attached, multipart(attached)):
        assert (read(raw).text, read(raw).attachments[0].name) == ("notes", "café.txt")


def test_an_enclosed_message_shows_its_heading():
    raw = multipart(part("see"), part(TOP + part(WORDS), "message/rfc822"))
    assert read(raw).text == f"see seller@example.org an offer {WORDS}"


@pytest.mark.parametrize("wrap", [bytes, multipart])
@pytest.mark.parametrize("encoding", [None, "8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize(
    ("text", "charset"),
    [
        ("prix réduit à 5 €", "utf-8"),
        ("prix réduit à 5 €", "windows-1252"),
        ("prix réduit à 5 €", "iso-8859-15"),
        ("prix réduit à 5 €", "utf-7"),
        ("дешевые часы", "koi8-r"),
        ("安い時計です", "iso-2022-jp"),
        ("安い時計です", "shift_jis"),
        ("便宜的手表", "gb2312"),
        ("นาฬิกา", "tis-620"),
    ],
)
def test_encoding_and_charset_change_nothing(text, charset, encoding, wrap):
    assert (
        read(wrap(part(text.encode(charset), f"text/plain; charset={charset}", encoding))).text
        == text
    )


@pytest.mark.parametrize("wrap", [bytes, multipart])
@pytest.mark.parametrize("encoding", ["base64", "quoted-printable"])
@pytest.mark.parametrize("charset", ["utf-16", "utf-16le", "utf-16be", "utf-32"])
def test_wide_charsets(charset, encoding, wrap):
    raw = part(f"<p>{WORDS}".encode(charset), f'text/html; charset="{charset}"', encoding)
    assert read(wrap(raw)).text == WORDS


@pytest.mark.parametrize("label", ["", "; charset=us-ascii", "; charset=unknown-8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "windows-1251"])
def test_an_unnamed_charset_is_detected(charset, label):
    text = "дешевые часы с доставкой на следующий день"
    assert read(part(text.encode(charset), "text/plain" + label)).text == text


def test_8_bit_bytes_survive_in_quoted_printable():
    raw = b"Content-Transfer-Encoding: quoted-printable\n" + part("дешевые часы")
    assert read(multipart(raw)).text == "дешевые часы"


@pytest.mark.parametrize(
    "value",
    [
        "café crème".encode(),
        "caf\u200bé\n\tcrème".encode(),
        b"=?utf-8?B?Y2Fmw6kgY3LDqG1l?=",
        b"=?UTF-8?q?caf=C3?=\n =?utf-8?Q?=A9_cr=E2=80=8B=C3=A8me?=",
        b"caf=?iso-8859-1*fr?q?=E9?= cr=?iso-8859-1?b?6A?=me",
        "café =?utf-8?q?cr=C3=A8me?=".encode(),
    ],
)
def test_headers_are_decoded(value):
    assert take(b"Subject: " + value + b"\n\n").message().header("subject") == "café crème"


def test_markup_is_sampled_past_a_long_style_block():
    content = read(html(f'<style>{FILLER}</style><font size="7">a</font>'))
    assert content.markup == '<style <font size="7"'


def test_text_amid_too_many_tags_is_read():
    assert read(html("<i></i>" * 10_000 + WORDS + "<i></i>" * 10_000)).text == WORDS
