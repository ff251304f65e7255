"""A private Postfix on loopback. It has no SMTP client, so mail can reach only its own mailbox.

    with Sandbox("postfix", private_network=False) as sandbox:
        postfix = Postfix(sandbox, port=2525, smtpd_milters="inet:127.0.0.1:8894")
        postfix.send(raw, source="127.0.0.1")

Its queue and mailbox are in memory. Postfix's smtp-source load generator is in the sandbox too.
"""

import json

from support.mailserver import MailServer
from support.sandbox import wait_for

PACKAGES = ("postfix",)

_MAIN = {
    "compatibility_level": "3.6",
    "myhostname": "mail.example.org",
    "myorigin": "example.org",
    "mydestination": "example.org",
    "mynetworks": "127.0.0.0/8",
    "inet_interfaces": "127.0.0.1",
    "inet_protocols": "ipv4",
    "default_transport": "discard:no mail leaves this server",
    "relay_transport": "$default_transport",
    "local_recipient_maps": "",
    "luser_relay": "inbox@example.org",
    "forward_path": "",
    "alias_maps": "",
    "alias_database": "",
    "mail_spool_directory": "/var/mail/",
    "maillog_file": "/var/log/postfix.log",
    "biff": "no",
    "in_flow_delay": "0",
    "smtpd_peername_lookup": "no",
    "smtpd_client_connection_count_limit": "0",
    "message_size_limit": "0",
    "mailbox_size_limit": "0",
}


class Postfix(MailServer):
    """Runs with Debian's master.cf, so smtpd and cleanup are chrooted. Keywords go to main.cf."""

    LOG = _MAIN["maillog_file"]

    def __init__(self, sandbox, port=25, **settings):
        self.sandbox, self.port = sandbox, port
        sandbox.empty("/etc/postfix", "/var/lib/postfix")
        sandbox.add_user("postfix")
        sandbox.add_user("inbox")
        listener = "smtp" if port == 25 else port
        sandbox.shell(f"""
            groupadd --system --force postdrop
            cp -r /run/packages/etc/postfix /etc
            cp /usr/share/postfix/master.cf.dist /etc/postfix/master.cf
            touch -d '1 minute ago' /etc/postfix/main.cf /etc/postfix/dynamicmaps.cf
            postconf -MX smtp/inet smtp/unix relay/unix
            postconf -M '{listener}/inet={listener} inet n - y - - smtpd'
            chgrp postdrop /usr/sbin/postdrop /usr/sbin/postqueue
            chmod g+s /usr/sbin/postdrop /usr/sbin/postqueue
            install -d -o postfix /var/lib/postfix
            install -d -o inbox /var/mail/inbox
            mkdir -p /var/spool/postfix/pid
            cd /var/spool/postfix
            install -d -o postfix -m 700 active bounce corrupt defer deferred flush hold \\
                incoming private saved trace
            install -d -o postfix -g postdrop -m 730 maildrop public
        """)
        self._edit(_MAIN | settings)
        self.start()

    def start(self):
        self._master = self.sandbox.start("/usr/lib/postfix/sbin/master", log=self.LOG)
        wait_for(lambda: self.sandbox.listens(self.port), lambda: f"Postfix:\n{self.log()}")

    def restart(self, **settings):
        """Unlike a reload, this leaves no process behind that has the old settings."""
        self._edit(settings)
        self.sandbox.shell("kill $(cat /var/spool/postfix/pid/master.pid)")
        self._master.wait(60)
        wait_for(lambda: not self.sandbox.listens(self.port), "Postfix to stop")
        self.start()

    def queue(self):
        return [json.loads(line) for line in self.sandbox.shell("postqueue -j").splitlines()]

    def _edit(self, settings):
        if settings:
            self.sandbox.run("postconf", "-e", *(f"{k}={v}" for k, v in settings.items()))
        # Postfix waits a second or two before it reads a file that has just changed.
        self.sandbox.shell("touch -d '1 minute ago' /etc/postfix/*.cf")
