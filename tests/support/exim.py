"""A private Exim on loopback. It has no SMTP transport, so mail can reach only its own mailbox."""

from support.mailserver import MailServer
from support.sandbox import wait_for

PACKAGES = ("exim4-daemon-heavy", "spamc")

_CONFIG = """\
primary_hostname = mail.example.org
local_interfaces = 127.0.0.1
disable_ipv6
tls_advertise_hosts =
keep_environment =
log_file_path = /var/log/exim4/%slog
acl_smtp_rcpt = accept
acl_smtp_data = check_data
{main}

begin acl
check_data:
{data_acl}
  accept

begin routers
all:
  driver = accept
  transport = inbox

begin transports
inbox:
  driver = appendfile
  directory = /var/mail/inbox
  maildir_format
  user = inbox
  return_path_add
"""


class Exim(MailServer):
    LOG = "/var/log/exim4/mainlog"

    def __init__(self, sandbox, main, data_acl):
        self.sandbox, self.port = sandbox, 25
        sandbox.empty("/etc/exim4")
        sandbox.add_user("Debian-exim", "--user-group", "--badname")
        sandbox.add_user("inbox")
        sandbox.write("/etc/exim4/exim4.conf", _CONFIG.format(main=main, data_acl=data_acl))
        sandbox.shell("""
            chmod u+s /usr/sbin/exim4
            install -d -o Debian-exim -g Debian-exim /var/log/exim4 /var/spool/exim4 /run/exim4
            install -d -o inbox /var/mail/inbox
        """)
        sandbox.start("exim4", "-bdf", log="/var/log/exim4.out")
        wait_for(lambda: sandbox.listens(25), lambda: sandbox.read("/var/log/exim4.out"))
