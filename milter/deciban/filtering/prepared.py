"""The settings in the form that each SMTP session wants them."""

from deciban.core.envelope.networks import Networks
from deciban.settings import Settings


class PreparedSettings:
    def __init__(self, settings: Settings) -> None:
        self.policy = settings.policy()
        self.trusted = Networks(settings.trusted_networks)
        self.own_headers = frozenset(name.lower() for name in self.policy.header_names())
        self.keeps_mail = settings.keep_recent_hours > 0
