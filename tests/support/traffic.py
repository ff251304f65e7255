"""Mail for the tests with real servers, and how to read what comes out of them."""

import re

from support import letters

SPAM_DB = 3


def letter(label, number=0, extra=b""):
    """`extra` is more header lines, which follow the usual ones."""
    return letters.letter(label, number).replace(b"\n\n", b"\n" + extra + b"\n", 1)


def start_trained(service, **settings):
    """With a low threshold, so that no test hangs on how sure the model is of so few lessons."""
    service.configure(spam_db=SPAM_DB, **settings)
    service.start()
    train(service)


def train(service):
    for label in ("ham", "spam"):
        service.learn(label, [letter(label, number) for number in range(1000, 1030)])
    service.sandbox.run("deciban", "rebuild")


def values(message, name):
    """Every value of a header, in any letter case."""
    head = re.split(rb"\r?\n\r?\n", message, maxsplit=1)[0]
    found = re.findall(rb"^%b[ \t]*:(.*)" % name.encode(), head, re.IGNORECASE | re.MULTILINE)
    return [value.strip().decode() for value in found]


def score(message):
    """Fails unless there is exactly one score."""
    (only,) = values(message, "X-Spam-Score")
    return float(only)
