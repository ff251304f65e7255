"""Trials of the default model on a stream of real mail, for the tests and the benchmark."""

import random
from functools import cache

import numpy as np

from deciban.config_file import settings_from
from deciban.core.message.content import content_of
from deciban.core.message.intake import take
from deciban.core.model.registry import MODELS
from deciban.evaluation.protocol import Trial
from deciban.evaluation.sources import letter_of
from deciban.evaluation.statistics import logistic_fit
from support.corpora import stream
from support.disguises import TRICKS, Draft, near_copy

ACCURACY_STREAMS = ("spamassassin", "enron-mostly-ham", "enron-mostly-spam")
POLICY = settings_from({}).policy()


def letter(raw, spam, model="corrected"):
    return letter_of(take(raw), spam, MODELS[model])


@cache
def letters(name, model="corrected"):
    return [letter(path.read_bytes(), spam, model) for spam, path in stream(name)]


def labels(mail):
    return np.array([each.spam for each in mail])


def trained(lessons, prior=0.5):
    trial = Trial(settings_from({"prior": prior}))
    for lesson in lessons:
        trial.teach(lesson)
    return trial


def scores(trial, mail):
    return np.array([trial.score(each) for each in mail])


def is_flagged(scores_db):
    return np.array([POLICY.verdict(score) == "spam" for score in scores_db])


def by_class(mail):
    return ([each for each in mail if each.spam == spam] for spam in (True, False))


def interleaved(spam, ham):
    placed = [((n + 0.5) / len(own), each) for own in (spam, ham) for n, each in enumerate(own)]
    return [each for _, each in sorted(placed, key=lambda pair: pair[0])]


def halves(mail):
    """The earlier and the later half of each class."""
    spam, ham = by_class(mail)
    s, h = len(spam) // 2, len(ham) // 2
    return interleaved(spam[:s], ham[:h]), interleaved(spam[s:], ham[h:])


def slips(count):
    """Which of so many lessons get the wrong label: 3%."""
    dice = random.Random(0)
    return [dice.random() < 0.03 for _ in range(count)]


def online(name, feedback="all", model="corrected"):
    """Each message's score before it is taught. `feedback` is all, errors or mislabelled."""
    mail = letters(name, model)
    if feedback == "mislabelled":
        mail = [
            each._replace(spam=each.spam != slip)
            for each, slip in zip(mail, slips(len(mail)), strict=True)
        ]
    trial = Trial(settings_from({"model": model}))
    return np.array([db for _, db in trial.run(mail, "errors" if feedback == "errors" else "all")])


def errors(spam, flagged):
    """Ham flagged and spam missed, from where 50 of each class have come."""
    start = np.argmax((np.cumsum(spam) >= 50) & (np.cumsum(~spam) >= 50)) + 1
    return int((flagged & ~spam)[start:].sum()), int((~flagged & spam)[start:].sum())


def fit_after_500(spam, scores_db):
    return logistic_fit(spam[500:], scores_db[500:])


def cut_off_shift(name):
    """How far the best cut-off moves between training at 10:1 and at 1:10, in dB."""
    lessons, test = halves(letters(name))
    spam, ham = by_class(lessons)
    many, truth, cuts = min(len(spam), len(ham)), labels(test), np.arange(-40, 40, 0.25)
    dice, best = random.Random(0), []
    # A cut-off rests on a few messages, so it is averaged over several draws of the lessons.
    for s, h in ((many, many // 10), (many // 10, many)) * 5:
        above = scores(trained(interleaved(dice.sample(spam, s), dice.sample(ham, h))), test)
        wrong = ((above >= cuts[:, None]) != truth).sum(axis=1)
        best.append(np.median(cuts[wrong == wrong.min()]))
    return float(np.mean(best[::2]) - np.mean(best[1::2]))


def settled_share(name):
    """The share of spam that the traffic prior settles on in unseen mail, and the true one."""
    lessons, test = halves(letters(name))
    trial = trained(lessons, "traffic")
    scores(trial, test * 3)
    return 1 / (1 + 10 ** (-trial.prior_db / 10)), float(labels(test).mean())


def errors_by_order(name):
    """By order of the lessons: errors at 0 dB and at the spam threshold."""
    lessons, test = halves(letters(name))
    (spam, ham), truth, found = by_class(lessons), labels(test), {}
    for order, mail in (("mixed", lessons), ("spam first", spam + ham), ("ham first", ham + spam)):
        db = scores(trained(mail), test)
        found[order] = (int(((db >= 0) != truth).sum()), int((is_flagged(db) != truth).sum()))
    return found


def ham_flagged_after_spam_only(name):
    """After 500 lessons of each class, and then up to 1,500 of spam alone: a share."""
    spam, ham = by_class(letters(name))
    trial = trained(interleaved(spam[:500], ham[:500]) + spam[500:2000])
    return float(is_flagged(scores(trial, ham[500:])).mean())


def copies_corrected(name, spam):
    """The share of near-copies with the right verdict, once a misjudged message is taught."""
    mail, wanted = letters(name), "spam" if spam else "ham"
    half = len(mail) // 2
    trial, right = trained(mail[:half], "traffic"), []
    for each, (label, path) in zip(mail[half:], stream(name)[half:], strict=True):
        if POLICY.verdict(trial.score(each)) != wanted and label == spam:
            trial.teach(each)
            copies = [letter(near_copy(path.read_bytes(), len(right) + n), spam) for n in range(3)]
            right += [POLICY.verdict(db) == wanted for db in scores(trial, copies)]
        elif label != spam:
            trial.teach(each)
    return float(np.mean(right))


def still_caught(name, sample=200):
    """By trick, the share of caught spam that stays caught."""
    mail = list(zip(letters(name), stream(name), strict=True))
    trial = trained(each for each, _ in mail[::2])
    ham = [path for _, (spam, path) in mail[::2] if not spam][:60]
    innocent = " ".join(content_of(take(p.read_bytes()).message()).text for p in ham)[:30_000]
    caught = [p for each, (spam, p) in mail[1::2] if spam and is_flagged([trial.score(each)])[0]]
    raws = [path.read_bytes() for path in random.Random(0).sample(caught, sample)]

    def share(trick):
        disguised = (letter(trick(Draft(raw), innocent), True) for raw in raws)
        return float(is_flagged(scores(trial, disguised)).mean())

    return {title: share(trick) for title, trick in TRICKS.items()}
