"""The mail and the trained filters, each made when a section first asks for it."""

import itertools
import random
from functools import cached_property

from peers import Bogofilter, Rspamd
from speed.floor import Floor
from speed.mail import USERS, Mail, files
from speed.usage import seconds, settle
from support.daemon import Daemon

STREAMS = ("spamassassin", "modern", "signup")

_LESSONS_A_USER = 20


class Bench:
    """`share` scales the amount of mail."""

    def __init__(self, folder, stack, share, streams=STREAMS):
        self.stack, self.share, self._streams = stack, share, streams
        self._folders = (folder / str(number) for number in itertools.count())

    def new_folder(self):
        return next(self._folders)

    def scaled(self, count):
        return round(count * self.share)

    def daemon(self, **settings):
        return Daemon(self.new_folder(), **settings)

    def dismiss(self):
        """Stops the shared servers. Sections that come later start their own."""
        self.stack.close()

    @cached_property
    def contests(self):
        return [Contest(self, name) for name in self._streams]

    @cached_property
    def floor(self):
        return self.stack.enter_context(Floor(self.new_folder()))

    @cached_property
    def lessons(self):
        return [lesson for contest in self.contests for lesson in contest.mail.lessons]


class Contest:
    """The filters with default settings, trained on the same half of one stream."""

    def __init__(self, bench, name):
        self.name = name
        self.mail = Mail(name, bench.new_folder(), bench.share)
        self._bench = bench

    def train_deciban(self, daemon):
        maildirs = self.mail.maildirs.items()
        spent = sum(seconds(daemon.run, "learn", label, maildir) for label, maildir in maildirs)
        settle(daemon)
        return spent

    def set_up_site(self, daemon):
        """After the import, every second user teaches some of the same mail as their own."""
        self.train_deciban(daemon)
        dice, lessons = random.Random(0), self.mail.lessons
        for user in USERS[::2]:
            daemon.learn_all(dice.sample(lessons, _LESSONS_A_USER), user=user)
        settle(daemon)
        return daemon

    def train_rspamd(self, rspamd):
        maildirs = self.mail.maildirs.items()
        spent = sum(rspamd.learn_folder(label, each / "cur") for label, each in maildirs)
        assert rspamd.statistics()["learned"] > len(self.mail.lessons) / 2, "rspamd learned little"
        return spent

    def train_bogofilter(self, bogofilter):
        maildirs = self.mail.maildirs.items()
        return sum(seconds(bogofilter.learn, label, files(each)) for label, each in maildirs)

    @cached_property
    def deciban(self):
        return self.set_up_site(self._bench.stack.enter_context(self._bench.daemon()))

    @cached_property
    def rspamd(self):
        rspamd = self._bench.stack.enter_context(Rspamd())
        self.train_rspamd(rspamd)
        return rspamd

    @cached_property
    def bogofilter(self):
        bogofilter = Bogofilter(self._bench.new_folder())
        self.train_bogofilter(bogofilter)
        return bogofilter


def scored(daemon):
    """How many messages the milter has given a score."""
    messages = daemon.status()["messages"]
    return messages["spam"] + messages["unsure"] + messages["ham"]
