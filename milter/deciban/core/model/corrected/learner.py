"""Online logistic regression, with earlier lessons of both classes replayed after each."""

import math

from deciban.core.model.corrected.tokens import TABLE_ROWS
from deciban.core.model.corrected.weights import margin, step
from deciban.core.model.interface import Summary
from deciban.core.model.table import Slots, Table

MEMORY = 1000


class CorrectedLearner:
    def __init__(self, saved: tuple[Table, Summary] | None) -> None:
        self.table, summary = saved or (Table(TABLE_ROWS), (0.0, 0.0))
        self._lessons = [summary[1], summary[0]]
        self._pools: list[list[tuple[bytes, Slots]]] = [[], []]

    def summary(self) -> Summary:
        return self._lessons[::-1]

    def learn(self, key: bytes, features: Slots, spam: bool) -> None:
        self.remember(key, features, spam)
        if all(self._pools):
            self._fit(features, spam)
            for turn in range(3):
                pool = self._pools[spam ^ (turn % 2 == 0)]
                pick = (int(sum(self._lessons)) * 3 + turn) * 2654435761 % len(pool)
                self._fit(pool[pick][1], spam ^ (turn % 2 == 0))
        self.table.rows[features, 3 - spam] += 1
        self.table.touch(features)
        self._lessons[spam] += 1

    def unlearn(self, key: bytes, features: Slots, spam: bool) -> None:
        self._pools[spam] = [held for held in self._pools[spam] if held[0] != key]
        self.table.rows[features, 3 - spam] -= self.table.rows[features, 3 - spam] > 0
        self.table.touch(features)
        self._lessons[spam] = max(0, self._lessons[spam] - 1)

    def remember(self, key: bytes, features: Slots, spam: bool) -> None:
        self._pools[spam].append((key, features))
        del self._pools[spam][:-MEMORY]

    def held_out(self, key: bytes, features: Slots, spam: bool) -> float:
        return 4.343 * margin(self.table.gather(features), self._lessons[1], self._lessons[0])

    def _fit(self, slots: Slots, spam: bool) -> None:
        rows = self.table.gather(slots)
        odds = margin(rows, self._lessons[1], self._lessons[0])
        error = spam - 1 / (1 + math.exp(-max(-50, odds)))
        if abs(error) > 0.002:
            step(rows, self._lessons[1], self._lessons[0], error)
            self.table.rows[slots] = rows
            self.table.touch(slots)
