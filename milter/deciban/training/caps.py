"""How much a trainer may teach in a day: for each mail user, and for all of an account's users."""

import time
from collections import Counter

from deciban.core.events import DAY, Teacher, Teaching
from deciban.errors import CappedError
from deciban.monitoring import counters
from deciban.monitoring.log import RateLimitedLog
from deciban.store.log import BUCKETS
from deciban.training.trainer import Trainer


class DailyCaps:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._log = RateLimitedLog()
        self._today = time.time_ns() // DAY
        self._users: Counter[tuple[str, str]] = Counter()
        self._accounts: Counter[str] = Counter()
        for bucket in range(BUCKETS):
            for event in trainer.read.events(bucket):
                if isinstance(event, Teaching) and event.time // DAY == self._today:
                    self.spend(event.teacher, event.source != "reply")

    def check(self, teacher: Teacher) -> None:
        if self._today != (today := time.time_ns() // DAY):
            self._today, self._users, self._accounts = today, Counter(), Counter()
        settings = self._trainer.settings
        if self._users[teacher.account, teacher.user] >= settings.user_lessons_per_day:
            raise self._refusal(teacher.name, "user", settings.user_lessons_per_day)
        if self._accounts[teacher.account] >= settings.account_lessons_per_day:
            raise self._refusal(teacher.account, "account", settings.account_lessons_per_day)

    def spend(self, teacher: Teacher, lessons: int = 1) -> None:
        self._users[teacher.account, teacher.user] += lessons
        self._accounts[teacher.account] += lessons

    def _refusal(self, name: str, kind: str, cap: int) -> CappedError:
        self._trainer.count(counters.CAPPED)
        self._log(f"capped by={name} {kind}_lessons_per_day={cap}")
        return CappedError(
            f"{name} has reached the cap of {cap} lessons a day; "
            f"teach it as an admin, or raise {kind}_lessons_per_day"
        )
