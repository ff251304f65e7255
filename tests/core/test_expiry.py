from deciban.core.expiry import KEPT_AT_ANY_AGE, expiry_cutoffs


def test_nothing_expires_within_the_limits():
    assert expiry_cutoffs({True: range(50), False: range(50)}, 100, 0) == {}


def test_the_larger_class_gives_way_even_if_it_is_newer():
    assert expiry_cutoffs({True: range(1000, 1200), False: range(10)}, 100, 0) == {True: 1114}


def test_two_large_classes_share_the_room():
    cutoffs = expiry_cutoffs({True: range(300), False: range(200)}, 100, 0)
    assert cutoffs == {True: 299 - 48, False: 199 - 47}


def test_age_spares_the_newest_of_each_class():
    cutoffs = expiry_cutoffs({True: range(5000), False: range(300)}, 10**6, 4000)
    assert cutoffs == {True: 3999, False: 299 - KEPT_AT_ANY_AGE}
