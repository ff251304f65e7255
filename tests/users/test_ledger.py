import random

import numpy as np
import pytest

from deciban.core.model.table import Table
from deciban.core.users.ledger import Ledger, key_of, look_up
from deciban.core.users.sketch import resemblance, sketch_of


@pytest.mark.parametrize("seed", range(3))
def test_a_ledger_is_a_map_and_reports_every_row_that_it_writes(seed):
    dice, ledger, truth = random.Random(seed), Ledger(), {}
    keys = [key_of(str(n)) for n in range(9000)]
    stored = Table(4096)
    for step in range(20_000):
        key = dice.choice(keys)
        truth[key] = dice.choice((0, 1, dice.getrandbits(64)))
        ledger.put(key, truth[key])
        if step % 500 == 499:
            table = ledger.table()
            if stored.size != table.size:
                stored = Table(table.size)
                stored.rows[:] = table.rows
            slots = table.take_touched()
            stored.rows[slots] = table.rows[slots]
    wanted = [truth.get(key, 0) for key in keys]
    assert stored.size > 4096
    assert look_up(stored, keys) == wanted
    assert list(map(Ledger(stored).get, keys)) == wanted


@pytest.mark.parametrize("size", [40, 1000])
@pytest.mark.parametrize("shared", [0, 0.5, 0.95])
def test_sketches_estimate_resemblance(size, shared):
    dice, estimates = np.random.default_rng(1), []
    for _ in range(100):
        tokens = dice.integers(0, 1 << 32, 2 * size, np.uint32)
        start = round(size * (1 - shared))
        one, other = sketch_of(tokens[:size]), sketch_of(tokens[start : start + size])
        estimates.append(resemblance(one.signature, other.signature))
    assert np.mean(estimates) == pytest.approx(shared / (2 - shared), abs=0.07)


def test_a_few_words_have_no_sketch():
    assert sketch_of(np.arange(5, dtype=np.uint32)).bands == ()
