"""The thresholds that turn a score into a verdict and an action."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from deciban.core.judgement import Action, Terms, Verdict, shown

Decibels = Annotated[float, Meta(ge=-99999, le=99999)]


def is_exempt(recipient: str) -> bool:
    """Postmaster and abuse must be able to receive anything, reports of spam above all."""
    return recipient.partition("@")[0].partition("+")[0].strip('"') in ("postmaster", "abuse")


class Thresholds(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Those of one recipient domain or user. What is None stays as it is for the wider scope."""

    unsure_db: Decibels | None = None
    spam_db: Decibels | None = None
    quarantine_db: Decibels | Literal["off"] | None = None
    reject_db: Decibels | Literal["off"] | None = None

    def validate(self) -> None:
        """Raises ValueError unless those that are given are in order."""
        given = [(name, db) for name, db in asdict(self).items() if db not in (None, "off")]
        for (lower, low), (higher, high) in combinations(given, 2):
            if low > high and lower != "quarantine_db":
                raise ValueError(f"{lower} is above {higher}; lower it to {high} or less")


class Policy(Struct, frozen=True):
    unsure_db: float
    spam_db: float
    quarantine_db: float | None
    reject_db: float | None
    header_prefix: str
    prior_is_estimated: bool
    thresholds: Mapping[str, Thresholds] = {}

    def for_scopes(self, scopes: Sequence[str]) -> "Policy":
        """The policy for a recipient with these names and domains, the narrowest first."""
        policy = self
        for scope in reversed(scopes):
            if (own := self.thresholds.get(scope)) is not None:
                policy = policy._with(own)
        return policy

    def _with(self, own: Thresholds) -> "Policy":
        given = {k: None if v == "off" else v for k, v in asdict(own).items() if v is not None}
        policy = replace(self, **given)
        # What is inherited gives way, so that no mail is stopped that is not called spam.
        spam, quarantine, reject = policy.spam_db, policy.quarantine_db, policy.reject_db
        return replace(
            policy,
            unsure_db=min(policy.unsure_db, spam),
            quarantine_db=None if quarantine is None else max(quarantine, spam),
            reject_db=None if reject is None else max(reject, spam),
        )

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
        # Senders can raise an estimated prior, so it never helps to stop a message. Nor does a
        # user's own lesson: what it flags by mistake must stay where the user can rescue it.
        spared = max(terms.personal, 0) + (max(terms.prior, 0) if self.prior_is_estimated else 0)
        score = shown(terms.score_db - spared)
        if self.reject_db is not None and score >= self.reject_db:
            return "reject"
        if self.quarantine_db is not None and score >= self.quarantine_db:
            return "quarantine"
        return "accept"
