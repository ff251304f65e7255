import json
import re

import pytest

from support.letters import lessons, letter


@pytest.mark.parametrize("model", ["corrected", "bayes"])
def test_the_parts_are_readable_and_add_up(start, model):
    daemon, taught = start(model=model, prior=0.3), lessons(30)
    daemon.learn_all(taught)
    raw = letter("spam", 1000, "The agenda for the meeting.")
    reply = json.loads(daemon.run("explain", "--json", "--top", 100, input=raw).stdout)
    reasons = {reason["text"]: reason for reason in reply["spam"] + reply["ham"]}
    listed = sum(reason["db"] for reason in reply["spam"] + reply["ham"])
    assert reply["prior_db"] + listed + reply["remainder_db"] == pytest.approx(daemon.score(raw))
    assert reasons["agenda"]["db"] < 0 < reply["spam"][0]["db"]
    with_it = sum(b"agenda" in raw for _, raw in taught)
    assert (reasons["agenda"]["spam"], reasons["agenda"]["ham"]) == (0, with_it)

    lines = daemon.run("explain", input=raw).stdout.splitlines()
    *parts, total = (float(line.split()[0]) for line in lines[1:])
    assert sum(parts) == pytest.approx(total, abs=0.005 * len(lines))
    assert "(prior)" in lines[1] and "= spam" in lines[-1]


def test_mail_cannot_steer_the_terminal(trained):
    raw = b'Subject: \x1b[2Jwin\nContent-Type: image/png; name="\x1b]0;x\x07.png"\n\nAAAA\n'
    trained.learn("spam", raw)
    output = trained.run("explain", "--top", 100, input=raw).stdout
    assert ".png" in output and not re.search(r"[\x00-\x09\x0b-\x1f]", output)


def test_an_empty_database_has_no_reasons(daemon):
    reply = daemon.must("EXPLAIN", payload=letter("spam", 0))
    assert (reply["spam"], reply["ham"], reply["remainder_db"]) == ([], [], 0)
