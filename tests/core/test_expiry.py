import random

import pytest

from deciban.core.expiry import KEPT_AT_ANY_AGE, Group, expiry_cutoffs

SPAM, HAM = Group(True, "root", "import"), Group(False, "root", "import")
FLOOD, REPLIES = Group(True, "www-data", "correction"), Group(False, "deciban", "reply")


def test_nothing_expires_within_the_limits():
    assert expiry_cutoffs({SPAM: range(50), HAM: range(50)}, 100, 0) == {}


def test_the_larger_class_gives_way_even_if_it_is_newer():
    assert expiry_cutoffs({SPAM: range(1000, 1200), HAM: range(10)}, 100, 0) == {SPAM: 1114}


def test_two_large_classes_share_the_room():
    cutoffs = expiry_cutoffs({SPAM: range(300), HAM: range(200)}, 100, 0)
    assert cutoffs == {SPAM: 299 - 48, HAM: 199 - 47}


def test_age_spares_the_newest_of_each_class():
    cutoffs = expiry_cutoffs({SPAM: range(5000), HAM: range(300)}, 10**6, 4000)
    assert cutoffs == {SPAM: 3999, HAM: 299 - KEPT_AT_ANY_AGE}


def test_a_flood_pushes_out_only_itself():
    times = {SPAM: range(20), HAM: range(20), FLOOD: range(100, 5000)}
    assert expiry_cutoffs(times, 100, 0) == {FLOOD: 4999 - 55}


def test_replies_get_only_the_room_that_is_left():
    times = {SPAM: range(40), HAM: range(50), REPLIES: range(100, 200)}
    assert expiry_cutoffs(times, 100, 0) == {REPLIES: 199 - 5}


@pytest.mark.parametrize("seed", range(30))
def test_what_stays_fits_and_fills_the_room(seed):
    chance = random.Random(seed)
    times = {group: range(chance.randrange(1, 300)) for group in (SPAM, HAM, FLOOD, REPLIES)}
    cutoffs = expiry_cutoffs(times, 200, 0)
    kept = sum(len(own) - 1 - cutoffs.get(group, -1) for group, own in times.items())
    assert kept == (190 if cutoffs else sum(map(len, times.values()))) <= 200
