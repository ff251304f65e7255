import numpy as np

from deciban.core.model.table import Table
from deciban.store.database import Database, prepare
from deciban.store.live_model import LiveModel
from deciban.store.table import TableWriter, load_table, read_head


class RowsAsEvidence:
    def evidence(self, slots, table, summary):
        return table.gather(slots)


def test_a_worker_and_a_restarted_trainer_see_every_write(tmp_path, monkeypatch):
    prepare(tmp_path)
    database, table, chance = Database(tmp_path), Table(1 << 18), np.random.default_rng(0)
    # One process cannot open a database twice, so the reader borrows the writer's handle.
    monkeypatch.setattr("deciban.store.live_model.Database", lambda *_, **__: database)
    monkeypatch.setattr(database, "close", lambda: None)
    writer, live = TableWriter(database, "test", 1, None), LiveModel(tmp_path, RowsAsEvidence())
    everything, editions = np.arange(table.size, dtype=np.uint32), set()
    for step in range(120):
        count = chance.choice([0, 1, 50, 5000, 60_000])
        slots = chance.integers(table.size, size=count, dtype=np.uint32)
        table.rows[slots] = chance.integers(1 << 32, size=(len(slots), 4))
        table.touch(slots)
        with database.begin(write=True) as txn:
            writer.write(txn, table, [step])
        if chance.random() < 0.7:
            assert np.array_equal(live.evidence(everything, 0), table.rows)
        with database.begin() as txn:
            head = read_head(txn)
            assert np.array_equal(load_table(database, txn, head).rows, table.rows)
        editions.add(head.edition)
    assert 2 < len(editions) < 20
