"""Makes a teaching the latest word on its message, without adding a teaching."""

from msgspec.structs import replace

from deciban.core.events import Erasure, Teaching
from deciban.training.trainer import Trainer


def renew(trainer: Trainer, teaching: Teaching) -> None:
    """It gets a new stamp and keeps its time, so it costs no room and no cap."""
    teacher, copy = teaching.teacher, trainer.read.packed(teaching)
    erasure = Erasure(
        trainer.log.new_stamp(),
        teaching.digest,
        since=teaching.time,
        until=teaching.time,
        account=teacher.account,
        user=teacher.user,
    )
    # In this order the message is never without a lesson, on any host.
    trainer.apply(replace(teaching, stamp=trainer.log.new_stamp()), copy)
    trainer.apply(erasure)
