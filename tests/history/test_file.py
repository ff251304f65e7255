"""The queue and the file, without a daemon."""

import random
import re
import time
from pathlib import Path

import pytest

from deciban.config_file import settings_from
from deciban.core.delivery import Envelope
from deciban.core.judgement import Terms
from deciban.history.history import FILE_NAME, History
from deciban.history.query import Query
from deciban.history.queue import LANE_BYTES, Lane, Queue
from deciban.history.records import Judged, Received
from deciban.monitoring import counters

DOMAINS = ("shop.example", "mail.shop.example", "other.example", "example.co.uk")


def record(number, sender="a@shop.example", to=("office@example.org",), tokens=b"", age=0):
    headers = {"from": f"Shop <{sender}>", "subject": f"Größe {number % 7}"}
    verdict = "spam" if number % 3 else "ham"
    envelope, when = Envelope(sender="bounce@esp.example", recipients=to), time.time() - age
    judged = Judged(
        when, f"Q{number}", bytes(16), headers, envelope, Terms(), verdict, "accept", 20, "", "t"
    )
    return Received(judged, tokens)


class Rig:
    def __init__(self, folder, **settings):
        self.queue, self.own = Queue(1), counters.Counters(1).trainer
        self.history = History(
            settings_from({"state_dir": str(folder)} | settings), self.queue, self.own
        )

    def add(self, records):
        for count, each in enumerate(records):
            assert self.queue.lanes[0].put(each)
            if count % 500 == 499:
                self.history.catch_up()
        self.history.catch_up()

    def ids(self, **query):
        return [row.judged.queue_id for row in self.history.find(Query(**query))]


def test_a_lane_refuses_what_does_not_fit_and_keeps_the_rest_whole():
    lane, chance, waiting, refused = Lane(), random.Random(0), [], 0
    for number in range(400):
        each = record(number, tokens=chance.randbytes(chance.randrange(LANE_BYTES // 20)))
        if lane.put(each):
            waiting.append(each)
        else:
            refused += 1
        if chance.random() < 0.03:
            assert list(lane.take()) == waiting
            waiting.clear()
        lane.shrink()
    assert 0 < refused < 300


def test_an_emptied_lane_gives_back_the_memory_of_a_burst():
    def shared_bytes():
        return 1024 * int(re.search(r"RssShmem:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    lane = Lane()
    while lane.put(record(0, tokens=bytes(100_000))):
        pass
    lane.take()
    full = shared_bytes()
    lane.shrink()
    assert full - shared_bytes() > LANE_BYTES // 2


def test_searches_agree_with_a_plain_filter_across_blocks(tmp_path):
    chance, rig = random.Random(0), Rig(tmp_path)
    mail = [
        (n, f"s{chance.randrange(9)}", chance.choice(DOMAINS), f"u{chance.randrange(50)}")
        for n in range(9000)
    ]
    rig.add(record(n, f"{s}@{domain}", (f"{to}+tag@example.org",)) for n, s, domain, to in mail)

    def expected(fits):
        return [f"Q{each[0]}" for each in reversed(mail) if fits(*each)]

    assert rig.ids(sender="@SHOP.example") == expected(lambda n, s, d, to: "shop" in d)
    assert rig.ids(sender="mail.shop.example") == expected(lambda n, s, d, to: "mail" in d)
    assert rig.ids(sender="<s1@example.co.uk>", recipient="U7@example.org") == expected(
        lambda n, s, d, to: (s, d, to) == ("s1", DOMAINS[3], "u7")
    )
    assert rig.ids(subject="GRÖSSE 3", verdict="ham") == expected(lambda n, *_: n % 21 == 3)
    assert len(rig.ids(sender="esp.example", recipient="example.org")) == len(mail)
    assert rig.ids(recipient="u7+other@example.org") == rig.ids(subject="%") == []


@pytest.mark.parametrize(("tokens", "recipients"), [(0, 1), (2100, 1), (8000, 1), (0, 300)])
def test_the_file_stays_within_its_size_and_keeps_the_newest(tmp_path, tokens, recipients):
    rig, count = Rig(tmp_path, history_mb=1), 6000 if recipients == 1 else 300
    rig.add(
        record(n, to=tuple(f"{n}@d{i}.example" for i in range(recipients)), tokens=bytes(tokens))
        for n in range(count)
    )
    assert 500_000 < (tmp_path / FILE_NAME).stat().st_size <= 1_000_000
    kept = rig.ids()
    assert kept == [f"Q{n}" for n in range(count - 1, -1, -1)][: len(kept)]
    assert count > len(kept) > 20 and rig.own[counters.HISTORY_DROPPED] == 0


def test_a_lower_limit_shrinks_the_file(tmp_path):
    Rig(tmp_path).add(record(n, tokens=bytes(3000)) for n in range(2000))
    rig = Rig(tmp_path, history_mb=1)
    rig.history.sweep()
    assert rig.history.size() <= 1_000_000 and rig.ids()[0] == "Q1999"


def test_old_mail_leaves_the_file_even_behind_a_row_from_the_future(tmp_path):
    rig = Rig(tmp_path)
    for number, (sender, days) in enumerate([("future", -400), ("elderly", 8), ("young", 6)]):
        rig.add([record(number, f"{sender}@shop.example", age=days * 86_400)])
    rig.history.sweep()
    assert rig.ids() == ["Q2"]
    assert b"elderly" not in (tmp_path / FILE_NAME).read_bytes()


def test_a_damaged_file_is_replaced(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"no database" * 999)
    rig = Rig(tmp_path)
    rig.history.sweep()
    rig.add([record(1)])
    assert rig.ids() == ["Q1"] and rig.own[counters.ERRORS["history"]] == 1
