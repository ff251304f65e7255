"""SCORE and EXPLAIN."""

from collections import defaultdict
from datetime import UTC, datetime

from msgspec import Struct

from deciban.control.commands.call import Call
from deciban.control.commands.subject import subject_of
from deciban.core.delivery import for_recipient
from deciban.core.events import Label
from deciban.core.judgement import Action, Judgement, Terms, Verdict
from deciban.core.model.interface import Reason
from deciban.history.records import Judged
from deciban.replies import Reply
from deciban.store.copies import Copy
from deciban.training.trainer import Trainer

_SENDER = "sender"


class ScoreReply(Reply):
    score_db: float
    prior_db: float
    verdict: Verdict
    action: Action
    required_db: float
    terms: Terms
    rule: str


class Present(Struct):
    """What deciban makes of the message now."""

    score_db: float
    verdict: Verdict
    terms: Terms
    rule: str
    sources: dict[str, float]
    """The content term, by the part of the message that it comes from."""
    sender: list[Reason]
    """The sender term, whole."""


class ExplainReply(ScoreReply):
    """For an id, the score and its terms are those of the delivery."""

    delivered: str | None
    now: Present | None
    """None if the history no longer has the tokens."""
    spam: list[Reason]
    ham: list[Reason]
    remainder_db: float
    lessons: dict[Label, int]


async def score(call: Call) -> Reply:
    recipient = call.person("to")
    delivery = (await subject_of(call, recipient)).usable_copy().delivery()
    return ScoreReply(*_scored(call.services.trainer.judge(for_recipient(delivery, recipient))))


async def explain(call: Call) -> Reply:
    trainer, recipient = call.services.trainer, call.person("to")
    top, found = call.request.number("top", 10), await subject_of(call, recipient)
    delivered = found.judged if "id" in call.request.options else None
    shown: Judgement | Judged
    reasons: list[Reason]
    if delivered and not (found.copy and found.copy.suits(trainer.model) and trainer.can_judge):
        shown, now, reasons = delivered, None, []
    else:
        judgement, reasons = _reasons(trainer, found.usable_copy(), recipient)
        shown, now = delivered or judgement, _present(judgement, reasons)
    spam = [reason for reason in reasons if reason.db > 0][:top]
    ham = [reason for reason in reasons if reason.db < 0][:top]
    return ExplainReply(
        *_scored(shown),
        datetime.fromtimestamp(int(delivered.time), UTC).isoformat() if delivered else None,
        now,
        spam,
        ham,
        shown.terms.score_db - shown.terms.prior - sum(reason.db for reason in spam + ham),
        trainer.lesson_counts(),
    )


def _scored(judged: Judgement | Judged) -> tuple[float, float, Verdict, Action, float, Terms, str]:
    terms, required_db = judged.terms, judged.required_db
    return (
        terms.score_db,
        terms.prior,
        judged.verdict,
        judged.action,
        required_db,
        terms,
        judged.rule,
    )


def _reasons(trainer: Trainer, copy: Copy, recipient: str) -> tuple[Judgement, list[Reason]]:
    """The strongest first."""
    model, delivery = trainer.model, for_recipient(copy.delivery(), recipient)
    tokens = copy.tokens if copy.tokenizer else None
    judgement = trainer.judge(delivery, model.features(delivery, tokens))
    reasons = model.explain(delivery, trainer.classifier.state(), tokens)
    reasons += [Reason(_SENDER, text, db, None, None) for text, db in judgement.acquaintance]
    return judgement, sorted(reasons, key=lambda reason: -abs(reason.db))


def _present(judgement: Judgement, reasons: list[Reason]) -> Present:
    sources: dict[str, float] = defaultdict(float)
    for reason in reasons:
        if reason.source != _SENDER:
            sources[reason.source] += reason.db
    sender = [reason for reason in reasons if reason.source == _SENDER and reason.db]
    return Present(
        judgement.score_db, judgement.verdict, judgement.terms, judgement.rule, sources, sender
    )
