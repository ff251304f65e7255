"""Turns stored lessons into what a classifier takes, and keeps track of those that are damaged."""

from deciban.core.classifier import Classifier, Taught
from deciban.core.model.interface import Features, Model
from deciban.core.users.admission import IsBarred
from deciban.monitoring.log import describe, log
from deciban.store.copies import unpack
from deciban.store.log import Change, Lesson


class TaughtReader:
    def __init__(self, damaged: set[bytes], is_barred: IsBarred) -> None:
        self._damaged, self._is_barred = damaged, is_barred

    def read(self, model: Model, lesson: Lesson | None, features: Features = None) -> Taught | None:
        """None also if the lesson is damaged, or has only the tokens of another model."""
        if lesson is None:
            return None
        digest = lesson.opinions[-1].digest
        try:
            copy = unpack(lesson.copy)
            if features is None and copy.suits(model):
                features = copy.features(model)
        except MemoryError:
            raise
        except Exception as error:
            self.note_damage(digest, describe(error))
            return None
        self._damaged.discard(digest)
        return None if features is None else Taught(features, lesson.opinions, copy.delivery())

    def follow(
        self, classifier: Classifier, change: Change, copy: bytes = b"", features: Features = None
    ) -> bool:
        """True if only a rebuild makes it exact. `features` are those of `copy`."""
        known = {copy: features}
        sides = []
        for lesson in (change.before, change.after):
            taught = self.read(classifier.model, lesson, lesson and known.get(lesson.copy))
            if lesson and taught:
                known[lesson.copy] = taught.features
            sides.append(taught)
        before, after = sides
        if change.after is None:
            self._damaged.discard(change.digest)
        # What cannot be read now may have been learned before it was damaged.
        unreadable = change.before is not None and before is None
        return classifier.change(before, after, self._is_barred) or unreadable

    def note_damage(self, digest: bytes, cause: str) -> None:
        if digest not in self._damaged:
            self._damaged.add(digest)
            log(
                f"error: the stored message of lesson {digest.hex()} is damaged ({cause}), so it "
                f"is skipped; teach it again, or run `deciban forget --digest {digest.hex()}`"
            )
