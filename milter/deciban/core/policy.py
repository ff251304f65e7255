"""The thresholds that turn a score into a verdict and an action."""

from msgspec import Struct

from deciban.core.judgement import Action, Terms, Verdict, shown


def is_exempt(recipient: str) -> bool:
    """Postmaster and abuse must be able to receive anything, reports of spam above all."""
    return recipient.partition("@")[0].partition("+")[0].strip('"') in ("postmaster", "abuse")


class Policy(Struct, frozen=True):
    unsure_db: float
    spam_db: float
    quarantine_db: float | None
    reject_db: float | None
    header_prefix: str
    prior_is_estimated: bool

    def header_names(self) -> list[str]:
        return [self.header_prefix + name for name in ("Score", "Status", "Flag", "Level")]

    def verdict(self, score_db: float) -> Verdict:
        score = shown(score_db)
        if score >= self.spam_db:
            return "spam"
        return "unsure" if score >= self.unsure_db else "ham"

    def action(self, terms: Terms) -> Action:
        if self.reject_db is None and self.quarantine_db is None:
            return "accept"
        # Senders can raise an estimated prior, so it never helps to stop a message.
        score = shown(terms.score_db - (max(terms.prior, 0) if self.prior_is_estimated else 0))
        if self.reject_db is not None and score >= self.reject_db:
            return "reject"
        if self.quarantine_db is not None and score >= self.quarantine_db:
            return "quarantine"
        return "accept"
