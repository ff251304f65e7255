"""Measures what users' lessons do for them and to others, and what many users cost."""

import argparse
import asyncio
import random
import tempfile
from collections import deque
from contextlib import contextmanager
from statistics import mean, median

from deciban.client.mta import Mta, greeting_steps, message_steps
from deciban.config_file import settings_from
from deciban.core.classifier import Classifier
from deciban.core.entries import Fact
from deciban.core.events import Teacher, Teaching, label_of
from deciban.core.model.interface import Saved
from deciban.core.users.admission import ADMISSION_TABLE, Admission, sender_of
from deciban.core.users.people import ALIAS
from deciban.core.users.personal import PERSONAL_TABLE, PersonalLessons
from deciban.core.users.provenance import Provenance
from deciban.core.users.sketch import Sketch
from deciban.evaluation.sources import LetterReader
from deciban.evaluation.trial import Trial
from deciban.monitoring.counters import Counters
from deciban.training.trainer import Trainer
from deciban.users.entries import put
from speed.usage import cpu_seconds, private_megabytes, written_bytes
from support import user_trials as trials
from support.corpora import stream
from support.daemon import Daemon
from support.post import AUTHSERV_ID

_ENRON = ("enron-mostly-ham", "enron-mostly-spam")
_USERS, _LESSONS_EACH = 100_000, 20


@contextmanager
def daemon(**settings):
    with tempfile.TemporaryDirectory() as folder, Daemon(folder, workers=1, **settings) as running:
        yield running


def newsletters():
    for ids in ([], [AUTHSERV_ID]):
        with daemon(authserv_ids=ids) as site:
            for when, shares in zip(("at once", "rebuilt"), trials.newsletters(site), strict=True):
                flagged = ", ".join(f"{user[:3]} {share:.1f}%" for user, share in shares.items())
                yield f"authserv_ids={ids}, {when}: flagged for {flagged}"


def wrong_lessons():
    for name in ("spamassassin", "enron-mostly-ham"):
        for spam in (False, True):
            # An estimated prior would rise with all that spam, and hide the harm.
            with daemon(prior=0.5) as site:
                harm = trials.wrong_lessons(site, name, spam)._asdict()
            figures = ", ".join(f"{what} {share:.1f}%" for what, share in harm.items())
            yield f"{name}, 500 {'spam' if spam else 'ham'} mistaught: {figures}"


def campaigns():
    for name in ("signup", "spamassassin", "enron-mostly-ham"):
        for reporters in (1, 20):
            with daemon() as site:
                share = trials.campaigns(site, name, reporters)
            yield f"{name}, 20 campaigns from {reporters} reporters: {share:.1f}% of copies flagged"


def first_week():
    for name in _ENRON:
        runs = []
        for seed in range(4):
            with daemon() as site:
                runs.append(trials.first_week(site, name, seed))
        caught, flagged = map(mean, zip(*runs, strict=True))
        each = ", ".join(f"{run[0]:.0f}/{run[1]:.2f}" for run in runs)
        yield f"{name}: spam caught {caught:.1f}%, ham flagged {flagged:.2f}% (by seed: {each})"


def replay():
    """`evaluate --feedback users`, with the mail spread over some users, or taught for none."""
    settings = settings_from({})
    for name in ("signup", "strangers", "spamassassin", *_ENRON):
        reader = LetterReader(settings)
        letters = [reader.letter("", path.read_bytes(), spam) for spam, path in stream(name)]
        for users in (0, 1, 50):
            runs = [_replay(Trial(settings), letters, users, seed) for seed in range(3)]
            missed, flagged = map(mean, zip(*runs, strict=True))
            yield f"{name}, {users} users: spam missed {missed:.1f}%, ham flagged {flagged:.2f}%"


