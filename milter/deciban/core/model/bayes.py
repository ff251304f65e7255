"""Model `bayes`: the textbook classifier, with a weight for each word, present or absent.

The table is a hash table with linear probing. A row holds a word's key, then how many spam and
how many ham lessons contain it.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from deciban.core.delivery import Delivery
from deciban.core.message.content import content_of
from deciban.core.message.types import Message
from deciban.core.model.interface import (
    BASELINE,
    NOT_KEPT,
    Example,
    Reason,
    Saved,
    State,
    Summary,
)
from deciban.core.model.table import Rows, Slots, Table, TableView
from deciban.core.model.words import Keys, keys_of, words_of
from deciban.core.sender.claim import claim_of

Counts = NDArray[np.float64]

_SPAM, _HAM = 2, 3
_FIRST_SIZE = 1 << 16
_TABLE = "words"


_AnyTable = TypeVar("_AnyTable", bound=TableView)


def _table_in(tables: Mapping[str, _AnyTable]) -> _AnyTable:
    if _TABLE not in tables:
        raise ValueError("these are not the tables of this model")
    return tables[_TABLE]


def _words(message: Message) -> list[str]:
    return words_of(f"{message.header('subject')}\n{content_of(message).text}")


def _keys_in(rows: Rows) -> Keys:
    return rows.view(np.uint64)[:, 0]


def _locate(table: TableView, keys: Keys) -> tuple[Slots, Rows]:
    """Each key's row or, for an unknown key, the empty row at which its search ends."""
    slots = (keys % np.uint64(table.size)).astype(np.uint32)
    rows = table.gather(slots)
    searching = np.arange(len(keys))
    while True:
        found = _keys_in(rows)[searching]
        searching = searching[(found != 0) & (found != keys[searching])]
        if not len(searching):
            return slots, rows
        slots[searching] = (slots[searching] + 1) % table.size
        rows[searching] = table.gather(slots[searching])


def _counts(rows: Rows) -> tuple[Counts, Counts]:
    return rows[:, _SPAM].astype(np.float64), rows[:, _HAM].astype(np.float64)


def _present_db(s: Counts, h: Counts, spam: float, ham: float) -> Counts:
    db: Counts = 10 * np.log10((s + 0.5) * ham / ((h + 0.5) * spam))
    return db


def _absent_db(s: Counts, h: Counts, spam: float, ham: float) -> Counts:
    return _present_db(np.maximum(spam - s, 0), np.maximum(ham - h, 0), spam, ham)


class Bayes:
    """The summary is the spam lessons, the ham lessons, and the sum of all absent weights."""

    version = 2
    tokenizer = "bayes/1"
    headers = frozenset({"subject", "from"})
    textbook = True
    memory = 0

    def features(self, delivery: Delivery, tokens: bytes | None = None) -> Keys:
        if tokens is not None:
            return np.frombuffer(tokens, np.uint64)
        return keys_of(_words(delivery.message))

    def tokens(self, features: Keys) -> bytes:
        return np.sort(features).tobytes()

    def text_tokens(self, features: Keys) -> Slots:
        return features.astype(np.uint32)

    def proves_sender(self, delivery: Delivery, features: Keys, state: State) -> bool:
        """By DKIM or SPF alone, since this model keeps no records of senders."""
        return claim_of(delivery).vouched

    def evidence(self, features: Keys, state: State) -> tuple[float, float]:
        spam, ham, all_absent = state.summary
        if not spam or not ham:
            return 0.0, 0.0
        s, h = _counts(_locate(_table_in(state.tables), features)[1])
        gain = _present_db(s, h, spam, ham) - _absent_db(s, h, spam, ham)
        return math.fsum([all_absent, *gain[s + h > 0].tolist()]), 0.0

    def explain(
        self, delivery: Delivery, state: State, tokens: bytes | None = None
    ) -> list[Reason]:
        spam, ham, all_absent = state.summary
        if not spam or not ham:
            return []
        words, keys = _words(delivery.message), self.features(delivery, tokens)
        word_of = dict(zip(keys_of(words).tolist(), words, strict=True))
        in_subject = set(words_of(delivery.message.header("subject")))
        s, h = _counts(_locate(_table_in(state.tables), keys)[1])
        known, weights = np.flatnonzero(s + h), _present_db(s, h, spam, ham)
        absent_db = all_absent - math.fsum(_absent_db(s, h, spam, ham)[known].tolist())
        reasons, not_kept = [Reason(BASELINE, "the known words that are absent", absent_db)], []
        for i in known:
            if word := word_of.get(int(keys[i])):
                source = "subject" if word in in_subject else "text"
                reasons.append(Reason(source, word, float(weights[i]), int(s[i]), int(h[i])))
            else:
                not_kept.append(weights[i])
        return [*reasons, Reason("text", NOT_KEPT, math.fsum(not_kept))] if not_kept else reasons

    def learner(self, saved: Saved | None = None) -> "BayesLearner":
        tables, summary = saved or ({_TABLE: Table(_FIRST_SIZE)}, (0, 0, 0))
        if len(summary) != 3:
            raise ValueError(f"{list(summary)} is not the summary of this model")
        return BayesLearner(_table_in(tables), summary)


