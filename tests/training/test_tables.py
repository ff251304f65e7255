import msgspec
import numpy as np
import pytest

from deciban.core.model.interface import Saved
from deciban.core.model.table import Table
from deciban.store.database import Database, prepare
from deciban.store.live import MappedTables
from deciban.store.sealed import seal
from deciban.store.tables import HEAD_KEY, TableWriter, load_tables, read_head


@pytest.fixture
def database(tmp_path):
    prepare(tmp_path)
    database = Database(tmp_path)
    yield database
    database.close()


def scribble(table, chance, count):
    slots = chance.integers(table.size, size=count, dtype=np.uint32)
    table.rows[slots] = chance.integers(1 << 32, size=(len(slots), 4))
    table.touch(slots)


def test_a_worker_and_a_restarted_trainer_see_every_write(database):
    tables, chance = {"large": Table(1 << 18), "small": Table(1 << 12)}, np.random.default_rng(0)
    writer, mapped, editions = TableWriter(database), MappedTables(), set()
    for step in range(100):
        if step % 40 == 39:
            tables["small"] = Table(2 * tables["small"].size)
        scribble(tables["large"], chance, chance.choice([0, 1, 50, 5000, 60_000]))
        scribble(tables["small"], chance, chance.choice([0, 1, 500]))
        with database.begin(write=True) as txn:
            writer.write(txn, "test", 1, Saved(tables, [step]))
        with database.begin_in_place() as txn:
            head = read_head(txn)
            views = [load_tables(database, txn, head)]
            if chance.random() < 0.7:
                views.append(mapped.state(database, txn, head))
            for name, table in tables.items():
                everything = np.arange(table.size, dtype=np.uint32)
                for view in views:
                    assert np.array_equal(view.tables[name].gather(everything), table.rows)
        editions.add(head.tables["large"].edition)
    assert 2 < len(editions) < 20


def resize(size):
    def spoil(database, txn):
        head = read_head(txn)
        head.tables["t"] = msgspec.structs.replace(head.tables["t"], size=size)
        txn.put(HEAD_KEY, seal(head))

    return spoil


def put(section, number, value):
    key = b"t\0" + number.to_bytes(4)
    return lambda database, txn: txn.put(key, value, db=getattr(database, section))


@pytest.mark.parametrize(
    "spoil",
    [
        *map(resize, (0, 1 << 12, 5000, 1 << 40)),
        put("chunks", 1 << 20, bytes(1 << 16)),
        put("chunks", 0, bytes(100)),
        put("patches", 0, b""),
        put("patches", 0, b"\xff" * 4096),
        put("patches", 0, bytes(4092) + (4000).to_bytes(4, "little")),
    ],
)
def test_sizes_that_would_send_compiled_code_astray_are_refused(database, spoil):
    table, chance, writer = Table(1 << 14), np.random.default_rng(0), TableWriter(database)
    with database.begin(write=True) as txn:
        for _ in range(2):
            scribble(table, chance, 100)
            writer.write(txn, "test", 1, Saved({"t": table}, []))
        spoil(database, txn)
    for read in (MappedTables().state, load_tables):
        with database.begin_in_place() as txn, pytest.raises(ValueError):
            read(database, txn, read_head(txn))
