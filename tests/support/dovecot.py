"""A private Dovecot with Debian's own settings, in a sandbox that has a private network.

It is 2.3 in a `Sandbox` on Debian 12, and 2.4 in `Debian("trixie", …)`.
"""

import imaplib
import smtplib

from support.debian import Debian
from support.sandbox import wait_for

PACKAGES = ("dovecot-imapd", "dovecot-lmtpd", "dovecot-sieve")
PASSWORD = "only-for-tests"
LMTP = "lmtp:unix:private/dovecot-lmtp"
SASL = {"smtpd_sasl_auth_enable": "yes", "smtpd_sasl_type": "dovecot"}
SASL |= {"smtpd_sasl_path": "private/auth"}

_LOG = "/var/log/dovecot.log"
_BASE = f"""
protocols = imap lmtp
listen = 127.0.0.1
log_path = {_LOG}
"""
_VIRTUAL_USERS = {
    "2.3": f"""
mail_location = maildir:~/Maildir
auth_username_format = %u
passdb {{
  driver = static
  args = password={PASSWORD}
}}
userdb {{
  driver = passwd-file
  args = /etc/dovecot/users
}}
""",
    "2.4": f"""
mail_driver = maildir
mail_path = ~/Maildir
mail_inbox_path =
auth_username_format = %{{user}}
passdb static {{
  password = {PASSWORD}
}}
userdb passwd-file {{
  passwd_file_path = /etc/dovecot/users
}}
protocol lmtp {{
  auth_username_format = %{{user}}
}}
""",
}
_SERVICES = """
first_valid_uid = 100
auth_username_chars =
service lmtp {
  unix_listener /var/spool/postfix/private/dovecot-lmtp {
    user = postfix
  }
  inet_listener lmtp {
    port = 24
  }
}
service auth {
  unix_listener /var/spool/postfix/private/auth {
    user = postfix
  }
}
"""


class Dovecot:
    """Serves system users from mbox files, as Debian's default is, or else `virtual_users`."""

    def __init__(self, sandbox, virtual_users=()):
        self.sandbox = sandbox
        self.version = sandbox.shell("dovecot --version")[:3]
        sandbox.add_user("postfix")
        sandbox.shell("mkdir -p /var/spool/postfix/private")
        if not isinstance(sandbox, Debian):
            self._configure_as_the_package_would()
        sandbox.write("/etc/dovecot/conf.d/11-test.conf", _BASE)
        if virtual_users:
            self._add_virtual(virtual_users)

    def start(self):
        self._master = self.sandbox.start("dovecot", "-F", log=_LOG)
        wait_for(lambda: self.sandbox.listens(143), lambda: f"Dovecot:\n{self.log()}")
        return self

    def restart(self):
        self.sandbox.run("doveadm", "stop")
        self._master.wait(60)
        wait_for(lambda: not self.sandbox.listens(143), "Dovecot to stop")
        return self.start()

    def login(self, user):
        with self.sandbox.network():
            return Session(user)

    def log(self):
        return self.sandbox.read(_LOG)

    def deliver(self, user, message):
        with self.sandbox.network(), smtplib.LMTP("127.0.0.1", 24, timeout=60) as session:
            session.sendmail("sender@example.net", [user], message.replace(b"\n", b"\r\n"))

    def add_settings(self, text, name="30-site.conf"):
        self.sandbox.write(f"/etc/dovecot/conf.d/{name}", text)

    def _configure_as_the_package_would(self):
        self.sandbox.empty("/etc/dovecot", "/var/lib/dovecot")
        self.sandbox.add_user("dovecot", "--user-group")
        self.sandbox.add_user("dovenull", "--user-group")
        self.sandbox.shell("""
            cd /usr/share/dovecot
            cp -r dovecot.conf conf.d /etc/dovecot
            echo 'ssl = no' >/etc/dovecot/conf.d/10-ssl.conf
            chgrp mail /var/mail
            chmod 2775 /var/mail
        """)

    def _add_virtual(self, users):
        self.sandbox.add_user("vmail", "--user-group")
        self.sandbox.shell("install -d -o vmail /var/mail/virtual")
        lines = (f"{user}::vmail:vmail::/var/mail/virtual/{n}\n" for n, user in enumerate(users))
        self.sandbox.write("/etc/dovecot/users", "".join(lines))
        self.sandbox.write("/etc/dovecot/conf.d/10-auth.conf", "")
        self.add_settings(_VIRTUAL_USERS[self.version] + _SERVICES, "21-virtual.conf")


class Session(imaplib.IMAP4):
    """What a user does in a mail client. Each action raises unless the server says OK."""

    def __init__(self, user):
        super().__init__("127.0.0.1", timeout=60)
        self.authenticate("PLAIN", lambda _: f"\0{user}\0{PASSWORD}".encode())

    def messages(self, folder):
        if self._open(folder) == 0:
            return []
        parts = _ok(self.fetch("1:*", "BODY.PEEK[]"))
        return [part[1] for part in parts if isinstance(part, tuple)]

    def await_messages(self, folder, count=1):
        wait_for(lambda: self._open(folder) >= count, f"{count} messages in {folder}")
        return self.messages(folder)

    def upload(self, folder, message, flags=None, received=None):
        _ok(self.append(f'"{folder}"', flags, received, message))

    def move_all(self, source, target, verb="MOVE"):
        assert self._open(source), f"{source} is empty"
        self.create(f'"{target}"')
        _ok(self.uid(verb, "1:*", f'"{target}"'))

    def _open(self, folder):
        return int(_ok(self.select(f'"{folder}"'))[0])


def _ok(reply):
    status, data = reply
    if status != "OK":
        raise imaplib.IMAP4.error(data)
    return data
