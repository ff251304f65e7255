"""Erases all that is held on one user, on every host of a group."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from deciban.core.events import NANOSECONDS, Erasure, stamp_time
from deciban.core.users.correspondents import CORRESPONDENT
from deciban.core.users.people import ALIAS, HOME, people_of, without_tag
from deciban.core.users.rules import RULE
from deciban.history.file import Row
from deciban.history.history import History
from deciban.history.query import Query
from deciban.monitoring.log import log
from deciban.training.pacing import Pacer
from deciban.training.rebuild import Rebuilder
from deciban.training.selection import select
from deciban.training.trainer import Applied, Trainer

_HISTORY = "history"
"""An erasure of this kind has each host drop the mail to the address that it names as its user."""


class Held(Struct):
    """What is held on a user."""

    lessons: int
    rules: int
    correspondents: int
    history: int
    addresses: list[str]


class Eraser:
    def __init__(self, trainer: Trainer, rebuilder: Rebuilder, history: History) -> None:
        self._trainer, self._rebuilder, self._history = trainer, rebuilder, history
        trainer.subscribe(self._drop_history)

    async def erase(self, user: str, dry_run: bool) -> Held:
        """Keeps no backup, unlike a rollback: what is erased must be gone."""
        trainer = self._trainer
        self._history.catch_up()
        names = self._names_of(user)
        kinds: Counter[str] = Counter()
        addresses = {name for name in names if "@" in name}
        async for entry in trainer.read.all_entries():
            if entry.value and entry.teacher.user in names:
                kinds[entry.kind] += 1
                if entry.kind == ALIAS and self._is_only_for(entry.name, names):
                    addresses.add(entry.name)
        lessons = 0
        async for history in trainer.read.all_histories():
            lessons += sum(teaching.teacher.user in names for teaching in history)
        if "@" not in user:
            addresses |= await self._addresses_in_history(user)
        deliveries = {row.number for address in addresses for row in self._mail_to(address)}
        if not dry_run:
            everything = await select(trainer)
            for name in sorted(names | addresses):
                erased = None if name in names else frozenset({_HISTORY})
                stamp = trainer.log.new_stamp()
                trainer.apply(replace(everything, stamp=stamp, user=name, kinds=erased))
            trainer.batch.commit()
            log(f"erased a user: {lessons} lessons, {kinds.total()} entries")
            if lessons:
                await self._rebuilder.rebuild()
        return Held(lessons, kinds[RULE], kinds[CORRESPONDENT], len(deliveries), sorted(addresses))

    def _names_of(self, user: str) -> set[str]:
        """A login without a domain, and its address, are one person."""
        login = user.partition("@")[0]
        with self._trainer.entries() as entries:
            home = entries.get(HOME, "", login)
        return {login, home} if home and user in (login, home) else {user}

    def _is_only_for(self, address: str, names: set[str]) -> bool:
        with self._trainer.entries() as entries:
            return all(names.intersection(person) for person in people_of(address, entries))

    async def _addresses_in_history(self, login: str) -> set[str]:
        found, pacer = set(), Pacer()
        for row in self._history.scan(Query()):
            for address in map(without_tag, row.judged.envelope.recipients if row else ()):
                if address.partition("@")[0] == login:
                    found.add(address)
            await pacer.give_way()
        return {each for each in found if "@" in each and self._is_only_for(each, {login})}

    def _mail_to(self, address: str) -> list[Row]:
        return self._history.find(Query(recipient=address))

    def _drop_history(self, batch: Sequence[Applied]) -> None:
        for event, _, _ in batch:
            if isinstance(event, Erasure) and event.covers(_HISTORY) and "@" in (event.user or ""):
                rows = self._mail_to(event.user or "")
                until = stamp_time(event.stamp) / NANOSECONDS
                self._history.drop([row for row in rows if row.judged.time <= until])
