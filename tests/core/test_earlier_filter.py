"""An earlier filter's marks come off, and a sender who imitates them hides nothing."""

import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deciban.core.earlier_filter import without_filter_marks
from deciban.core.message.intake import take

PITCH = b"Claim your guaranteed jackpot bonus tonight, lucky winner"
OUTSIDE = (
    b"Received: from client.example.net (client.example.net [192.0.2.7])\n by mx.example.org;\n"
)
RULES = b""" pts rule name              description
---- ---------------------- --------------------------------------------------
 3.5 BAYES_99               BODY: spam probability is 99 to 100%
                            [score: 1.0000]
-0.0 SPF_PASS               SPF: sender matches SPF record
"""


def message(subject=b"note 1", text=b"Minutes of the budget review, with thanks", top=b""):
    return top + b"From: a@example.net\nTo: b@example.org\nSubject: %s\n\n%s\n" % (subject, text)


def wrapped(
    original=None,
    top=b"X-Spam-Flag: YES\n",
    subject=b"[SPAM] note 1",
    preview=b"Minutes of the budget\n   review [...]",
    rules=RULES,
    report_type=b"text/plain",
    enclosure=b"message/rfc822; x-spam-type=original",
    more=b"",
):
    return b"".join(
        [
            top + b"From: a@example.net\nSubject: " + subject,
            b'\nContent-Type: multipart/mixed; boundary="b"\n\n--b\nContent-Type: ' + report_type,
            b"\n\nThis looks like spam. The original is enclosed.\n\nContent preview: " + preview,
            b"\n\n" + rules + b"\n--b\nContent-Type: " + enclosure + b"\n\n",
            (original or message()) + b"\n" + more + b"--b--\n",
        ]
    )


def same_lesson(one, other):
    return take(one).identity() == take(other).identity()


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "tag",
    [
        *(b"***SPAM***", b"*****SPAM(12.0)*****", b"*** SPAM ***", b"[SPAM]", b"[spam 7.1]"),
        *(b"{Spam?}", b"[!! SPAM]", b"SPAM:", b"[Possible Spam]", b"[SPAM] ***SPAM***\n"),
        *(b"***UNCHECKED***", b"[SPAM-Verdacht]", b"[SPAM?]"),
    ],
)
def test_tags_come_off(tag, line_end):
    tagged = message(tag + b" note 1").replace(b"\n", line_end)
    assert without_filter_marks(tagged) == message().replace(b"\n", line_end)


@pytest.mark.parametrize(
    "subject",
    [b"Spam is tasty", b"Spam: a history", b"[SPAM call 555-0100]", b"Re: [SPAM] x", b"[news] x"],
)
def test_the_senders_own_words_stay(subject):
    raw = message(subject, text=b"Subject: [SPAM] quoted")
    assert without_filter_marks(raw, teaching=True) is raw


def test_a_subject_line_in_the_body_stays():
    raw = b"From: a@example.net\n\nSubject: [SPAM] quoted\n"
    assert without_filter_marks(raw) is raw


@pytest.mark.parametrize("subject", ["note 1", "Grüße"])
def test_a_tag_inside_an_encoded_word(subject):
    encoded = b"=?UTF-8?B?%s?=" % base64.b64encode(f"*** SPAM *** {subject}".encode())
    assert take(without_filter_marks(message(encoded))).message().header("subject") == subject


def test_a_sites_own_tag_comes_off_a_lesson_if_the_filter_noted_the_subject():
    top = b"X-Spam-Flag: YES\nX-Spam-Prev-Subject: note 1\n"
    tagged = message(b"[Werbung] note 1", top=top)
    assert same_lesson(without_filter_marks(tagged, teaching=True), message())
    for raw in (message(b"[Win] a prize, note 1", top=top), message(b"[Werbung] note 1")):
        assert without_filter_marks(raw, teaching=True) is raw


LOCAL = b"Received: from mx.example.org ([::1]) by mx.example.org with LMTP\nX-Spam-Flag: YES\n"


