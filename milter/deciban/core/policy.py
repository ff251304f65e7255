# cython: language_level=3
"""From a score to a verdict, headers and an action."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["spam", "unsure", "ham"]
Action = Literal["accept", "quarantine", "reject"]

_STATUS = {"spam": "Yes", "unsure": "Unsure", "ham": "No"}
_MOST_STARS = 50
# Sieve's spamtest reads five digits before the point.
_LARGEST_SCORE = 99999.9


def shown(db: float) -> float:
    """The score as headers give it. Thresholds apply to this, so a header never belies itself."""
    # Much faster than round(db, 1), which prints the number and reads it back.
    return round(10 * max(-_LARGEST_SCORE, min(_LARGEST_SCORE, db))) / 10


def is_exempt(recipient: bytes) -> bool:
    """Postmaster and abuse must be able to receive anything, reports of spam above all."""
    mailbox = recipient.strip(b"<> ").partition(b"@")[0].partition(b"+")[0]
    return mailbox.strip(b'"').lower() in (b"postmaster", b"abuse")


class Policy(Struct, frozen=True):
    unsure_db: float
    spam_db: float
    quarantine_db: float | None
    reject_db: float | None
    header_prefix: str
    prior_is_estimated: bool

    @property
    def stops_mail(self) -> bool:
        return self.quarantine_db is not None or self.reject_db is not None

    def header_names(self) -> list[str]:
        return [self.header_prefix + name for name in ("Score", "Status", "Flag", "Level")]

    def verdict(self, score_db: float) -> Verdict:
        score = shown(score_db)
        if score >= self.spam_db:
            return "spam"
        return "unsure" if score >= self.unsure_db else "ham"

    def action(self, evidence_db: float, prior_db: float) -> Action:
        # Senders can raise an estimated prior, so it never helps to stop a message.
        score = shown(evidence_db + (min(prior_db, 0) if self.prior_is_estimated else prior_db))
        if self.reject_db is not None and score >= self.reject_db:
            return "reject"
        if self.quarantine_db is not None and score >= self.quarantine_db:
            return "quarantine"
        return "accept"

    def headers(self, score_db: float, prior_db: float) -> list[tuple[str, str]]:
        prefix, score, verdict = self.header_prefix, shown(score_db), self.verdict(score_db)
        status = (
            f"{_STATUS[verdict]}, score={score} required={self.spam_db:.1f} "
            f"prior={shown(prior_db)} unit=dB"
        )
        headers = [(prefix + "Score", str(score)), (prefix + "Status", status)]
        if verdict == "spam":
            headers.append((prefix + "Flag", "YES"))
        headers.append((prefix + "Level", "*" * min(int(score), _MOST_STARS)))
        return headers
