"""Finds the events that another host lacks, by way of the hosts' reports.

Hosts whose totals differ add their buckets' checksums to their reports. Each then lists what it
holds in some of the buckets that differ, and the others publish what is not on that list.
"""

import time
from itertools import islice

from deciban.replication.entries import Report
from deciban.replication.holdings import Holdings, packed_marks
from deciban.replication.publisher import Publisher
from deciban.replication.stream import Stream

# A total can differ for a moment because an event is on its way.
_PASSING_SECONDS = 2.5
# A host whose report is older is not relied on to send anything.
_FRESH_SECONDS = 2
_STALLED_SECONDS = 5
_FIRST_PAUSE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 3600


class Mender:
    def __init__(self, name: str, stream: Stream, holdings: Holdings, publisher: Publisher) -> None:
        self._name, self._stream = name, stream
        self._holdings, self._publisher = holdings, publisher
        self.agreed_at: dict[str, float] = {}
        """By host, when this one was last seen to hold the same events."""
        self.apart: set[str] = set()
        """The hosts whose events really differ from this one's."""
        self._differing_since: dict[str, float] = {}
        self._buckets: list[bytes] = []
        """Those of the hosts that are apart, and ready to mend it."""
        self._sent: dict[str, tuple[tuple[int, int], float, float]] = {}
        """By host: both totals when it was last sent events, when that was, and the pause since."""
        self._marked = self._moved = 0.0
        self._totals: set[int] = set()

    @property
    def busy(self) -> bool:
        """Whether quick rounds are of use."""
        return bool(self.apart) and time.monotonic() < self._moved + _STALLED_SECONDS

    def fill_in(self, own: Report) -> None:
        if own.settled and self._buckets:
            own.buckets = packed_marks(self._holdings.checksums())
            own.inventory = self._holdings.inventory(self._buckets)

    async def compare(self, own: Report, peers: dict[str, Report]) -> None:
        self._note_differences(own, peers)
        ready = {name: peers[name] for name in self.apart if peers[name].settled}
        self._buckets = [peer.buckets for peer in ready.values()]
        self._sent = {name: sent for name, sent in self._sent.items() if name in self.apart}
        # Of the hosts that hold the same events, one is enough to send them.
        if own.settled and not any(
            name < self._name and peer.settled and own.time - peer.time < _FRESH_SECONDS
            for name, peer in peers.items()
            if name not in self._differing_since
        ):
            for name, peer in ready.items():
                if peer.inventory and not self._publisher.repairs:
                    await self._answer(own, name, peer)

    def _note_differences(self, own: Report, peers: dict[str, Report]) -> None:
        now, apart = time.monotonic(), self.apart
        differing = {name: p for name, p in peers.items() if not self._holdings.had(p.total)}
        self.agreed_at = {
            name: self.agreed_at.get(name, 0.0) if name in differing else now for name in peers
        }
        self._differing_since = {
            name: self._differing_since.get(name, peer.time) for name, peer in differing.items()
        }
        self.apart = {
            name
            for name, peer in differing.items()
            if name in apart
            or (own.settled and peer.settled and own.position == peer.position)
            or peer.time > self._differing_since[name] + _PASSING_SECONDS
        }
        totals = {own.total, *(peer.total for peer in peers.values())}
        if totals != self._totals or self.apart != apart:
            self._totals, self._moved = totals, now

    async def _answer(self, own: Report, name: str, peer: Report) -> None:
        now, totals = time.monotonic(), (own.total, peer.total)
        before, sent_at, pause = self._sent.get(name, (None, 0.0, 0.0))
        # What was sent last time has changed nothing, so it is tried less and less often.
        if totals == before and now < sent_at + pause:
            return
        if peer.position < self._publisher.repaired_through:
            if now > self._marked + _FIRST_PAUSE_SECONDS:
                # Redis may have lost those entries, and with them all that would move the host on.
                self._marked = now
                await self._stream.mark()
            return
        # Few enough that the stream holds them until they are read.
        room = max(1, self._stream.capacity // 2)
        if missing := list(islice(self._holdings.missing_from(peer.inventory), room)):
            self._publisher.repair(missing)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS) if totals == before else 0
            self._sent[name] = (totals, now, pause or _FIRST_PAUSE_SECONDS)
