"""The settings in the form that a worker wants them."""

from deciban.core.envelope.networks import Networks
from deciban.core.envelope.trust import Trust
from deciban.settings import Settings


class PreparedSettings:
    def __init__(self, settings: Settings) -> None:
        self.plain = settings
        self.policy = settings.policy()
        self.trust = Trust(settings.authserv_ids, settings.relay_networks)
        self.own_headers = frozenset(name.lower() for name in self.policy.header_names())
        self.keeps_history = settings.history_hours > 0
        self.keeps_mail = settings.keep_recent_hours > 0
        self._trusted = Networks(settings.trusted_networks)

    def skips(self, client: str) -> bool:
        """A relay passes on mail from outside, even if it stands in a trusted network."""
        return client in self._trusted and client not in self.trust.relays
