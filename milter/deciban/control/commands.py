"""Turns each request into the trainer's work, and the outcome into a reply."""

import asyncio
import tempfile
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from deciban.control.access import Peer
from deciban.control.connection import Connection, Reply
from deciban.control.request import Request
from deciban.control.syntax import LARGEST_BACKUP, LARGEST_MESSAGE, SYNTAX, check_request
from deciban.core.delivery import Delivery
from deciban.core.events import DIGEST_BYTES, Teacher
from deciban.core.message.intake import Intake
from deciban.core.message.types import Message
from deciban.errors import StorageError, UsageError
from deciban.store.recent import RecentMail
from deciban.training.backups import backup_bytes, keep_backup
from deciban.training.classroom import Classroom
from deciban.training.compaction import compact
from deciban.training.listing import list_lessons
from deciban.training.rebuild import Rebuilder
from deciban.training.trainer import Trainer
from deciban.training.undo import Undo

_LONGEST_USER = 256


class Call(NamedTuple):
    request: Request
    connection: Connection
    peer: Peer

    def teacher(self) -> Teacher:
        user = self.request.options.get("user", "").strip().lower()
        if len(user) > _LONGEST_USER or not user.isprintable():
            raise UsageError(f"user must be printable, and {_LONGEST_USER} characters at most")
        return Teacher(self.peer.uid, self.peer.account, user)

    async def intake(self) -> Intake:
        intake = Intake()
        async for piece in self.connection.payload(LARGEST_MESSAGE):
            intake.feed(piece)
        return intake


class Commands:
    """Each command is the method of its name."""

    def __init__(
        self,
        trainer: Trainer,
        rebuilder: Rebuilder,
        status: Callable[[], Reply],
        sharing: Callable[[], Reply],
    ) -> None:
        """`sharing` gives what a lesson's reply says about the other hosts."""
        self._trainer, self._rebuilder = trainer, rebuilder
        self._status, self._sharing = status, sharing
        self._classroom = Classroom(trainer)
        self._undo = Undo(trainer, rebuilder)
        self._recent = RecentMail(trainer.settings.state)
        # A backup must not see half of a restore, nor one restore half of another.
        self._one_at_a_time = asyncio.Lock()

    async def run(self, request: Request, connection: Connection, peer: Peer) -> None:
        check_request(request, peer.admin)
        reply = await getattr(self, request.verb.lower())(Call(request, connection, peer))
        # Even "already" may rest on a lesson that is not on disk yet.
        after = self._trainer.committed if request.verb in ("LEARN", "FORGET") else None
        await connection.reply({"ok": True} | reply, after)

    async def learn(self, call: Call) -> Reply:
        if call.request.length == 0:
            raise UsageError("the message is empty, so there is nothing to learn")
        digest, message = await self._message(call)
        spam = call.request.words == ["spam"]
        learned = self._classroom.learn(digest, message, spam, call.teacher(), call.peer.admin)
        return learned._asdict() | {"digest": digest.hex()} | self._sharing()

    async def forget(self, call: Call) -> Reply:
        digest = await self._digest(call)
        known = self._classroom.forget(digest, call.teacher(), call.peer.admin)
        return {"result": "forgotten" if known else "unknown"} | self._sharing()

    async def score(self, call: Call) -> Reply:
        return self._scored((await call.intake()).message(self._trainer.model.headers))

    async def explain(self, call: Call) -> Reply:
        _, message = await self._message(call)
        top, reply = call.request.number("top", 10), self._scored(message)
        reasons = sorted(
            self._trainer.model.explain(Delivery(message), self._trainer.classifier.state()),
            key=lambda r: -abs(r.db),
        )
        spam = [reason for reason in reasons if reason.db > 0][:top]
        ham = [reason for reason in reasons if reason.db < 0][:top]
        listed_db = sum(reason.db for reason in spam + ham)
        return reply | {
            "spam": msgspec.to_builtins(spam),
            "ham": msgspec.to_builtins(ham),
            "remainder_db": reply["score_db"] - reply["prior_db"] - listed_db,
            "lessons": self._trainer.lesson_counts(),
        }

    async def status(self, call: Call) -> Reply:
        return self._status()

    async def lessons(self, call: Call) -> Reply:
        request = call.request
        entries = list_lessons(
            self._trainer,
            request.since(),
            request.options.get("by"),
            doubtful_only=bool(request.words),
            limit=max(1, request.number("limit", 50)),
        )
        return {"lessons": [entry async for entry in entries]}

    async def rollback(self, call: Call) -> Reply:
        request = call.request
        since, by = request.since(), request.options.get("by")
        if not request.options or by == "":
            raise UsageError("say what to undo: since a time, by a user, or both")
        async with self._one_at_a_time:
            counts, backup = await self._undo.rollback(since, by, dry_run=bool(request.words))
        return {**counts, "dry_run": bool(request.words), "backup": backup and str(backup)}

    async def reset(self, call: Call) -> Reply:
        async with self._one_at_a_time:
            return {"backup": str(await self._undo.reset())}

    async def rebuild(self, call: Call) -> Reply:
        await self._rebuilder.rebuild()
        return {"lessons": self._trainer.lesson_counts()}

    async def compact(self, call: Call) -> Reply:
        await compact(self._trainer, self._rebuilder)
        return {"database_bytes": self._trainer.database.size()}

    async def backup(self, call: Call) -> Reply:
        reply: Reply = {}
        async with self._one_at_a_time:
            if call.request.words:
                async for piece in backup_bytes(self._trainer):
                    await call.connection.stream({"ok": True, "bytes": len(piece)}, piece)
            else:
                reply["backup"] = str(await keep_backup(self._trainer, "daily"))
        return reply | {"lessons": self._trainer.lesson_counts()}

    async def restore(self, call: Call) -> Reply:
        try:
            with tempfile.TemporaryFile(dir=self._trainer.settings.state) as file:
                async for piece in call.connection.payload(LARGEST_BACKUP):
                    file.write(piece)
                async with self._one_at_a_time:
                    backup = await self._undo.restore(file)
        except OSError as error:
            raise StorageError(f"cannot take the backup in: {error.strerror}") from None
        return {"backup": str(backup), "lessons": self._trainer.lesson_counts()}

    async def help(self, call: Call) -> Reply:
        return {
            "commands": [s.usage for s in SYNTAX.values() if s.for_trainers or call.peer.admin],
            "help": "N is the number of bytes that follow the line. Values are percent-encoded.",
        }

    def _scored(self, message: Message) -> Reply:
        trainer = self._trainer
        score_db = trainer.score(trainer.model.features(Delivery(message)))
        verdict = trainer.settings.policy().verdict(score_db)
        return {"score_db": score_db, "prior_db": trainer.prior_db, "verdict": verdict}

    async def _message(self, call: Call) -> tuple[bytes, Message]:
        if "id" in call.request.options:
            hours = self._trainer.settings.keep_recent_hours
            return self._recent.find(call.request.options["id"], hours)
        intake = await call.intake()
        return intake.identity(), intake.message()

    async def _digest(self, call: Call) -> bytes:
        text = call.request.options.get("digest")
        if text is None:
            return (await self._message(call))[0]
        if len(text) != 2 * DIGEST_BYTES or text.lower().strip("0123456789abcdef"):
            raise UsageError("a digest is 32 hexadecimal digits, as `deciban lessons` shows it")
        return bytes.fromhex(text)
