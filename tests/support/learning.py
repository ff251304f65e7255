"""Teaching a classifier in memory."""

from deciban.core.classifier import Taught
from deciban.core.delivery import Delivery
from deciban.core.events import Teacher, Teaching
from deciban.core.message.types import Message


def lesson(features, spam, digest=b"", user="", source="import"):
    teaching = Teaching(b"", digest, spam, 0, Teacher(0, "root", user), source)
    return Taught(features, (teaching,), Delivery(Message({}, [])))


def evidence_of(classifier, features):
    return sum(classifier.model.evidence(features, classifier.state()))
