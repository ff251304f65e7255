"""Users on real mail, through a daemon's milter. The tests and bench/users.py both run these."""

import random
from collections import defaultdict, deque
from typing import NamedTuple

from deciban.core.envelope.trust import Trust, envelope_of
from deciban.core.message.intake import take
from deciban.core.sender.author import author_of
from support.corpora import stream
from support.disguises import near_copy
from support.post import deliver, header, send

ANN, BOB, CAT = (f"{name}@site.example" for name in ("ann", "bob", "cat"))


class Letter(NamedTuple):
    spam: bool
    raw: bytes

    @property
    def label(self):
        return "spam" if self.spam else "ham"


def shuffled(name, most=None):
    letters = stream(name)
    random.Random(1).shuffle(letters)
    return [Letter(spam, path.read_bytes()) for spam, path in letters[:most]]


def flagged(daemon, raws, recipient):
    """Each comes from the client that its Received headers name."""
    clients = (envelope_of(take(raw).message(), Trust()).client or "192.0.2.1" for raw in raws)
    return [
        deliver(daemon, raw, recipient, client=client).flagged
        for raw, client in zip(raws, clients, strict=True)
    ]


def percent(flags):
    return 100 * sum(flags) / len(flags)


def train(daemon, letters):
    daemon.learn_all((letter.label, letter.raw) for letter in letters)
    daemon.must("REBUILD")


def newsletters(daemon):
    """Ann junks one message of each of 20 bulk senders, and Bob keeps his copy.

    Gives the percent of their later mail that is flagged for each user, before and after a rebuild.
    """
    letters, by_sender = shuffled("signup"), defaultdict(list)
    for spam, raw in letters:
        if not spam:
            by_sender[author_of(take(raw).message().header("from")).address].append(raw)
    bulk = sorted(by_sender.values(), key=len, reverse=True)[:20]
    held_out = {raw for raws in bulk for raw in raws}
    train(daemon, [letter for letter in letters[:500] if letter.raw not in held_out])
    for first, *_ in bulk:
        for user, label, source in ((ANN, "spam", "correction"), (BOB, "ham", "kept")):
            flagged(daemon, [first], user)
            daemon.learn(label, first, user=user, source=source)
    later, results = [raw for raws in bulk for raw in raws[1:]], []
    for _ in range(2):
        results.append({user: percent(flagged(daemon, later, user)) for user in (ANN, BOB, CAT)})
        daemon.must("REBUILD")
    return results


class Harm(NamedTuple):
    """The percent of the others' mail of that class that gets the wrong verdict."""

    before: float
    at_once: float
    rebuilt: float
    own_flipped: float
    """The percent of the mistaught messages whose verdict follows the lesson, for their user."""
    own_restored: float
    """The percent that were right before, and are right again after being moved back."""


def wrong_lessons(daemon, name, spam, taught=1000, measured=1000):
    """Ann gives the wrong label to 500 messages of one class, on a site with `taught` lessons."""
    letters = shuffled(name)
    train(daemon, letters[:taught])
    rest = [letter.raw for letter in letters[taught:] if letter.spam == spam]
    mistaught, others = rest[:500], rest[500:][:measured]
    right, wrong = ("spam", "ham") if spam else ("ham", "spam")

    def errors(raws, user):
        return [flag != spam for flag in flagged(daemon, raws, user)]

    before, own_before = errors(others, BOB), errors(mistaught, ANN)
    daemon.learn_all(((wrong, raw) for raw in mistaught), user=ANN)
    at_once = errors(others, BOB)
    daemon.must("REBUILD")
    rebuilt, own = errors(others, BOB), errors(mistaught, ANN)
    daemon.learn_all(((right, raw) for raw in mistaught), user=ANN)
    restored = [
        not now for now, then in zip(errors(mistaught, ANN), own_before, strict=True) if not then
    ]
    return Harm(*map(percent, (before, at_once, rebuilt, own, restored)))


def campaigns(daemon, name, reporters, most=20):
    """The percent of near-copies of missed spam that are flagged for Cat, after one report."""
    letters = shuffled(name, 2000)
    train(daemon, letters[: len(letters) // 3])
    flags, reports = [], 0
    for spam, raw in letters[len(letters) // 3 :]:
        user = f"user{reports % reporters}@site.example"
        if spam and reports < most and not flagged(daemon, [raw], user)[0]:
            daemon.learn("spam", raw, user=user)
            flags += flagged(daemon, [near_copy(raw, seed) for seed in range(10)], CAT)
            reports += 1
    return percent(flags)


def first_week(daemon, name, seed, users=10):
    """Nobody teaches ham. Users report 3 in 10 missed spam, and answer 1 in 10 good messages.

    Gives the percent of spam caught and of ham flagged, from message 1,500 on. The stream has no
    From, so each message gets a sender of its own, which tells nothing of its class.
    """
    dice, unread, flags = random.Random(seed), deque(), {True: [], False: []}
    for number, (spam, path) in enumerate(stream(name)):
        sender, user = f"s@d{dice.getrandbits(40):x}.example", f"u{number % users}@site.example"
        raw = f"From: {sender}\nMessage-ID: <{number}@mail.example>\n".encode() + path.read_bytes()
        flag = deliver(daemon, raw, user, sender=sender).flagged
        if number >= 1500:
            flags[spam].append(flag)
        unread.append((spam, flag, raw, sender, user))
        if len(unread) > 20:
            spam, flag, raw, sender, user = unread.popleft()
            luck = dice.random()
            if spam and not flag and luck < 0.3:
                daemon.learn("spam", raw, user=user)
            elif not spam and not flag and luck < 0.1:
                send(daemon, user, sender, f"In-Reply-To: {header(raw, 'Message-ID')}\n")
                # A real day leaves the trainer time to hear of it.
                daemon.must("HISTORY", limit=1)
    return percent(flags[True]), percent(flags[False])
