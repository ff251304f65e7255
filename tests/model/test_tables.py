"""Where compiled code meets stored data: what does not fit is an error, and never a crash."""

import random

import numpy as np
import pytest

from deciban.core.delivery import Delivery
from deciban.core.message.intake import take
from deciban.core.model.corrected.weights import Weighing, count
from deciban.core.model.interface import Saved, State
from deciban.core.model.mapped import CHUNK_ROWS, MAX_PATCHES, MappedTable
from deciban.core.model.records import Records, look_up
from deciban.core.model.registry import MODELS
from deciban.core.model.table import Table
from support.letters import letter

MODEL = MODELS["corrected"]
MAIL = Delivery(take(letter("ham", 0)).message())


def rows(count):
    return np.zeros((count, 4), np.uint32)


def slots(count):
    return np.arange(count, dtype=np.uint32)


@pytest.mark.parametrize(
    "misfit",
    [
        lambda: Table(5000),
        lambda: MappedTable(0, []),
        lambda: MappedTable(1 << 40, []),
        lambda: MappedTable(4096, [(1, rows(CHUNK_ROWS))]),
        lambda: MappedTable(4096, [(-1, rows(CHUNK_ROWS))]),
        lambda: MappedTable(4096, [(0, rows(100))]),
        lambda: MappedTable(4096, []).patch(slots(10), rows(9)),
        lambda: MappedTable(4096, []).patch(slots(5000), rows(5000)),
        lambda: Weighing(slots(3000), Table(4096), 1, 1),
        lambda: Table(4096).gather_into(rows(9), slots(10), 10),
        lambda: count(Table(4096), slots(10), True, 1),
        lambda: MODEL.features(MAIL, b""),
        lambda: MODEL.features(MAIL, MODEL.tokens(MODEL.features(MAIL))[:-4]),
    ],
)
def test_a_wrong_size_is_refused(misfit):
    with pytest.raises(ValueError):
        misfit()


def test_patches_are_counted():
    table, patch = MappedTable(4096, []), rows(1)
    for _ in range(MAX_PATCHES):
        table.patch(slots(1), patch)
    with pytest.raises(ValueError, match="too many patches"):
        table.patch(slots(1), patch)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_the_state_of_another_model_is_refused(model):
    learner = model.learner()
    for tables, summary in (
        ({"tokens": Table(4096), "senders": Table(4096), "lessons": Table(4096)}, (1,) * 7),
        ({}, (1, 1, 1)),
        (learner.tables(), (1, 1)),
    ):
        with pytest.raises(ValueError):
            model.learner(Saved(tables, summary))
        with pytest.raises(ValueError):
            model.evidence(model.features(MAIL), State(tables, summary))


def test_records_agree_with_a_dict_as_they_grow():
    dice, records, expected = random.Random(0), Records(), {}
    keys = [dice.getrandbits(64) for _ in range(20_000)]
    for key in dice.choices(keys, k=60_000):
        expected[key] = (dice.randrange(-2, 3), dice.randrange(3))
        records.put(key, *expected[key])
    assert look_up(records.table, keys) == [expected.get(key, (0, 0)) for key in keys]
    assert records.table.size == 32_768


def test_keys_that_were_made_to_collide_do_not_grow_the_table():
    records = Records()
    for number in range(1, 16):
        records.put(number << 60, 1, 1)
    assert records.table.size == 4096
