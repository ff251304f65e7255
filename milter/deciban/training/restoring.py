"""Merges a backup's events into the log.

An event keeps its stamp wherever it can. It is then the same event that other hosts may hold, so
it makes no duplicate, overrides no later label and stays subject to their erasures, whenever this
host meets them. Only an event that is brought back from an erasure needs a new stamp.
"""

import time
from collections.abc import Iterable
from heapq import merge
from itertools import groupby

from msgspec.structs import replace

from deciban.core.events import Entry, Erasure, Teaching, make_stamp
from deciban.store.backup_format import Record, TeachingRecord
from deciban.store.copies import pack
from deciban.training.renewal import renew
from deciban.training.trainer import Trainer

Word = Teaching | Entry


class Merger:
    def __init__(self, trainer: Trainer, bring_back: bool) -> None:
        """`bring_back` says whether to add events that have been erased since the backup."""
        self._trainer, self._bring_back = trainer, bring_back
        self.added = 0
        self.left_out = 0
        """Those that stay erased."""

    def merge(self, records: Iterable[Record]) -> None:
        pairs = ((record, record.event()) for record in records)
        for digest, group in groupby(pairs, lambda pair: pair[1].digest):
            self._merge_one_digest(digest, group)

    def _merge_one_digest(self, digest: bytes, group: Iterable[tuple[Record, Word]]) -> None:
        trainer, read = self._trainer, self._trainer.read
        known = [event for event in read.events_of(digest) if not isinstance(event, Erasure)]
        restamped: list[tuple[Word, bytes]] = []
        earliest = 0
        for record, event in group:
            copy = pack(record.copy()) if isinstance(record, TeachingRecord) else b""
            if same := next((other for other in known if _is_same(other, event)), None):
                # Mends its copy, if that is damaged.
                trainer.apply_unlearned(same, copy)
                continue
            if not record.stamp:
                # Format 1 has none, but a teaching got its stamp when it was taught.
                earliest = max(earliest + 1, min(event.time, time.time_ns()))
                event = replace(event, stamp=make_stamp(earliest, trainer.log.host))
            erased = read.is_void(event, from_any_host=not record.stamp)
            if erased or restamped or read.is_taken(event.stamp):
                if any(_is_later(other, event) for other in known):
                    continue
                if erased and not self._bring_back:
                    self.left_out += 1
                    continue
                restamped.append((event, copy))
            else:
                trainer.apply_unlearned(event, copy)
            self.added += 1
        if restamped:
            self._restamp(restamped, known)

    def _restamp(self, words: list[tuple[Word, bytes]], known: list[Word]) -> None:
        """Another user's later label must stay the later one."""
        trainer, first = self._trainer, words[0][0]
        later = [t for t in known if isinstance(t, Teaching) and t.time > first.time]
        labels = {t.spam for t in (*later, *(w for w, _ in words)) if isinstance(t, Teaching)}
        renewed = [(t, b"") for t in later if len(labels) > 1 and trainer.read.copy(t)]
        for event, copy in merge(words, renewed, key=lambda pair: pair[0].time):
            if isinstance(event, Teaching) and not copy:
                renew(trainer, event)
            else:
                trainer.apply_unlearned(replace(event, stamp=trainer.log.new_stamp()), copy)


def _is_same(known: Word, event: Word) -> bool:
    """Renewing or restoring an event changes only its stamp."""
    if isinstance(known, Teaching) and isinstance(event, Teaching):
        return (known.teacher, known.time, known.spam) == (event.teacher, event.time, event.spam)
    return replace(known, stamp=event.stamp) == event


def _is_later(known: Word, event: Word) -> bool:
    return known.teacher.user == event.teacher.user and known.time > event.time
