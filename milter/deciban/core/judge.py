"""The one place where a score is put together. Every way in calls `judge`."""

from msgspec import Struct

from deciban.core.delivery import Delivery
from deciban.core.entries import Entries, NoEntries
from deciban.core.judgement import Judgement, Terms
from deciban.core.model.interface import Features, Model, State
from deciban.core.policy import Policy, is_exempt


class Knowledge(Struct, frozen=True):
    """All that a site has learned and been told, at one moment."""

    model: Model
    state: State
    prior_db: float
    entries: Entries = NoEntries()


def judge(
    delivery: Delivery, knowledge: Knowledge, policy: Policy, features: Features = None
) -> Judgement:
    """`features` spares a caller that has them already from reading the message again."""
    model = knowledge.model
    if features is None:
        features = model.features(delivery)
    terms = Terms(knowledge.prior_db, *model.evidence(features, knowledge.state))
    action = policy.action(terms)
    if action != "accept" and any(map(is_exempt, delivery.envelope.recipients)):
        action = "accept"
    return Judgement(terms, policy.verdict(terms.score_db), action, policy.spam_db, features)
