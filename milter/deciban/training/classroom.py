"""LEARN and FORGET: what a teacher may do, and the event that it comes to."""

import time
from collections import Counter
from itertools import takewhile
from typing import Literal, NamedTuple

from deciban.core.classifier import Taught
from deciban.core.delivery import Delivery
from deciban.core.events import DAY, Erasure, Teacher, Teaching, label_of
from deciban.core.message.types import Message
from deciban.errors import CappedError, DeniedError
from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.store.copies import pack
from deciban.training.trainer import Committed, Trainer


class Learned(NamedTuple):
    result: Literal["learned", "relabelled", "already"]
    before_db: float
    score_db: float


class Classroom:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._recount()
        trainer.on_reload.append(self._recount)

    def learn(
        self, digest: bytes, message: Message, spam: bool, teacher: Teacher, admin: bool
    ) -> Learned:
        trainer = self._trainer
        features = trainer.model.features(Delivery(message))
        before_db = trainer.score(features)
        with trainer.reading() as txn:
            history = trainer.log.history(txn, digest)
            agreeing = list(takewhile(lambda known: known.spam == spam, reversed(history)))
            if any(known.teacher == teacher for known in agreeing):
                return Learned("already", before_db, before_db)
            # A second teacher's word is recorded, so that it outlives a rollback of the first.
            copy = trainer.log.copy(txn, history[-1].stamp) if agreeing else pack(message)
        self._check_cap(teacher, admin)
        teaching = Teaching(trainer.log.new_stamp(), digest, spam, time.time_ns(), teacher)
        trainer.apply(teaching, copy, Taught(features, (teaching,)))
        self._taught_today[teacher] += 1
        if agreeing:
            return Learned("already", before_db, before_db)
        learned = Learned(
            "relabelled" if history else "learned", before_db, trainer.score(features)
        )
        if trainer.committed:
            trainer.committed.add_done_callback(lambda done: self._report(done, teaching, learned))
        return learned

    def forget(self, digest: bytes, teacher: Teacher, admin: bool) -> bool:
        """False if the message was never taught."""
        trainer = self._trainer
        with trainer.reading() as txn:
            history = trainer.log.history(txn, digest)
        if not history:
            return False
        stamp = trainer.log.new_stamp()
        own = Erasure(stamp, digest, by=teacher.user or None, account=teacher.account)
        if not admin and not any(map(own.voids, history)):
            raise DeniedError("someone else taught this message; ask an admin to forget it")
        trainer.apply(Erasure(stamp, digest) if admin else own)
        log(f"forget digest={digest.hex()} by={teacher.name}")
        return True

    def _check_cap(self, teacher: Teacher, admin: bool) -> None:
        if self._today != time.time_ns() // DAY:
            self._recount()
        cap = self._trainer.settings.user_lessons_per_day
        if not admin and self._taught_today[teacher] >= cap:
            self._trainer.count(counters.CAPPED)
            log(f"capped by={teacher.name} user_lessons_per_day={cap}")
            raise CappedError(
                f"{teacher.name} has reached the cap of {cap} lessons a day; "
                "teach it as an admin, or raise user_lessons_per_day"
            )

    def _recount(self) -> None:
        self._today = time.time_ns() // DAY
        with self._trainer.reading() as txn:
            self._taught_today = Counter(
                event.teacher
                for event in self._trainer.log.events(txn)
                if isinstance(event, Teaching) and event.time // DAY == self._today
            )

    def _report(self, committed: Committed, teaching: Teaching, learned: Learned) -> None:
        if committed.result() is not None:
            return
        trainer, label = self._trainer, label_of(teaching.spam)
        trainer.count(counters.LESSONS[label])
        if trainer.settings.policy().verdict(learned.before_db) == label_of(not teaching.spam):
            trainer.count(counters.CORRECTIONS[label])
        log(
            f"{learned.result} label={label} digest={teaching.digest.hex()} "
            f"by={teaching.teacher.name} before={learned.before_db:.1f}"
        )