class BayesLearner:
    def __init__(self, table: Table, summary: Summary) -> None:
        self.table = table
        self._lessons = {_SPAM: int(summary[0]), _HAM: int(summary[1])}
        self._keys = int(np.count_nonzero(_keys_in(table.rows)))
        # How many words have each count: all that the sum of the absent weights depends on.
        self._words_by_count = {column: np.zeros(1, np.int64) for column in (_SPAM, _HAM)}
        self._tally(table.rows, 1)
        self._summary: Summary | None = None

    def tables(self) -> dict[str, Table]:
        return {_TABLE: self.table}

    def summary(self) -> Summary:
        if self._summary is None:
            spam, ham = self._lessons[_SPAM], self._lessons[_HAM]
            all_absent = self._absence(_SPAM) - self._absence(_HAM) if spam and ham else 0.0
            self._summary = (spam, ham, all_absent)
        return self._summary

    def learn(self, example: Example) -> None:
        self._count(example.features, example.spam, 1)

    def unlearn(self, example: Example) -> None:
        self._count(example.features, example.spam, -1)

    def learn_all(self, examples: Callable[[], Iterator[Example]]) -> Iterator[None]:
        return map(self.learn, examples())

    def remember(self, example: Example) -> None:
        """Counting needs no memory of earlier lessons."""

    def held_out(self, example: Example) -> float:
        self.unlearn(example)
        evidence, _ = Bayes().evidence(example.features, State(self.tables(), self.summary()))
        self.learn(example)
        return evidence

    def _absence(self, column: int) -> float:
        """10·log10 of the chance that a message of this class has no known word."""
        words, lessons = self._words_by_count[column], self._lessons[column]
        counts = np.flatnonzero(words)
        rates = (np.maximum(lessons - counts, 0) + 0.5) / lessons
        return math.fsum((words[counts] * 10 * np.log10(rates)).tolist())

    def _count(self, keys: Keys, spam: bool, step: int) -> None:
        column = _SPAM if spam else _HAM
        self._make_room(len(keys))
        slots = self._claim(keys)
        rows = self.table.gather(slots)
        self._tally(rows, -1)
        rows[:, column] = np.maximum(rows[:, column].astype(np.int64) + step, 0)
        self._tally(rows, 1)
        self.table.rows[slots] = rows
        self.table.touch(slots)
        self._lessons[column] = max(self._lessons[column] + step, 0)
        self._summary = None

    def _tally(self, rows: Rows, step: int) -> None:
        known = rows[(rows[:, _SPAM] | rows[:, _HAM]) != 0]
        for column, words in self._words_by_count.items():
            tally = step * np.bincount(known[:, column], minlength=len(words))
            tally[: len(words)] += words
            self._words_by_count[column] = tally

    def _claim(self, keys: Keys) -> Slots:
        """The keys' slots, after giving one to each new key."""
        while True:
            slots, rows = _locate(self.table, keys)
            new = np.flatnonzero(_keys_in(rows) == 0)
            if not len(new):
                return slots
            # Where several want one slot, the first gets it and the others search on.
            won, first = np.unique(slots[new], return_index=True)
            _keys_in(self.table.rows)[won] = keys[new[first]]
            self._keys += len(won)

    def _make_room(self, more: int) -> None:
        """Keeps the table under half full, so that searches stay short."""
        while 2 * (self._keys + more) > self.table.size:
            rows = self.table.rows[_keys_in(self.table.rows) != 0]
            self.table, self._keys = Table(2 * self.table.size), 0
            self.table.rows[self._claim(_keys_in(rows))] = rows
