"""SCORE and EXPLAIN."""

from msgspec import Struct

from deciban.control.commands.call import Call
from deciban.control.commands.subject import subject_of
from deciban.core.delivery import for_recipient
from deciban.core.events import Label
from deciban.core.judgement import Action, Judgement, Terms, Verdict
from deciban.core.model.interface import Reason
from deciban.history.records import Judged
from deciban.replies import Reply


class ScoreReply(Reply):
    score_db: float
    prior_db: float
    verdict: Verdict
    action: Action
    required_db: float
    terms: Terms
    rule: str


class Evidence(Struct):
    """What the model makes of the message now."""

    score_db: float
    verdict: Verdict
    terms: Terms


class ExplainReply(ScoreReply):
    """For an id, the score and its terms are those of the delivery."""

    spam: list[Reason]
    ham: list[Reason]
    remainder_db: float
    lessons: dict[Label, int]
    now: Evidence | None
    delivered_at: float | None


def _scored(judged: Judgement | Judged) -> tuple[float, float, Verdict, Action, float, Terms, str]:
    terms = judged.terms
    return (
        terms.score_db,
        terms.prior,
        judged.verdict,
        judged.action,
        judged.required_db,
        terms,
        judged.rule,
    )


async def score(call: Call) -> Reply:
    recipient = call.person("to")
    copy = (await subject_of(call, recipient)).usable_copy()
    return ScoreReply(
        *_scored(call.services.trainer.judge(for_recipient(copy.delivery(), recipient)))
    )


async def explain(call: Call) -> Reply:
    trainer, recipient, top = (
        call.services.trainer,
        call.person("to"),
        call.request.number("top", 10),
    )
    found = await subject_of(call, recipient)
    copy, now, reasons = found.copy, None, []
    if copy and copy.suits(trainer.model):
        delivery = for_recipient(copy.delivery(), recipient)
        tokens = copy.tokens if copy.tokenizer else None
        now = trainer.judge(delivery, trainer.model.features(delivery, tokens))
        reasons = trainer.model.explain(delivery, trainer.classifier.state(), tokens)
    delivered = found.judged if "id" in call.request.options else None
    shown = delivered or now
    assert shown
    reasons.sort(key=lambda reason: -abs(reason.db))
    spam = [reason for reason in reasons if reason.db > 0][:top]
    ham = [reason for reason in reasons if reason.db < 0][:top]
    return ExplainReply(
        *_scored(shown),
        spam,
        ham,
        shown.terms.score_db - shown.terms.prior - sum(reason.db for reason in spam + ham),
        trainer.lesson_counts(),
        Evidence(now.score_db, now.verdict, now.terms) if now else None,
        delivered.time if delivered else None,
    )
