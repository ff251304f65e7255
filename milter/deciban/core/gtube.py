"""GTUBE, the string with which admins test what happens to spam. It teaches nothing."""

from deciban.core.judgement import Terms
from deciban.core.message.types import Message
from deciban.core.policy import Policy

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
GTUBE_RULE = "the GTUBE test string"
"""`Judgement.rule` of such a message."""

_USUAL_SCORE_DB = 1000.0


def is_gtube(message: Message) -> bool:
    for part in message.parts:  # noqa: SIM110
        # The search for one character is the faster by far.
        if "*" in part.text and GTUBE in part.text:
            return True
    return False


def gtube_db(terms: Terms, policy: Policy) -> float:
    """The `rule` term that lifts the other terms past every threshold."""
    highest = max(policy.spam_db, policy.quarantine_db or 0, policy.reject_db or 0)
    # An estimated prior does not count towards stopping a message, and scores are rounded.
    score_db = max(_USUAL_SCORE_DB, highest + max(terms.prior, 0) + 0.1)
    return score_db - (terms.score_db - terms.rule)
