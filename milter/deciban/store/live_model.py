# cython: language_level=3
"""A worker's view of the stored model: read in place, and current at every message."""

from pathlib import Path

from deciban.core.model.interface import Features, Model, State
from deciban.core.model.mapped import MappedTable
from deciban.errors import StorageError
from deciban.store.database import Database, Transaction
from deciban.store.table import Head, read_chunks, read_head, read_patch


class LiveModel:
    """For one thread at a time.

    The addresses in the table hold inside any transaction that shows the same edition.
    """

    def __init__(self, folder: Path, model: Model) -> None:
        self._folder = folder
        self._model = model
        self._database: Database | None = None
        self._view: tuple[Head, MappedTable] | None = None
        self._file_number = 0.0
        self._transaction_id = -1

    def evidence(self, features: Features, file_number: float) -> float:
        """`file_number` changes when the trainer may have replaced the database file."""
        try:
            return self._evidence(features, file_number)
        except BaseException:
            self._close()
            raise

    def _evidence(self, features: Features, file_number: float) -> float:
        if file_number != self._file_number:
            self._close()
            self._file_number = file_number
        while True:
            if self._database is None:
                self._database = Database(self._folder, readonly=True)
            with self._database.begin_in_place() as txn:
                if txn.id() != self._transaction_id:
                    self._view = self._caught_up(self._database, txn)
                    self._transaction_id = txn.id()
                if self._view is not None:
                    head, table = self._view
                    state = State({"tokens": table, "words": table}, head.summary)
                    return sum(self._model.evidence(features, state))
            # Opening afresh unmaps the pages of the old edition.
            self._close()

    def _caught_up(self, database: Database, txn: Transaction) -> tuple[Head, MappedTable] | None:
        """None if the table that is mapped has been replaced."""
        head = read_head(txn)
        if head is None:
            raise StorageError("the database holds no model")
        if self._view is None:
            table, applied = MappedTable(head.size, read_chunks(database, txn)), 0
        elif self._view[0].edition == head.edition:
            table, applied = self._view[1], self._view[0].patches
        else:
            return None
        for number in range(applied, head.patches):
            table.patch(*read_patch(database, txn, number))
        return head, table

    def _close(self) -> None:
        database, self._database, self._view, self._transaction_id = self._database, None, None, -1
        if database is not None:
            database.close()
