"""A site with users, in memory: the daemon's classifier and judge without the daemon."""

from itertools import count

from deciban.config_file import settings_from
from deciban.core.classifier import Classifier, Taught
from deciban.core.delivery import Delivery, Envelope
from deciban.core.events import NANOSECONDS, Entry, Teacher, Teaching, entry_digest, make_stamp
from deciban.core.identity import digest_of
from deciban.core.judge import Knowledge, judge
from deciban.core.lessons import canonical_order, opinions_of
from deciban.core.message.intake import take
from deciban.core.model.registry import MODELS

START = 1_800_000_000 * NANOSECONDS


class MemoryEntries:
    def __init__(self):
        self.values = {}

    def put(self, kind, name, value, user=""):
        self.values.setdefault(kind, {}).setdefault(name, {})[user] = value

    def has(self, kind):
        return kind in self.values

    def get(self, kind, name, user=""):
        return self.values.get(kind, {}).get(name, {}).get(user, "")

    def of_anyone(self, kind, name, most=1):
        return [
            Entry(b"", entry_digest(kind, name, user), kind, name, value, 0, Teacher(0, "", user))
            for user, value in sorted(self.values.get(kind, {}).get(name, {}).items())
            if value
        ][:most]


class Mail:
    """A message with the way that it came."""

    def __init__(self, raw, client="192.0.2.1", **envelope):
        intake = take(raw)
        self.raw, self.message = raw, intake.message()
        self.digest = digest_of(intake.identity(), self.message)
        self.envelope = {"client": client, **envelope}
        self.features = {}

    def to(self, *recipients):
        return Delivery(self.message, Envelope(recipients=recipients, **self.envelope))

    def features_for(self, model):
        if model.tokenizer not in self.features:
            self.features[model.tokenizer] = model.features(self.to())
        return self.features[model.tokenizer]


class Site:
    def __init__(self, prior_db=0.0, **settings):
        settings = settings_from(settings)
        self.policy, self.model = settings.policy(), MODELS[settings.model]
        self.classifier, self.entries = Classifier(self.model), MemoryEntries()
        self.prior_db, self.time, self.barred = prior_db, START, set()
        self.mail, self.teachings, self._stamps = {}, {}, count()

    def judge(self, mail, *recipients):
        knowledge = Knowledge(self.model, self.classifier.state(), self.prior_db, self.entries)
        return judge(mail.to(*recipients), knowledge, self.policy, mail.features_for(self.model))

    def flags(self, mail, *recipients):
        return self.judge(mail, *recipients).verdict == "spam"

    def teach(self, mail, spam, user="", source=None, earlier_db=None):
        """Returns whether a rebuild is due."""
        self.time += NANOSECONDS
        teaching = Teaching(
            make_stamp(next(self._stamps), bytes(8)),
            mail.digest,
            spam,
            self.time,
            Teacher(0, "root", user),
            source or ("correction" if user else "import"),
            self.judge(mail).terms.site_db if earlier_db is None else earlier_db,
        )
        return self._set(mail, [*self.teachings.get(mail.digest, ()), teaching])

    def forget(self, mail, user):
        return self._set(mail, [t for t in self.teachings[mail.digest] if t.teacher.user != user])

    def rebuild(self):
        self.classifier = Classifier(self.model)
        for _ in self.classifier.rebuild(self, self.barred.__contains__):
            pass

    def admits(self, mail):
        """The label that the site's model has learned for this message, if any."""
        lesson = self.classifier.admitted(opinions_of(self.teachings[mail.digest]))
        return lesson and lesson.spam

    def __iter__(self):
        opinions = {digest: opinions_of(each) for digest, each in self.teachings.items()}
        return (opinions[digest] for digest in canonical_order(o[-1] for o in opinions.values()))

    def taught(self, opinions):
        if not opinions:
            return None
        mail = self.mail[opinions[-1].digest]
        return Taught(mail.features_for(self.model), opinions, mail.to())

    def _set(self, mail, teachings):
        before = self.taught(opinions_of(self.teachings.pop(mail.digest, ())))
        self.mail[mail.digest] = mail
        if teachings:
            self.teachings[mail.digest] = teachings
        after = self.taught(opinions_of(teachings))
        return self.classifier.change(before, after, self.barred.__contains__)
