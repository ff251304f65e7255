"""What the private Postfix and Sendmail share: an SMTP client, and a mailbox to read."""

import re
import smtplib

from support.sandbox import OUTSIDE, wait_for

SENDER = "sender@example.net"
RECIPIENT = "inbox@example.org"


class MailServer:
    """Subclasses set `sandbox`, `port` and `LOG`, and deliver all mail into `MAILBOX`."""

    MAILBOX = "/var/mail/inbox/new"

    def smtp(self, source=OUTSIDE):
        """An open session. On the machine's own network, `source` must be 127.0.0.1."""
        with self.sandbox.network():
            return smtplib.SMTP(
                "127.0.0.1", self.port, "client.example.net", 120, source_address=(source, 0)
            )

    def send(self, message, to=(RECIPIENT,), source=OUTSIDE):
        with self.smtp(source) as session:
            return submit(session, message, to)

    def pass_through(self, message, **options):
        """Sends a message, and gives the copy that reaches the mailbox."""
        self.send(message, **options)
        return self.collect(1)[0]

    def collect(self, count):
        """Waits for this many messages, and takes all out of the mailbox, oldest first."""
        wait_for(lambda: len(self.waiting()) >= count, lambda: f"delivery:\n{self.log()[-4000:]}")
        files = sorted(self.waiting(), key=lambda file: file.stat().st_mtime_ns)
        messages = [file.read_bytes() for file in files]
        for file in files:
            file.unlink()
        return messages

    def waiting(self):
        return list(self.sandbox.path(self.MAILBOX).glob("*"))

    def log(self):
        return self.sandbox.read(self.LOG)


def submit(session, message, to=(RECIPIENT,), sender=SENDER):
    """One transaction. Gives the server's last reply, and raises unless it took the message."""
    session.ehlo_or_helo_if_needed()
    _expect_250(session.mail(sender))
    for recipient in to:
        _expect_250(session.rcpt(recipient))
    return _expect_250(session.data(re.sub(rb"\r?\n", b"\r\n", message)))


def _expect_250(reply):
    if reply[0] != 250:
        raise smtplib.SMTPResponseException(*reply)
    return reply[1].decode()
