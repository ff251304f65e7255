# cython: language_level=3
"""The one place where a score is put together. Every way in calls `judge`."""

from functools import partial
from typing import Any

import cython
from msgspec import Struct

from deciban.core.delivery import Delivery
from deciban.core.entries import Entries, NoEntries
from deciban.core.envelope.domains import domain_of
from deciban.core.gtube import GTUBE_RULE, gtube_db, is_gtube
from deciban.core.judgement import Judgement, Terms
from deciban.core.model.interface import Features, Model, State
from deciban.core.policy import Policy, is_exempt
from deciban.core.sender.author import author_of
from deciban.core.users.correspondents import THREAD_HEADERS, acquaintance, is_correspondent
from deciban.core.users.people import Person, people_of
from deciban.core.users.personal import PERSONAL_TABLE, personal_db, teachers_among
from deciban.core.users.provenance import PROVENANCE_HEADERS, provenance_of
from deciban.core.users.rules import RULE, domains_over, rule_for, ruled_names
from deciban.core.users.sketch import sketch_of

HEADERS = PROVENANCE_HEADERS | THREAD_HEADERS
"""Those that a judgement reads besides the model's."""

_SEVERITY = {"accept": 0, "quarantine": 1, "reject": 2, "ham": 0, "unsure": 1, "spam": 2}


class Knowledge(Struct, frozen=True):
    """All that a site has learned and been told, at one moment."""

    model: Model
    state: State
    prior_db: float
    entries: Entries = NoEntries()


def judge(
    delivery: Delivery, knowledge: Knowledge, policy: Policy, features: Features = None
) -> Judgement:
    """One message gets one set of headers, so several recipients get the most lenient judgement.

    `features` spares a caller that has them already from reading the message again.
    """
    if features is None:
        features = knowledge.model.features(delivery)
    case = _Case(delivery, knowledge, policy, features)
    judgements = [
        case.judgement(person, recipient)
        for recipient in delivery.envelope.recipients or ("",)
        for person in people_of(recipient, knowledge.entries)
    ]
    return judgements[0] if len(judgements) == 1 else min(judgements, key=_severity)


def _severity(judgement: Judgement) -> tuple[int, int, float]:
    over = judgement.score_db - judgement.required_db
    return _SEVERITY[judgement.action], _SEVERITY[judgement.verdict], over


@cython.final
@cython.cclass
class _Case:
    """What is the same for all recipients of a delivery. The costly parts wait until needed."""

    delivery: Any
    knowledge: Any
    policy: Any
    features: Any
    author: Any
    site: Any
    acquaintance: Any
    gtube: bool
    ruled: Any
    traits: Any
    is_proved: Any

    def __init__(
        self, delivery: Delivery, knowledge: Knowledge, policy: Policy, features: Features
    ) -> None:
        self.delivery, self.knowledge, self.policy = delivery, knowledge, policy
        self.features, self.author = features, author_of(delivery.message.header("from"))
        self.ruled = self.traits = self.is_proved = None
        self.gtube = is_gtube(delivery.message)
        entries, address = knowledge.entries, self.author.address
        content, sender = knowledge.model.evidence(features, knowledge.state)
        self.acquaintance = ()
        if not knowledge.model.textbook:
            self.acquaintance = acquaintance(
                delivery.message, address, sender, entries, self.proved
            )
            for _, db in self.acquaintance:
                sender += db
        self.site = Terms(knowledge.prior_db, content, sender)
        if entries.has(RULE):
            authors = ruled_names(address, entries)
            bounce = delivery.envelope.sender
            bounces = ruled_names(bounce, entries) if bounce != address else []
            if authors or bounces:
                self.ruled = (authors, bounces)

    def proved(self) -> bool:
        if self.is_proved is None:
            model, state = self.knowledge.model, self.knowledge.state
            self.is_proved = model.proves_sender(self.delivery, self.features, state)
        return bool(self.is_proved)

    def judgement(self, person: Person, recipient: str) -> Judgement:
        policy, rule, site = self.policy, None, self.site
        if self.ruled or policy.thresholds:
            scopes = [recipient, *person, *domains_over(recipient)] if recipient else []
            policy = policy.for_scopes(scopes)
            if self.ruled:
                authors, bounces = self.ruled
                rule = rule_for(scopes, authors, bounces, self.knowledge.entries, self.proved)
        personal = self._personal(person, recipient, policy) if recipient else 0.0
        terms = Terms(site.prior, site.content, site.sender, personal) if personal else site
        # A block rule flags mail. Only what the site thinks of the mail can stop it.
        action = policy.action(terms)
        words = entry = ""
        if self.gtube:
            terms = Terms(site.prior, site.content, site.sender, 0.0, gtube_db(site, policy))
            action, words = policy.action(terms), GTUBE_RULE
        elif rule:
            rule_db = rule.db(terms.score_db, policy)
            terms = Terms(site.prior, site.content, site.sender, personal, rule_db)
            words, entry = str(rule), f"{rule.effect}:{rule.sender}"
            if rule.effect == "allow":
                action = "accept"
        if action != "accept" and is_exempt(recipient):
            action = "accept"
        verdict = policy.verdict(terms.score_db)
        return Judgement(
            terms, verdict, action, policy.spam_db, self.features, words, entry, self.acquaintance
        )

    def _personal(self, person: Person, recipient: str, policy: Policy) -> float:
        table = self.knowledge.state.tables.get(PERSONAL_TABLE)
        for user, counts in teachers_among(table, person) if table is not None else ():
            if self.traits is None:
                self.traits = (
                    provenance_of(self.delivery),
                    sketch_of(self.knowledge.model.text_tokens(self.features)),
                )
            provenance, sketch = self.traits
            familiar = partial(self._is_familiar, recipient)
            if db := personal_db(
                table, user, counts, provenance, sketch, self.site, policy, familiar
            ):
                return db
        return 0.0

    def _is_familiar(self, recipient: str) -> bool:
        colleague = self.author.domain == domain_of(recipient)
        return colleague or is_correspondent(self.author.address, self.knowledge.entries)
