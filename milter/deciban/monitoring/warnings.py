"""What `status` should draw attention to, in the counters of the workers and the supervisor."""

from collections.abc import Iterator

from deciban.monitoring import counters


def traffic_warnings(shared: counters.Counters) -> Iterator[str]:
    totals = shared.totals()
    messages = {verdict: int(totals[cell]) for verdict, cell in counters.MESSAGES.items()}
    if messages["skipped"] >= sum(messages.values()) - totals[counters.PROBES] > 0:
        yield "all mail so far was skipped: if it comes through a relay, see trusted_networks"
    if messages["error"]:
        yield f"{messages['error']} messages went unscored: see the log"
    if messages["deferred"]:
        yield f"{messages['deferred']} messages were deferred while there was no model"
    if dropped := int(totals[counters.ERRORS["log"]]):
        yield f"{dropped} log lines were dropped: standard error is not read, or its disk is full"
    if shared.live_workers() < len(shared.workers):
        yield "a worker is down and being replaced: see the log"
