"""LEARN and FORGET: what a teacher may do, and the events that it comes to."""

import time
from typing import Literal, NamedTuple

from deciban.core.delivery import Delivery, for_recipient
from deciban.core.events import Erasure, Source, Teacher, Teaching, label_of
from deciban.core.judgement import Terms
from deciban.core.lessons import RANKS, opinions_of
from deciban.core.model.interface import Features
from deciban.errors import DecibanError, DeniedError
from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.store.copies import Copy, pack
from deciban.training.batch import Committed
from deciban.training.caps import DailyCaps
from deciban.training.renewal import renew
from deciban.training.trainer import Trainer

# So many of one user's changes of mind on one message can be rolled back.
_MOST_TEACHINGS_OF_A_USER = 8

Result = Literal["learned", "relabelled", "already"]


class Subject(NamedTuple):
    """A message to teach."""

    digest: bytes
    copy: Copy
    delivered: Terms | None = None
    """Its score at delivery, if the history knows it."""


class Learned(NamedTuple):
    result: Result
    before_db: float
    score_db: float


class Teachers:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._caps = DailyCaps(trainer)
        # In a group, another host may hold a label that this one has yet to hear of. A word that
        # changes nothing here must then be recorded all the same, to prevail over that label.
        self._in_group = bool(trainer.settings.redis)

    def learn(
        self, subject: Subject, spam: bool, teacher: Teacher, source: Source, admin: bool
    ) -> Learned:
        trainer, (digest, copy, delivered) = self._trainer, subject
        if not copy.suits(trainer.model):
            raise DecibanError("its tokens are those of another model; teach it from its file")
        features = copy.features(trainer.model)
        delivery = for_recipient(copy.delivery(), teacher.user)
        before = self._terms(delivery, features)
        unchanged = Learned("already", before.score_db, before.score_db)

        history = trainer.read.history(digest)
        if digest in trainer.progress.damaged:
            for earlier in history:
                # Mends its copy.
                trainer.apply(earlier, pack(copy), features)
        opinions = opinions_of(history)
        own = next((t for t in opinions if t.teacher.user == teacher.user), None)
        if own and RANKS[own.source] > RANKS[source]:
            return unchanged
        # A user's label is theirs whatever others say; the site's must also be the latest.
        standing = own if own and teacher.user else opinions[-1] if opinions else None
        result: Result = "learned"
        if standing:
            result = "already" if standing.spam == spam else "relabelled"
        shared = self._copy_to_share(standing, copy) if standing and result == "already" else None
        if shared and own and own.spam == spam and RANKS[own.source] == RANKS[source]:
            for earlier in reversed(history):
                alike = earlier.spam == spam and RANKS[earlier.source] == RANKS[source]
                if alike and earlier.teacher == teacher:
                    if self._in_group:
                        renew(trainer, earlier)
                    return unchanged

        reversal = own is not None and own.teacher.name == teacher.name and own.spam != spam
        # What deciban draws from replies must not use up a person's cap.
        free = reversal or source == "reply"
        if not admin and not free:
            self._caps.check(teacher)
        earlier_db = (delivered or before).site_db if delivered or trainer.can_judge else None
        stamp, now = trainer.log.new_stamp(), time.time_ns()
        teaching = Teaching(stamp, digest, spam, now, teacher, source, earlier_db)
        # A second teacher's word is recorded, so that it outlives a rollback of the first.
        trainer.apply(teaching, shared or pack(copy), None if shared else features)
        self._drop_old_reversals(teaching, history)
        learned = Learned(result, before.score_db, self._terms(delivery, features).score_db)
        self._caps.spend(teacher, not free)
        if committed := trainer.batch.committed:
            committed.add_done_callback(lambda done: self._report(done, teaching, learned, free))
        return learned

    def forget(self, digest: bytes, teacher: Teacher, admin: bool) -> bool:
        """False if there was no such lesson. With a user, it takes back that user's alone."""
        trainer = self._trainer
        history = trainer.read.history(digest)
        account = None if admin else teacher.account
        user = teacher.user or None
        erasure = Erasure(trainer.log.new_stamp(), digest, account=account, user=user)
        known = any(map(erasure.voids, history))
        if history and not known and not admin:
            raise DeniedError("someone else taught this message; ask an admin to forget it")
        if known:
            trainer.apply(erasure)
            log(f"forget digest={digest.hex()} by={teacher.name}")
        elif self._in_group and any(digest):
            if not admin:
                self._caps.check(teacher)
            self._caps.spend(teacher)
            trainer.apply(erasure)
        return known

    def _terms(self, delivery: Delivery, features: Features) -> Terms:
        trainer = self._trainer
        return trainer.judge(delivery, features).terms if trainer.can_judge else Terms()

    def _copy_to_share(self, standing: Teaching, offered: Copy) -> bytes | None:
        """The stored copy, unless it is damaged, or is mere tokens where text is offered."""
        read, model = self._trainer.read, self._trainer.model
        stored = read.copy(standing)
        if (
            stored is None
            or not stored.suits(model)
            or (stored.tokenizer and not offered.tokenizer)
        ):
            return None
        return read.packed(standing)

    def _drop_old_reversals(self, teaching: Teaching, history: list[Teaching]) -> None:
        teacher, trainer = teaching.teacher, self._trainer
        times = sorted(t.time for t in history if t.teacher == teacher and t.time < teaching.time)
        if len(times) >= _MOST_TEACHINGS_OF_A_USER:
            erasure = Erasure(
                trainer.log.new_stamp(),
                teaching.digest,
                until=times[-_MOST_TEACHINGS_OF_A_USER],
                account=teacher.account,
                user=teacher.user,
            )
            trainer.apply(erasure)

    def _report(
        self, committed: Committed, teaching: Teaching, learned: Learned, free: bool
    ) -> None:
        trainer, label = self._trainer, label_of(teaching.spam)
        if committed.result() is not None:
            self._caps.spend(teaching.teacher, -(not free))
        elif learned.result != "already":
            trainer.count(counters.LESSONS[label])
            if trainer.settings.policy().verdict(learned.before_db) == label_of(not teaching.spam):
                trainer.count(counters.CORRECTIONS[label])
            log(
                f"{learned.result} label={label} digest={teaching.digest.hex()} "
                f"by={teaching.teacher.name} before={learned.before_db:.1f} "
                f"source={teaching.source}"
            )
