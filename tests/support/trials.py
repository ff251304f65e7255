"""Trials of the default model on a stream of real mail, for the tests and the benchmark."""

import random
import re
from functools import cache

import numpy as np

from deciban.config_file import settings_from
from deciban.core.message.content import content_of
from deciban.core.message.intake import take
from deciban.core.model.registry import MODELS
from deciban.evaluation.feedback import Habits, teach_as_users_do, teach_at_once
from deciban.evaluation.sources import LetterReader
from deciban.evaluation.statistics import logistic_fit
from deciban.evaluation.trial import Trial
from support.corpora import stream
from support.disguises import TRICKS, Draft, near_copy

MODERN_STREAMS = ("signup", "strangers")
OLDER_STREAMS = ("spamassassin", "enron-mostly-ham", "enron-mostly-spam")
STREAMS = MODERN_STREAMS + OLDER_STREAMS
POLICY = settings_from({}).policy()


@cache
def reader(model="corrected", authserv_ids=()):
    return LetterReader(settings_from({"model": model, "authserv_ids": list(authserv_ids)}))


def letter(raw, spam):
    return reader().letter("", raw, spam)


@cache
def letters(name, model="corrected", authserv_ids=()):
    read = reader(model, authserv_ids).letter
    return [read(path.name, path.read_bytes(), spam) for spam, path in stream(name)]


def labels(mail):
    return np.array([each.spam for each in mail])


def trained(lessons, prior=0.5):
    trial = Trial(settings_from({"prior": prior}))
    for lesson in lessons:
        trial.teach(lesson)
    return trial


def scores(trial, mail):
    return np.array([trial.judge(each).score_db for each in mail])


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


def online(name, feedback="all", model="corrected", authserv_ids=()):
    """Each message's score before it is taught. `feedback` is all, errors or mislabelled."""
    mail = letters(name, model, authserv_ids)
    if feedback == "mislabelled":
        wrong = slips(len(mail))
        mail = [each._replace(spam=each.spam != wrong[n]) for n, each in enumerate(mail)]
    trial = Trial(settings_from({"model": model}))
    return np.array([each.score_db for each in teach_at_once(trial, mail, feedback == "errors")])


def replayed(mail, seeds, habits, start):
    """Labels and scores from message `start` on, of all seeds together."""
    runs = [teach_as_users_do(Trial(settings_from({})), mail, seed, habits) for seed in seeds]
    scored = [each for run in runs for each in list(run)[start:]]
    return labels(scored), np.array([each.score_db for each in scored])


def site_replay(name, seeds, authserv_ids=()):
    mail = letters(name, "corrected", authserv_ids)
    return replayed(mail, seeds, Habits(), len(mail) // 2)


def first_week(name, seeds):
    """Nobody teaches ham. One in ten is answered, and learned from the history's tokens."""
    model = MODELS["corrected"]
    mail = [
        each._replace(features=model.features(each.delivery, model.tokens(each.features)))
        for each in letters(name)
    ]
    return replayed(mail, seeds, Habits(0.3, 0, 0.1, "reply"), 1500)


def error_shares(spam, scores_db):
    """Of the ham that is flagged, and of the spam that is missed."""
    flagged = is_flagged(scores_db)
    return float(flagged[~spam].mean()), float(1 - flagged[spam].mean())


def changed_by_a_rebuild(name, feedback):
    """The share of verdicts on later mail. `feedback` is all, users, or errors, which follow an
    import of up to 100 of each class."""
    lessons, test = halves(letters(name))
    trial = Trial(settings_from({"prior": 0.5}))
    if feedback == "users":
        list(teach_as_users_do(trial, lessons[: len(lessons) // 400 * 400 + 399], 0, Habits()))
    elif feedback == "errors":
        spam, ham = by_class(lessons)
        few = min(100, len(spam) // 2)
        list(teach_at_once(trial, spam[:few] + ham[:few], errors_only=False))
        list(teach_at_once(trial, interleaved(spam[few:], ham[few:]), errors_only=True))
    else:
        list(teach_at_once(trial, lessons, errors_only=False))
    before = [trial.judge(each).verdict for each in test]
    trial.rebuild()
    return float(np.mean([trial.judge(each).verdict != before[n] for n, each in enumerate(test)]))


def errors_after_few_lessons(name, spam_lessons, ham_lessons, draws=10):
    """`error_shares`, as a mean of the draws. The mail that is judged also moves the prior."""
    mail, shares = letters(name), []
    for draw in range(draws):
        dice = random.Random(draw)
        spam, ham = by_class(dice.sample(mail, len(mail)))
        lessons = spam[:spam_lessons] + ham[:ham_lessons]
        taught = {each.name for each in lessons}
        test = [each for each in mail if each.name not in taught]
        test = dice.sample(test, min(len(test), 600))
        shares.append(error_shares(labels(test), scores(trained(lessons, "traffic"), test)))
    return np.mean(shares, axis=0).tolist()


def caught_with_thread_headers(name, sample=200):
    """The share of caught spam that stays caught when it poses as a reply."""
    trial, raws, _ = _caught(name, sample)
    made_up = (
        b"In-Reply-To: <20020822163641.GN3670@mail.example.org>\n"
        b"References: <45130FBE2F20@example.org> <20020822163641.GN3670@mail.example.org>\n"
        b"Thread-Topic: our meeting\n"
    )
    forged = (letter(re.sub(rb"\A(From .*\n)?", rb"\1" + made_up, raw), True) for raw in raws)
    return float(is_flagged(scores(trial, forged)).mean())


def errors(spam, flagged):
    """Ham flagged and spam missed, from where 50 of each class have come."""
    start = np.argmax((np.cumsum(spam) >= 50) & (np.cumsum(~spam) >= 50)) + 1
    return int((flagged & ~spam)[start:].sum()), int((~flagged & spam)[start:].sum())


def fit_once_trained(spam, scores_db):
    """After 500 messages, or after the first tenth of a stream of under 2,000."""
    start = 500 if len(spam) >= 2000 else len(spam) // 10
    return logistic_fit(spam[start:], scores_db[start:])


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
        if trial.judge(each).verdict != wanted and label == spam:
            trial.teach(each)
            copies = [letter(near_copy(path.read_bytes(), len(right) + n), spam) for n in range(3)]
            right += [POLICY.verdict(db) == wanted for db in scores(trial, copies)]
        elif label != spam:
            trial.teach(each)
    return float(np.mean(right))


def _caught(name, sample):
    """A trial that was taught every other message, spam that it catches, and innocent text."""
    mail = list(zip(letters(name), stream(name), strict=True))
    trial = trained(each for each, _ in mail[::2])
    ham = [path for _, (spam, path) in mail[::2] if not spam][:60]
    innocent = " ".join(content_of(take(p.read_bytes()).message()).text for p in ham)[:30_000]
    caught = [p for each, (spam, p) in mail[1::2] if spam and trial.judge(each).verdict == "spam"]
    chosen = random.Random(0).sample(caught, min(sample, len(caught)))
    return trial, [path.read_bytes() for path in chosen], innocent


def still_caught(name, sample=200):
    """By trick, the share of caught spam that stays caught."""
    trial, raws, innocent = _caught(name, sample)

    def share(trick):
        disguised = (letter(trick(Draft(raw), innocent), True) for raw in raws)
        return float(is_flagged(scores(trial, disguised)).mean())

    return {title: share(trick) for title, trick in TRICKS.items()}
