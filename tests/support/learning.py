"""Teaching a classifier in memory."""

from deciban.core.classifier import Taught
from deciban.core.events import Teacher, Teaching


def lesson(features, spam, digest=b"", user="", source="import"):
    return Taught(features, (Teaching(b"", digest, spam, 0, Teacher(0, "root", user), source),))


def evidence_of(classifier, features):
    return sum(classifier.model.evidence(features, classifier.state()))
