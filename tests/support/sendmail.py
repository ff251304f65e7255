"""A private Sendmail, in a sandbox that has a private network. It delivers to one mailbox."""

from support.mailserver import MailServer
from support.sandbox import wait_for

PACKAGES = ("sendmail-bin", "sendmail-cf")

_DELIVER = f"""#!/bin/sh
file=$(mktemp -p /var/mail/inbox)
cat >"$file" && mv "$file" {MailServer.MAILBOX}
"""
_SETTINGS = """\
include(`/usr/share/sendmail/cf/m4/cf.m4')dnl
OSTYPE(`linux')dnl
define(`confDOMAIN_NAME', `mail.example.org')dnl
define(`confSERVICE_SWITCH_FILE', `/etc/mail/service.switch')dnl
define(`confTO_IDENT', `0')dnl
define(`confDONT_PROBE_INTERFACES', `true')dnl
define(`confQUEUE_LA', `1000')define(`confREFUSE_LA', `1000')dnl
define(`QUEUE_DIR', `/var/spool/mqueue')dnl
define(`confFORWARD_PATH', `')dnl
define(`LOCAL_MAILER_PATH', `/usr/local/bin/deliver')dnl
define(`LOCAL_MAILER_ARGS', `deliver $u')dnl
FEATURE(`nocanonify')FEATURE(`accept_unresolvable_domains')FEATURE(`no_default_msa')dnl
DAEMON_OPTIONS(`Addr=127.0.0.1, Port=25')dnl
LOCAL_DOMAIN(`example.org')dnl
{milter}
MAILER(`local')MAILER(`smtp')dnl
"""


class Sendmail(MailServer):
    LOG = "/var/log/sendmail.log"
    port = 25

    def __init__(self, sandbox, milter):
        """`milter` is the line for sendmail.mc."""
        self.sandbox = sandbox
        sandbox.empty("/etc/mail")
        sandbox.add_user("inbox")
        sandbox.write("/usr/local/bin/deliver", _DELIVER)
        sandbox.write("/etc/mail/service.switch", "hosts files\naliases files\n")
        sandbox.write("/etc/mail/sendmail.mc", _SETTINGS.format(milter=milter))
        sandbox.shell(f"""
            chmod +x /usr/local/bin/deliver
            install -d -o inbox /var/mail/inbox {self.MAILBOX}
            install -d -m 700 /var/spool/mqueue
            # Sendmail waits a minute at start-up unless the host's name has a domain.
            rm -f /etc/hosts
            echo "127.0.0.1 mail.example.org localhost $(uname -n)" >/etc/hosts
            m4 /etc/mail/sendmail.mc >/etc/mail/sendmail.cf
            touch /etc/mail/aliases
            /usr/libexec/sendmail/sendmail -bi
        """)
        sandbox.start("/usr/libexec/sendmail/sendmail", "-bD", "-X", self.LOG, log=self.LOG)
        wait_for(lambda: sandbox.listens(self.port), lambda: f"Sendmail:\n{self.log()}")
