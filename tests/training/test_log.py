"""The lesson log ends the same whatever the order in which its events arrive."""

import random

import pytest

from deciban.core.events import EVERY_MESSAGE, Erasure, Teacher, Teaching, make_stamp
from deciban.store.database import Database, prepare
from deciban.store.log import LessonLog

HOSTS = [bytes([number]) * 8 for number in (1, 2, 3)]
DIGESTS = [bytes([number]) * 15 + b"x" for number in range(6)]
TEACHERS = [Teacher(0, "root"), Teacher(9, "mail", "sales"), Teacher(9, "mail", "office")]


def copy_of(event):
    return b"copy %d %d" % (event.digest[0], event.stamp[7] % 2)


def random_events(chance):
    for time in range(1, 60):
        stamp, maybe = make_stamp(time, chance.choice(HOSTS)), lambda x: chance.choice([x, None])
        if chance.random() < 0.75:
            spam = chance.random() < 0.5
            yield Teaching(stamp, chance.choice(DIGESTS), spam, time, chance.choice(TEACHERS))
        else:
            yield Erasure(
                stamp,
                chance.choice([EVERY_MESSAGE, chance.choice(DIGESTS)]),
                hosts=maybe(frozenset(chance.sample(HOSTS, 2))),
                since=chance.choice([0, chance.randrange(time)]),
                until=maybe(chance.randrange(time)),
                spam=maybe(True),
                by=maybe("sales"),
                user=chance.choice([None, None, "office"]),
            )


@pytest.mark.parametrize("seed", range(40))
def test_order_and_repetition_do_not_matter(tmp_path, seed):
    chance = random.Random(seed)
    events = list(random_events(chance))
    erasures = [event for event in events if isinstance(event, Erasure)]
    surviving = [
        event
        for event in events
        if isinstance(event, Teaching) and not any(erasure.voids(event) for erasure in erasures)
    ]
    expected = {teaching.digest: teaching for teaching in surviving}
    prepare(tmp_path)
    database, checksums = Database(tmp_path), []
    for _ in range(3):
        txn = database.begin(write=True)
        log = LessonLog(database, txn)
        for event in chance.sample(events * 2, 2 * len(events)):
            log.merge(txn, event, copy_of(event))
        assert {lesson.digest: lesson for lesson in log.lessons(txn)} == expected
        assert list(txn.cursor(database.copies).iternext(values=False)) == [
            teaching.stamp for teaching in surviving
        ]
        assert [log.copies.get(txn, t) for t in surviving] == list(map(copy_of, surviving))
        stored = [copy for _, copy in txn.cursor(database.copies) if copy.startswith(b"copy")]
        assert sorted(stored) == sorted(set(map(copy_of, surviving)))
        reopened = LessonLog(database, txn)
        for total in ("counts", "checksums", "fingerprint", "teachings"):
            assert getattr(log, total) == getattr(reopened, total)
        checksums.append(log.checksums)
        txn.abort()
    database.close()
    assert checksums[0] == checksums[1] == checksums[2]
