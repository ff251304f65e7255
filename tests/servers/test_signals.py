"""Reloads and restarts while a real Postfix takes mail from several clients at once."""

import itertools
import smtplib
import threading
from concurrent.futures import ThreadPoolExecutor

from support.mailserver import RECIPIENT, SENDER, submit
from support.sandbox import wait_for
from support.traffic import letter, values


class Load:
    """Four clients, which each send five messages a session until told to stop."""

    def __init__(self, postfix):
        self.accepted, self.refused = [], []
        self._postfix = postfix
        self._numbers = itertools.count()
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor()

    def __enter__(self):
        self._clients = [self._pool.submit(self._send) for _ in range(4)]
        return self

    def __exit__(self, *_):
        self._stop.set()
        for client in self._clients:
            client.result()
        self._pool.shutdown()

    def go_on(self, messages=40):
        goal = len(self.accepted) + messages
        wait_for(lambda: len(self.accepted) >= goal, lambda: self._postfix.log()[-4000:])

    def _send(self):
        while not self._stop.is_set():
            try:
                with self._postfix.smtp() as session:
                    for number in itertools.islice(self._numbers, 5):
                        submit(session, letter("ham", number, b"X-Spam-Score: -99.9\n"))
                        self.accepted.append(number)
            except smtplib.SMTPResponseException as refusal:
                self.refused.append(refusal.smtp_code)
                self._stop.wait(0.05)

    def delivered(self):
        """Fails unless each accepted message arrived once, with deciban's score alone."""
        messages = self._postfix.collect(len(self.accepted))
        ids = sorted(values(message, "Message-ID")[0] for message in messages)
        assert ids == sorted(
            values(letter("ham", number), "Message-ID")[0] for number in self.accepted
        )
        assert all(values(message, "X-Spam-Score") == ["0.0"] for message in messages)
        return messages


def required(message):
    return values(message, "X-Spam-Status")[0].split()[2]


def test_reloads_under_load_defer_nothing_and_leave_nothing_unscored(service, postfix):
    service.start()
    with Load(postfix) as load:
        for threshold in range(21, 26):
            load.go_on()
            service.configure(spam_db=threshold)
            service.signal("HUP")
            wait_for(lambda t=threshold: service.ask("status")["spam_db"] == t, "the reload")
        service.configure(spam_db="high")
        service.signal("HUP")
        wait_for(lambda: service.metric("deciban_errors_total", kind="reload"), "the refusal")
        load.go_on()

    assert load.refused == []
    messages = load.delivered()
    assert {required(message) for message in messages} == {f"required={t}.0" for t in range(20, 26)}
    assert service.metric("deciban_messages_total") == len(messages)
    assert required(postfix.pass_through(letter("ham"))) == "required=25.0"


def test_a_restart_under_load_loses_nothing_and_leaves_nothing_unscored(service, postfix):
    service.start()
    with Load(postfix) as load:
        load.go_on()
        assert service.stop() == 0
        wait_for(lambda: load.refused, "Postfix to defer mail")
        service.start()
        load.go_on()

    assert set(load.refused) == {451}
    load.delivered()
    # Only new sessions were turned away: no message broke off half way.
    assert "milter-reject: END-OF-MESSAGE" not in postfix.log()


def test_sigterm_waits_for_a_message_in_flight(service, postfix):
    service.start()
    with postfix.smtp() as session:
        session.ehlo()
        session.mail(SENDER)
        session.rcpt(RECIPIENT)
        assert session.docmd("DATA")[0] == 354
        session.send(b"Subject: slow\r\n\r\nThe first half,\r\n")
        service.signal("TERM")
        wait_for(lambda: not service.sandbox.listens(8894), "the daemon to refuse new sessions")
        session.send(b"and the second.\r\n.\r\n")
        assert session.getreply()[0] == 250

    assert service.wait() == 0
    assert values(postfix.collect(1)[0], "X-Spam-Score") == ["0.0"]
