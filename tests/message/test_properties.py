"""What holds for every message: generated, mutated and real."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deciban.core.message.content import content_of
from deciban.core.message.intake import RESERVED_HEADERS, take
from deciban.core.message.text import clean
from support import fuzz
from support.corpora import STREAMS, corpus, stream
from support.mail import ENCODED, HOSTILE, TOP, attachment, html, multipart, part, read
from support.pages import PROBE, page

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
junk = st.lists(st.sampled_from(fuzz.FRAGMENTS) | st.binary(max_size=8), max_size=30).map(b"".join)
words = st.text(
    st.characters(categories=["Ll"], min_codepoint=0xDF, max_codepoint=0x17E), min_size=1
).map(clean)
leaves = st.builds(
    lambda text, kind, encoding: (part(text, f"text/{kind}; charset=utf-8", encoding), text),
    words,
    st.sampled_from(["plain", "html"]),
    st.sampled_from([None, "base64", "quoted-printable"]),
)
_boundaries = itertools.count()


def _mixed(children):
    raws, texts = zip(*children, strict=True)
    return multipart(*raws, boundary=f"b{next(_boundaries)}."), " ".join(texts)


trees = st.recursive(leaves, lambda inner: st.lists(inner, min_size=1, max_size=3).map(_mixed))


def assert_same(one, other):
    assert one.identity() == other.identity()
    assert one.message(RESERVED_HEADERS) == other.message(RESERVED_HEADERS)


@seeded
@given(trees)
def test_every_text_of_a_tree_is_found(tree):
    raw, text = tree
    assert read(raw).text == text


@seeded
@given(junk, junk, st.integers(1, 100))
def test_a_file_and_its_flight_are_the_same(headers, body, chunk_size):
    raw = TOP + headers + b"\n\n" + body
    assert_same(fuzz.in_flight(raw, chunk_size), take(raw))


@seeded
@given(junk, st.lists(st.integers(1, 5000), min_size=1))
def test_a_file_can_come_in_any_pieces(middle, sizes):
    raw = b"Received: by\n example.org\n" * 170 + middle + TOP + ENCODED
    assert_same(fuzz.in_pieces(raw, sizes), take(raw))


@seeded
@given(st.text())
def test_clean_text_stays_as_it_is(text):
    cleaned = clean(text)
    assert clean(cleaned) == cleaned == " ".join(cleaned.split())


@pytest.mark.parametrize("length", [4095, 4096, 4097, 8191, 20_000])
def test_clean_text_does_not_depend_on_its_length(length):
    text = "a \ufb03  b\n"[length % 3 :] * length
    assert clean(text) == " ".join(text.replace("\ufb03", "ffi").split())
    assert clean("a" * length + "  ") == clean("a" * 30_000, length) == "a" * length


@pytest.mark.parametrize("size", [380_000, 390_000, 760_000, 775_000, 3_000_000])
def test_limits_do_not_depend_on_line_ends_or_chunks(size):
    raw = TOP + multipart(html("<p>first"), attachment(size), part("last"))
    assert read(raw).text == "first last"
    assert_same(fuzz.in_flight(raw), take(raw))
    assert_same(fuzz.in_pieces(raw, [1000, 300_000]), take(raw))


@pytest.mark.parametrize("kind", ["endless folding", "10,000 headers"])
def test_huge_headers_can_come_in_pieces(kind):
    raw = HOSTILE[kind]()
    assert_same(fuzz.in_pieces(raw, [4099, 50_000]), take(raw))


def test_mutated_mail():
    for raw in itertools.islice(fuzz.mutants(fuzz.seeds(), seed=1), 3000):
        fuzz.check(raw)


@pytest.mark.parametrize("name", STREAMS)
def test_real_mail(name):
    paths = [path for _, path in stream(name)]
    empty = 0
    for path in paths:
        raw = path.read_bytes()
        intake = take(raw)
        assert_same(fuzz.in_flight(raw), intake)
        content = content_of(intake.message())
        empty += not (content.text or content.links or content.attachments)
    assert empty < len(paths) / 50


def test_samples_of_other_parsers():
    paths = [path for path in corpus("mime-samples").rglob("*") if path.is_file()]
    assert len(paths) >= 236
    for path in paths:
        fuzz.check(path.read_bytes())


ignored = st.lists(st.sampled_from(fuzz.FRAGMENTS) | st.binary(max_size=8), max_size=12).map(
    lambda pieces: b"".join(pieces).replace(b"--top", b"")
)


@seeded
@given(trees, st.tuples(*[ignored] * 4), st.binary(max_size=20), st.booleans())
def test_bytes_that_a_mail_client_ignores_change_nothing(tree, junk, value, crlf):
    """A preamble, an epilogue, other alternatives, unknown headers, white space and line ends."""
    preamble, epilogue, plain, unknown = junk
    shown = multipart(html("<p>shown"), tree[0], boundary="shown")
    header = b"X-Note: " + b" ".join(value.split()) + b"\n"
    raw = b"".join(
        [
            b"Content-Type: multipart/alternative (a comment); x=y; boundary=top\n\n",
            preamble + b"\n--top\n" + part(plain) + b"--top \t\n" + html(b"a" + plain),
            b"--top\n" + header + shown + epilogue,
            b"\n--top\n" + part(unknown, "text/x-unknown") + b"--top--\n" + epilogue,
        ]
    )
    assert read(TOP + (raw.replace(b"\n", b"\r\n") if crlf else raw)) == read(shown)


@seeded
@given(st.integers(0, 100_000), st.text(st.characters(codec="ascii", exclude_characters="-*<")))
def test_comments_and_idle_rules_change_nothing_on_a_page(number, text):
    source = page(number)
    idle = f"/*{text}*/.absent{{display:none}}@media print{{*{{display:none}}}}"
    dressed = source.replace("<style>", f"<style>{idle}").replace(PROBE, f"<!-- {text} -->{PROBE}")
    assert read(html(dressed)).text == read(html(source)).text
