"""The mail that is taught and scored."""

import itertools
import random
import re
from zlib import crc32

from deciban.core.delivery import Envelope
from deciban.core.envelope.trust import ENVELOPE_HEADERS, Trust, envelope_of
from deciban.core.message.intake import take
from deciban.core.message.lines import read_headers, start_of_message
from support.corpora import stream

LABELS = ("spam", "ham")
USERS = [f"user{number}@example.org" for number in range(50)]

_NO_TRUST = Trust()
_NEW_WORDS = 20
_WORD = re.compile(rb"(?<= )([A-Za-z]{3,})(?= )")


class Mail:
    """A stream dealt in turn into lessons and unseen mail, each (label, raw) and on disk."""

    def __init__(self, name, folder, share):
        pairs = stream(name)
        pairs = [("spam" if spam else "ham", path) for spam, path in pairs[:: round(1 / share)]]
        # rspamd's client takes a "From " line for part of the message.
        mail = [
            (label, (raw := path.read_bytes())[start_of_message(raw) :]) for label, path in pairs
        ]
        self.lessons, self.unseen = mail[::2], mail[1::2]
        self.messages = [raw for _, raw in self.unseen]
        self.warm_up = [raw for _, raw in self.lessons[:: max(len(self.lessons) // 500, 1)]]
        self.unseen_maildir = write_maildir(folder / "unseen", self.messages)
        self.maildirs = {
            label: write_maildir(
                folder / label, [raw for each, raw in self.lessons if each == label]
            )
            for label in LABELS
        }


def envelope_for(raw):
    """The client and the sender that its trace headers name, and one of USERS."""
    head = raw.partition(b"\n\n")[0]
    traced = envelope_of(take(head).message(ENVELOPE_HEADERS), _NO_TRUST)
    return Envelope(
        traced.client or "192.0.2.1",
        traced.client_name or "unknown",
        traced.helo or "client.example",
        traced.sender or "sender@example.net",
        (USERS[crc32(head) % len(USERS)],),
    )


def write_maildir(folder, messages):
    for name in ("cur", "new", "tmp"):
        (folder / name).mkdir(parents=True)
    for number, raw in enumerate(messages):
        (folder / "cur" / f"{number:06}.bench:2,S").write_bytes(raw)
    return folder


def files(maildir):
    return sorted((maildir / "cur").iterdir())


def varied(lessons, seed):
    """Endless distinct lessons: real ones, with a new subject and new words early in the text."""
    dice = random.Random(seed)
    patterns = [(label, *_pattern(raw)) for label, raw in lessons]
    dice.shuffle(patterns)

    def word():
        return bytes(dice.choices(b"abcdefghijklmnopqrstuvwxyz", k=7))

    for label, headers, pieces in itertools.cycle(patterns):
        pieces = pieces.copy()
        places = range(1, len(pieces), 2)
        for place in dice.sample(places, min(_NEW_WORDS, len(places))):
            pieces[place] = word()
        yield label, b"".join([b"Subject: %b %b" % (word(), word()), headers, *pieces])


def _pattern(raw):
    """The headers from the old subject on, and the main text split at its first words."""
    message, kept = take(raw).message(), []

    def keep(name, value):
        if not name.lower().startswith(("content-", "subject")):
            kept.append(name.encode() + b":" + value + b"\n")

    read_headers(raw, 0, keep)
    main = next((part for part in message.parts if part.shown and part.text), None)
    kind, text = (main.type, main.text) if main else ("text/plain", "")
    headers = f" {message.header('subject')}\nContent-Type: {kind}; charset=utf-8\n".encode()
    return headers + b"".join(kept) + b"\n", _WORD.split(text.encode(), 10 * _NEW_WORDS)
