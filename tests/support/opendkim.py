"""Real OpenDKIM as a verifying milter, with its public keys in a file in place of the DNS."""

import re

from support.sandbox import wait_for

PACKAGES = ("opendkim", "opendkim-tools")
MILTER = "inet:127.0.0.1:8891"
AUTHSERV_ID = "mail.example.org"


class OpenDkim:
    LOG = "/var/log/opendkim.log"

    def __init__(self, sandbox, domains):
        self.sandbox = sandbox
        sandbox.empty("/etc/dkimkeys")
        sandbox.shell("cd /etc/dkimkeys; openssl genrsa -traditional -out private 2048")
        public = sandbox.shell("openssl rsa -in /etc/dkimkeys/private -pubout")
        key = re.sub(r"-----.*|\s", "", public)
        records = (f"s._domainkey.{domain} v=DKIM1; k=rsa; p={key}\n" for domain in domains)
        sandbox.write("/etc/dkimkeys/public", "".join(records))
        sandbox.write(
            "/etc/dkimkeys/conf",
            f"Mode v\nSocket inet:8891@127.0.0.1\nAuthservID {AUTHSERV_ID}\nBackground no\n"
            "TestPublicKeys /etc/dkimkeys/public\nAlwaysAddARHeader yes\n",
        )
        sandbox.start("opendkim", "-f", "-x", "/etc/dkimkeys/conf", log=self.LOG)
        wait_for(lambda: sandbox.listens(8891), lambda: f"OpenDKIM:\n{sandbox.read(self.LOG)}")

    def signed(self, raw, domain):
        """The message as the mail server of that domain would send it."""
        command = ("opendkim-testmsg", "-d", domain, "-s", "s", "-k", "/etc/dkimkeys/private")
        output = self.sandbox.run(*command, input=raw).stdout.replace(b"\r\n", b"\n")
        return re.match(rb"DKIM-Signature:.*\n(\t.*\n)*", output)[0] + raw