@pytest.mark.parametrize(
    "raw",
    [
        wrapped(),
        wrapped().replace(b"\n", b"\r\n"),
        wrapped(message(top=OUTSIDE), top=LOCAL),
        wrapped(enclosure=b"text/plain; x-spam-type=original"),
        wrapped(message(b"***SPAM*** note 1"), subject=b"[SPAM] ***SPAM*** note 1"),
        wrapped(wrapped().replace(b"--b", b"--c").replace(b'"b"', b'"c"')),
    ],
)
def test_a_report_gives_way_to_the_original(raw):
    assert same_lesson(without_filter_marks(raw), message())


@pytest.mark.parametrize(
    "forged",
    [
        wrapped(top=OUTSIDE + b"X-Spam-Flag: YES\n"),
        wrapped(top=OUTSIDE.replace(b"from client.example.net", b"from [127.0.0.1]") + LOCAL),
        wrapped(top=b"X-Spam-Status: No, score=1.0 prior=0.0 unit=dB\nX-Spam-Flag: YES\n"),
        wrapped(top=b""),
        wrapped(subject=PITCH),
        wrapped(subject=PITCH + b" note 1"),
        wrapped(preview=PITCH),
        wrapped(rules=PITCH),
        wrapped(rules=RULES + PITCH * 30),
        wrapped(report_type=b"text/html"),
        wrapped(enclosure=b"message/rfc822"),
        wrapped(more=b"--b\nContent-Type: text/plain\n\n" + PITCH + b"\n"),
    ],
)
@pytest.mark.parametrize("teaching", [False, True])
def test_an_imitation_is_left_whole(forged, teaching):
    assert without_filter_marks(forged, teaching) == forged.replace(b"[SPAM] ", b"")


@pytest.mark.parametrize("hop", [OUTSIDE, b"Received: from mx.example.org ([192.0.2.25]) by x\n"])
def test_a_report_by_a_milter_or_a_relay_is_opened_for_a_lesson_only(hop):
    raw = wrapped(message(top=OUTSIDE.replace(b"org;", b"org id 1;")), top=hop + LOCAL)
    assert same_lesson(without_filter_marks(raw, teaching=True), message())
    assert b"BAYES_99" in without_filter_marks(raw)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, len(wrapped())), st.integers(0, 30), st.binary(max_size=20), st.booleans())
def test_damage_raises_nothing(at, cut, noise, teaching):
    raw = wrapped()[:at] + noise + wrapped()[at + cut :]
    assert len(without_filter_marks(raw, teaching)) <= len(raw)


def test_the_daemon_teaches_scores_and_forgets_the_original(trained):
    original = message(text=b"Minutes of the budget review\n" + b"and so on\n" * 40_000)
    marked = [wrapped(original), original.replace(b"Subject:", b"Subject: [SPAM]")]
    assert trained.scores(marked) == [trained.score(original)] * 2
    results = [trained.learn("spam", raw)["result"] for raw in (*marked, original)]
    assert results == ["learned", "already", "already"]
    assert trained.must("FORGET", payload=marked[1])["result"] == "forgotten"


def test_a_report_that_came_through_the_milter_is_taught_as_it_was_judged(trained):
    in_flight = float(trained.probe(wrapped(), "Q1")["X-Spam-Score"])
    assert trained.score(wrapped()) == pytest.approx(in_flight, abs=0.051)
    assert (
        trained.learn("spam", wrapped())["digest"]
        == trained.must("LEARN", "spam", id="Q1")["digest"]
    )
    assert trained.learn("ham", message())["result"] == "learned"


@pytest.mark.parametrize(("words", "spam"), [(["LEARN", "spam"], 1), (["FORGET"], 0)])
def test_a_lesson_that_has_the_marks_is_replaced_or_forgotten(daemon, words, spam):
    tagged = message(b"[Werbung] note 1")
    daemon.learn("ham", tagged)
    noted = b"X-Spam-Flag: YES\nX-Spam-Prev-Subject: note 1\n" + tagged
    assert daemon.must(*words, payload=noted)["result"] in ("learned", "forgotten")
    assert daemon.status()["lessons"] == {"spam": spam, "ham": 0}
