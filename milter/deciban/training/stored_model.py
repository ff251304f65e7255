"""The classifier in force, and its tables in the database, which the workers read."""

from collections.abc import Callable
from heapq import nlargest

import lmdb

from deciban.core.classifier import Classifier, Taught
from deciban.core.model.interface import Model
from deciban.core.model.registry import MODELS
from deciban.monitoring.log import log
from deciban.store.database import Database, Transaction
from deciban.store.live import model_of
from deciban.store.log import Lesson, LessonLog
from deciban.store.tables import TableWriter, drop_tables, load_tables, read_head

Read = Callable[[Model, Lesson | None], Taught | None]


class StoredModel:
    """After a failed commit, make a new one."""

    def __init__(self, database: Database, txn: Transaction, wanted: str) -> None:
        """Goes on from the stored tables if it can, even from those of another model."""
        self._database = database
        self.name = wanted
        self.classifier = Classifier(MODELS[wanted])
        self.usable = False
        """If not, the classifier is empty, and nothing may be judged by it."""
        self._writer = TableWriter(database)
        try:
            head = read_head(txn)
            if head and (model := model_of(head)):
                saved = load_tables(database, txn, head)
                self.name, self.classifier = head.model, Classifier(model, saved)
                self._writer, self.usable = TableWriter(database, head, saved.tables), True
        except (ValueError, KeyError, TypeError, lmdb.Error) as error:
            log(f"error: the stored model is damaged ({error}); rebuilding it from the lessons")

    def remember_newest(self, txn: Transaction, lessons: LessonLog, read: Read) -> None:
        model = self.classifier.model
        newest = [
            lesson
            for spam in (False, True)
            for lesson in nlargest(
                model.memory,
                ((t.time, t.stamp, t.digest) for t in lessons.lessons(txn) if t.spam == spam),
            )
        ]
        for *_, digest in sorted(newest):
            if taught := read(model, lessons.lesson(txn, lessons.history(txn, digest))):
                self.classifier.remember(taught)

    def replace(self, name: str, classifier: Classifier) -> None:
        self.name, self.classifier, self.usable = name, classifier, True

    def write(self, txn: Transaction) -> None:
        if self.usable:
            classifier = self.classifier
            self._writer.write(txn, self.name, classifier.model.version, classifier.saved())
        else:
            drop_tables(self._database, txn)
