"""deciban in a sandbox as the systemd unit runs it: its own user, default paths and ports."""

import json
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from support.sandbox import ROOT, wait_for

MILTER = "inet:127.0.0.1:8894"
SETTINGS = "/etc/deciban/deciban.toml"


class Service:
    LOG = "/var/log/deciban.log"

    def __init__(self, sandbox, installed=False):
        """The checkout stands in for the package. If that is `installed`, systemd runs it."""
        self.sandbox = sandbox
        self._process = None
        if not installed:
            sandbox.empty("/etc/deciban")
            sandbox.provide_deciban()
            # As after an upgrade from 0.1.0, whose hooks name this path.
            sandbox.run("ln", "-sf", "/usr/bin/deciban", "/usr/local/bin/deciban")
            sandbox.run("cp", ROOT / "config/deciban.toml", SETTINGS)
            sandbox.shell("""
                cp -rLT config /usr/share/deciban
                install config/postfix/deciban-report /usr/sbin
            """)
            sandbox.add_user("deciban", "--user-group")
            sandbox.shell("groupadd -rf deciban-admin; groupadd -rf deciban-train")
            for line in (ROOT / "systemd/deciban.tmpfiles").read_text().splitlines():
                if line.startswith("d "):
                    _, folder, mode, user, group, _ = line.split()
                    sandbox.run("install", "-d", "-m", mode, "-o", user, "-g", group, folder)
            sandbox.empty("/var/lib/deciban", "/run/deciban")
            sandbox.shell("chown deciban: /var/lib/deciban /run/deciban")
            sandbox.shell("chmod 700 /var/lib/deciban")

    def configure(self, **settings):
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
        self.sandbox.write(SETTINGS, "".join(lines))

    def launch(self, environment=None):
        self._process = self.sandbox.start(
            *("sh", "-c", "umask 077; echo $$ >/run/deciban/pid; exec deciban serve"),
            user="deciban",
            log=self.LOG,
            environment=environment,
        )

    def start(self):
        self.launch()
        wait_for(self._answers, lambda: f"the daemon:\n{self.log()}")
        return self

    def signal(self, name):
        self.sandbox.shell(f"kill -{name} $(cat /run/deciban/pid)")

    def wait(self):
        return self._process.wait(90)

    def stop(self):
        self.signal("TERM")
        return self.wait()

    def ask(self, *arguments, **options):
        """Runs a client command, and gives its last line of JSON."""
        output = self.sandbox.run("deciban", *arguments, "--json", **options).stdout
        return json.loads(output.splitlines()[-1])

    def learn(self, label, messages):
        folder = self.sandbox.shell("mktemp -d -p /run").strip()
        for number, message in enumerate(messages):
            self.sandbox.path(f"{folder}/{number}.eml").write_bytes(message)
        self.sandbox.run("deciban", "learn", label, folder)

    def counts(self):
        lessons = self.ask("status")["lessons"]
        return {label: lessons[label] for label in ("spam", "ham")}

    def metrics_page(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with self.sandbox.network(), direct.open("http://127.0.0.1:9894/metrics") as page:
            return page.read().decode()

    def metric(self, name, **labels):
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.metrics_page())
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def log(self):
        return self.sandbox.read(self.LOG)

    def _answers(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"the daemon exited:\n{self.log()}")
        return self.sandbox.run("deciban", "status", check=False).returncode != 69
