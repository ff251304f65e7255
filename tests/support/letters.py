"""Made-up mail: each message is different, and the two classes share some of their words."""

import random

_COMMON = "the and you for this with your have from that will please today about more"
_WORDS = {
    "ham": "meeting agenda minutes review budget draft lunch report schedule patch release "
    "notes office project thanks tomorrow invoice server backup question",
    "spam": "winner prize casino bonus cheap pills offer claim free million lottery "
    "urgent crypto discount click guaranteed loan unsubscribe exclusive jackpot",
}


def letter(label, number, text=""):
    chance = random.Random(f"{label} {number}")
    words = f"{_WORDS[label]} {_COMMON}".split()
    body = " ".join(chance.choices(words, k=40))
    domain = "example.net" if label == "spam" else "example.org"
    return (
        f"From: sender{chance.randrange(20)}@{domain}\n"
        "To: office@example.org\n"
        f"Subject: {' '.join(chance.choices(words, k=4))}\n"
        f"Message-ID: <{chance.getrandbits(64):x}@example.com>\n"
        "\n"
        f"{text}\n{body}\nreference {chance.getrandbits(48):x}\n"
    ).encode()


def lessons(count, start=0):
    """So many (label, message) pairs of each class, in turn."""
    return [
        (label, letter(label, number))
        for number in range(start, start + count)
        for label in ("ham", "spam")
    ]


UNSEEN = [raw for _, raw in lessons(5, start=10**6)]
