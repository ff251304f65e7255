import json
import re
from itertools import takewhile

import pytest

from support.letters import lessons, letter

PAGE = letter("spam", 1000, "The agenda for the meeting.").replace(
    b"\n\n", b'\nContent-Type: text/html\n\n<a href="http://casino.example/win">here</a> ', 1
)


def rows(output):
    """(depth, dB, text) of each line of the table."""
    _, *lines = output[output.index("dB  SPAM") :].splitlines()
    start = output.split("EVIDENCE")[0].rpartition("\n")[2]
    texts = [line[len(start) :] for line in lines]
    return [
        ((len(text) - len(text.lstrip())) // 2, float(line.split()[0]), text.strip())
        for line, text in zip(lines, texts, strict=True)
    ]


@pytest.mark.parametrize("model", ["corrected", "bayes"])
def test_every_piece_is_listed_and_they_add_up_to_the_score(start, model):
    daemon, taught = start(model=model, prior=0.3), lessons(30)
    daemon.learn_all(taught)
    reply = json.loads(daemon.run("explain", "--json", "--top", 9999, input=PAGE).stdout)
    pieces, now = reply["spam"] + reply["ham"], reply["now"]
    total = reply["prior_db"] + sum(piece["db"] for piece in pieces)
    assert total == pytest.approx(daemon.score(PAGE), abs=0.01)
    assert sum(now["sources"].values()) == pytest.approx(reply["terms"]["content"], abs=0.01)
    facts_db = sum(fact["db"] for fact in now["sender"])
    assert facts_db == pytest.approx(reply["terms"]["sender"], abs=0.01)
    (agenda,) = (p for p in pieces if (p["source"], p["text"]) == ("text", "agenda"))
    assert agenda["db"] < 0 < reply["spam"][0]["db"]
    assert (agenda["spam"], agenda["ham"]) == (0, sum(b"agenda" in raw for _, raw in taught))


def test_the_table_adds_up_at_every_depth(trained):
    *shown, (_, score_db, last) = rows(trained.run("explain", "--top", 3, input=PAGE).stdout)
    assert score_db == pytest.approx(trained.score(PAGE), abs=0.005) and last.startswith("= spam")
    terms = {text: db for depth, db, text in shown if depth == 0}
    assert list(terms) == ["prior", "content", "sender", "personal", "rule"]
    assert sum(terms.values()) == pytest.approx(score_db, abs=0.03)
    for at, (depth, db, _) in enumerate(shown):
        under = takewhile(lambda row, depth=depth: row[0] > depth, shown[at + 1 :])
        parts = [part for part_depth, part, _ in under if part_depth == depth + 1]
        assert not parts or sum(parts) == pytest.approx(db, abs=0.01 + 0.005 * len(parts))


def test_an_id_shows_the_terms_as_they_were_at_delivery(trained):
    delivered = trained.probe(PAGE, "Q1")["X-Spam-Score"]
    trained.learn("ham", PAGE)
    reply = trained.must("EXPLAIN", id="Q1")
    assert (f"{reply['score_db']:.1f}", reply["verdict"]) == (delivered, "spam")
    assert sum(reply["terms"].values()) == pytest.approx(reply["score_db"])
    assert reply["now"]["score_db"] == pytest.approx(trained.score(PAGE))
    assert reply["now"]["verdict"] == "ham"
    assert f"spam, {delivered} dB" in trained.run("explain", "--id", "Q1").stdout


def test_mail_cannot_steer_the_terminal(trained):
    raw = b'Subject: \x1b[2Jwin\nContent-Type: image/png; name="\x1b]0;x\x07.png"\n\nAAAA\n'
    trained.learn("spam", raw)
    output = trained.run("explain", "--top", 100, input=raw).stdout
    assert ".png" in output and not re.search(r"[\x00-\x09\x0b-\x1f]", output)


def test_an_empty_database_has_no_reasons(daemon):
    reply = daemon.must("EXPLAIN", payload=letter("spam", 0))
    assert (reply["spam"], reply["ham"], reply["remainder_db"]) == ([], [], 0)
