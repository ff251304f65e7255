"""A worker's view of the database: read in place, and current at every message.

This is the only code that keeps addresses into LMDB's map, and this is the rule for them. LMDB
promises an address only until its transaction ends. But a value of over half a page has pages of
its own, which LMDB neither moves nor reuses while the value is in the database, and the trainer
never rewrites a chunk or a patch within an edition. So an address may be used inside any read
transaction, on the same handle, whose head shows the same edition of its table, and nowhere else.
A shorter patch can move at any commit, so `read_patch` copies it.
"""

from pathlib import Path

import lmdb

from deciban.core.delivery import Delivery
from deciban.core.judge import Knowledge, judge
from deciban.core.judgement import Judgement
from deciban.core.model.interface import Model, State
from deciban.core.model.mapped import MappedTable
from deciban.core.model.registry import MODELS
from deciban.core.policy import Policy
from deciban.errors import NotReadyError
from deciban.store.database import Database, Transaction
from deciban.store.entries import StoredEntries, read_kinds
from deciban.store.tables import Head, TableHead, read_chunks, read_head, read_patch


def model_of(head: Head | None) -> Model | None:
    """The model that can read the stored tables, even if the settings now name another."""
    model = MODELS.get(head.model) if head else None
    return model if head and model and model.version == head.version else None


class MappedTables:
    def __init__(self) -> None:
        self._mapped: dict[str, tuple[TableHead, MappedTable]] = {}

    def state(self, database: Database, txn: Transaction, head: Head) -> State:
        """Brings the addresses up to this transaction, which must show values in place."""
        known, self._mapped = self._mapped, {}
        for name, now in head.tables.items():
            if name in known and known[name][0].edition == now.edition:
                applied, table = known[name][0].patches, known[name][1]
            else:
                applied, table = (
                    0,
                    MappedTable(now.size, read_chunks(database, txn, name, now.size)),
                )
            for number in range(applied, now.patches):
                table.patch(*read_patch(database, txn, name, number))
            self._mapped[name] = (now, table)
        return State({name: table for name, (_, table) in self._mapped.items()}, head.summary)


class LiveKnowledge:
    """For one thread at a time."""

    model: Model
    """The one that made the latest judgement."""
    _state: State
    _kinds: frozenset[str]

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._database: Database | None = None
        self._file_number = 0.0
        self._close()

    def judge(
        self, delivery: Delivery, policy: Policy, prior_db: float, file_number: float
    ) -> Judgement:
        """`file_number` changes when the trainer may have replaced the database file.

        Raises NotReadyError while the database holds no model that this release can use.
        """
        if file_number != self._file_number:
            self._close()
            self._file_number = file_number
        database = self._database or self._open()
        with database.begin_in_place() as txn:
            if txn.id() != self._transaction_id:
                self._catch_up(database, txn)
            entries = StoredEntries(database, txn, self._kinds)
            knowledge = Knowledge(self.model, self._state, prior_db, entries)
            return judge(delivery, knowledge, policy)

    def _open(self) -> Database:
        try:
            self._database = Database(self._folder, readonly=True)
        except lmdb.NotFoundError:
            raise NotReadyError("the database is being upgraded") from None
        return self._database

    def _catch_up(self, database: Database, txn: Transaction) -> None:
        try:
            head = read_head(txn)
            model = model_of(head)
            if head is None or model is None:
                raise NotReadyError("the model is being rebuilt")
            self.model, self._state = model, self._tables.state(database, txn, head)
        except (ValueError, lmdb.Error) as error:
            raise NotReadyError(f"the stored model is damaged: {error}") from None
        self._kinds, self._transaction_id = read_kinds(txn), txn.id()

    def _close(self) -> None:
        database, self._database = self._database, None
        self._tables, self._transaction_id = MappedTables(), -1
        if database is not None:
            database.close()
