"""Notices damage to the database while the daemon runs. The next trainer repairs it."""

import time

from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.store.soundness import find_damage
from deciban.training.pacing import next_beat
from deciban.training.trainer import Trainer

_GLANCE_SECONDS = 0.25
_CHECK_SECONDS = 60
_CHECK_AFTER_ERROR_SECONDS = 5
# Reading every page takes seconds, and some file systems may change a file's time by themselves.
_BETWEEN_FULL_CHECKS_SECONDS = 600


async def wait_for_damage(trainer: Trainer) -> str:
    database, checked, errors, next_full_check = trainer.database, time.monotonic(), 0.0, 0.0
    while True:
        await next_beat(_GLANCE_SECONDS)
        if trainer.batch.committed:
            continue
        now, touched = time.monotonic(), database.written_by_others()
        full = now > next_full_check and (touched or "MDB_" in (trainer.failure or ""))
        due = now > checked + _CHECK_SECONDS or (
            now > checked + _CHECK_AFTER_ERROR_SECONDS and errors != _errors(trainer)
        )
        if full and touched:
            log("something other than deciban has written to the database; checking it")
        if full or due:
            if damage := find_damage(database, structure=full):
                return damage
            checked, errors = time.monotonic(), _errors(trainer)
        if full:
            database.note_own_write(trust=True)
            next_full_check = checked + _BETWEEN_FULL_CHECKS_SECONDS


def _errors(trainer: Trainer) -> float:
    totals = trainer.counters.totals()
    return sum(totals[cell] for cell in (*counters.ERRORS.values(), *counters.RESTARTS.values()))
