"""The token table: rows of four 32-bit words, whose meaning is the model's own."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Slots = NDArray[np.uint32]
Rows = NDArray[np.uint32]

ROW_WORDS = 4
WHOLE_ROW = np.dtype((np.void, 4 * ROW_WORDS))


def whole(rows: Rows) -> NDArray[np.void]:
    """The same memory with one item a row, which NumPy copies much faster."""
    return rows.view(WHOLE_ROW).reshape(-1)


class TableView(Protocol):
    """A table to score against: the trainer's own, or a worker's map of the database."""

    size: int
    """The number of rows: a power of two, and 4,096 at least."""

    def gather(self, slots: Slots) -> Rows:
        """A copy of these rows, in this order."""


class Table:
    """The trainer's table. A learner writes `rows` directly and reports where with `touch`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.rows: Rows = np.zeros((size, ROW_WORDS), np.uint32)
        self._touched = np.zeros(size, np.bool_)

    def gather(self, slots: Slots) -> Rows:
        return self.rows.take(slots, axis=0)

    def touch(self, slots: Slots) -> None:
        self._touched[slots] = True

    def take_touched(self) -> Slots:
        """The slots written since the last call, in order."""
        slots = np.flatnonzero(self._touched)
        self._touched[slots] = False
        return slots.astype(np.uint32)
