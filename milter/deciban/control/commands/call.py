"""What a command has to work with."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from deciban.control.access import Peer
from deciban.control.connection import Channel
from deciban.control.request import Request
from deciban.core.events import Teacher
from deciban.core.users.people import user_name
from deciban.errors import UsageError
from deciban.history.history import History
from deciban.training.rebuild import Rebuilder
from deciban.training.status import GroupStatus, Status, status_of
from deciban.training.teaching import Teachers
from deciban.training.trainer import Trainer
from deciban.training.undo import Undo
from deciban.users.erasing import Eraser
from deciban.users.sent_mail import SentMail

_LONGEST_USER = 256


class Services:
    """The parts of the trainer process."""

    def __init__(
        self, trainer: Trainer, history: History, group: Callable[[], GroupStatus | None]
    ) -> None:
        self.trainer, self.history, self.group = trainer, history, group
        self.rebuilder = Rebuilder(trainer)
        self.teachers = Teachers(trainer)
        self.undo = Undo(trainer, self.rebuilder)
        self.eraser = Eraser(trainer, self.rebuilder, history)
        self.sent_mail = SentMail(trainer, history, self.teachers)
        self.one_at_a_time = asyncio.Lock()
        """A backup must not see half of a restore, nor one restore half of another."""

    def status(self) -> Status:
        return status_of(self.trainer, self.rebuilder, self.history, self.group())


class Call(NamedTuple):
    services: Services
    request: Request
    connection: Channel
    peer: Peer

    def person(self, option: str) -> str:
        """A mail user or an address, or nothing."""
        name = self.request.options.get(option, "").strip().strip("<>").lower()
        if len(name) > _LONGEST_USER or not name.isprintable():
            raise UsageError(f"{option} must be printable, and {_LONGEST_USER} characters at most")
        return name

    def teacher(self) -> Teacher:
        return Teacher(self.peer.uid, self.peer.account, user_name(self.person("user")))