def _replay(trial, letters, users, seed):
    dice, unread, wrong = random.Random(seed), deque(), {True: [], False: []}
    for number, letter in enumerate(letters, 1):
        user = f"user{number % users}@site.invalid" if users else ""
        judgement = trial.judge(letter, user or "nobody@site.invalid")
        error = (judgement.verdict == "spam") != letter.spam
        if number > len(letters) // 2:
            wrong[letter.spam].append(error)
        unread.append((letter, error, judgement.terms.site_db, user))
        if len(unread) > 20:
            letter, error, earlier_db, user = unread.popleft()
            chance = 0.3 * error if letter.spam else 0.5 if error else 0.1
            if dice.random() < chance:
                trial.teach(letter, "correction" if error else "kept", earlier_db, user)
        if number % 400 == 0:
            trial.rebuild()
    return trials.percent(wrong[True]), trials.percent(wrong[False])


def scale():
    """The users' rows are written straight into the tables, since teaching would take an hour."""
    letters, dice = trials.shuffled("modern", 1000), random.Random(1)
    with daemon() as plain, daemon() as crowded:
        for site in (plain, crowded):
            trials.train(site, letters[:500])
        crowded.stop()
        size = asyncio.run(_add_users(crowded.state))
        yield f"the users' tables take {size / _USERS / 1000:.1f} kB a user"
        costs = {plain: [], crowded.start(): []}
        for _ in range(30):
            for site, own in costs.items():
                before = cpu_seconds(site, "worker")
                with Mta(site.address) as mta:
                    mta.present(greeting_steps())
                    for letter in letters[500:]:
                        recipient = f"user{dice.randrange(_USERS)}@site.example"
                        mta.present(message_steps(letter.raw, "1A2B3C", [recipient]))
                own.append((cpu_seconds(site, "worker") - before) / 500 * 1e6)
        without, among = (median(own[10:]) for own in costs.values())
        yield f"CPU a message: {without:.0f} µs without users, {among:.0f} µs with {_USERS:,}"
        for site, name in ((plain, "without users"), (crowded, f"with {_USERS:,}")):
            cpu, written = cpu_seconds(site), written_bytes(site)
            for number, letter in enumerate(letters[500:]):
                site.learn(label_of(letter.spam), letter.raw, user=f"user{number}@site.example")
            cpu, written = cpu_seconds(site) - cpu, written_bytes(site) - written
            yield (
                f"a lesson {name}: {cpu / 500 * 1000:.1f} ms of CPU, {written / 500 / 1000:.0f} KB "
                f"written; {private_megabytes(site):.0f} MB of private memory"
            )


async def _add_users(state):
    trainer, dice = Trainer(settings_from({"state_dir": str(state)}), Counters(1)), random.Random(2)
    tables, summary = trainer.classifier.saved()
    personal, admission = PersonalLessons(), Admission(tables[ADMISSION_TABLE], True)
    for number in range(_USERS):
        teacher = Teacher(0, "root", f"user{number}@site.example")
        put(trainer, Fact(ALIAS, teacher.user, "1", teacher.user), teacher)
        for lesson in range(_LESSONS_EACH):
            domain = f"sender{dice.randrange(_USERS)}.example"
            source = Provenance(f"news@{domain}", "vouched", False, domain * (lesson < 10))
            teaching = Teaching(b"", dice.randbytes(16), lesson % 2 == 0, 0, teacher, "correction")
            sketch = Sketch(tuple(dice.getrandbits(64) for _ in range(4)), dice.getrandbits(64) | 1)
            personal.count(teaching, source, sketch, 1)
            admission.count(teaching, 1)
            admission.vote(teaching, sender_of(source), 1)
    added = {PERSONAL_TABLE: personal.table(), ADMISSION_TABLE: admission.table()}
    trainer.batch.commit()
    trainer.adopt(Classifier(trainer.model, Saved({**tables, **added}, summary)))
    trainer.database.close()
    return sum(table.rows.nbytes for table in added.values())


def main():
    parts = {
        part.__name__: part
        for part in (newsletters, wrong_lessons, campaigns, first_week, replay, scale)
    }
    parser = argparse.ArgumentParser("scripts/bench-users", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    names = parser.parse_args().parts or list(parts)
    if unknown := set(names) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    for name in names:
        for line in parts[name]():
            print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
