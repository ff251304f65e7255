# cython: language_level=3
"""What deciban decides about a delivery, and the headers that say so."""

from collections.abc import Sequence
from typing import Literal

import cython
from cython.cimports.libc.math import lrint
from msgspec import Struct

from deciban.core.model.interface import Features

Verdict = Literal["spam", "unsure", "ham"]
Action = Literal["accept", "quarantine", "reject"]

_STATUS = {"spam": "Yes", "unsure": "Unsure", "ham": "No"}
_MOST_STARS = 50
# Sieve's spamtest reads five digits before the point.
_LARGEST_SCORE = cython.declare(cython.double, 99999.9)


@cython.cfunc
def _tenths(db: cython.double) -> cython.long:
    return lrint(10 * max(-_LARGEST_SCORE, min(_LARGEST_SCORE, db)))


def shown(db: float) -> float:
    """The score as headers give it. Thresholds apply to this, so a header never belies itself."""
    return _tenths(db) / 10.0  # type: ignore[no-any-return]


@cython.ccall
def written(db: float) -> str:
    """`str(shown(db))`, by way of whole numbers, which print much faster."""
    tenths: cython.long = _tenths(db)
    return f"{'-' if tenths < 0 else ''}{abs(tenths) // 10}.{abs(tenths) % 10}"


class Terms(Struct, frozen=True):
    """The parts of a score, in dB."""

    prior: float = 0.0
    content: float = 0.0
    sender: float = 0.0
    personal: float = 0.0
    rule: float = 0.0

    @property
    def evidence_db(self) -> float:
        """What the site's model says of the message, from which the prior is estimated."""
        return self.content + self.sender

    @property
    def site_db(self) -> float:
        """The score for a recipient who has taught nothing and has no rules."""
        return self.prior + self.content + self.sender

    @property
    def score_db(self) -> float:
        return self.prior + self.content + self.sender + self.personal + self.rule


class Judgement(Struct, frozen=True):
    terms: Terms
    verdict: Verdict
    action: Action
    required_db: float
    """The threshold for spam that was applied."""
    features: Features = None
    rule: str = ""
    """The entry behind the `rule` term, in words."""
    entry: str = ""
    """The same for a header, which must not name a recipient: "allow:example.org"."""
    acquaintance: Sequence[tuple[str, float]] = ()
    """The reasons and dB that the site's outgoing mail adds to the model's sender term."""

    @property
    def score_db(self) -> float:
        return self.terms.score_db

    def headers(self, prefix: str) -> list[tuple[str, str]]:
        terms, score_db = self.terms, self.terms.score_db
        score = written(score_db)
        status = (
            f"{_STATUS[self.verdict]}, score={score} required={written(self.required_db)} "
            f"prior={written(terms.prior)} unit=dB content={written(terms.content)} "
            f"sender={written(terms.sender)} personal={written(terms.personal)} "
            f"rule={written(terms.rule)}"
        )
        if self.entry:
            status += f" entry={self.entry}"
        headers = [(prefix + "Score", score), (prefix + "Status", status)]
        if self.verdict == "spam":
            headers.append((prefix + "Flag", "YES"))
        headers.append((prefix + "Level", "*" * min(_tenths(score_db) // 10, _MOST_STARS)))
        return headers
