"""A private daemon in a scratch folder.

with Daemon(folder, prior=0.5) as daemon:
    daemon.learn("spam", raw)
    daemon.score(raw), daemon.probe(raw), daemon.run("status")
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import psutil
from prometheus_client.parser import text_string_to_metric_families

from deciban.addresses import milter_address
from deciban.client.control import Control, request_line
from deciban.client.mta import present_message
from deciban.core.judgement import Judgement, Terms
from deciban.errors import UnreachableError

DECIBAN = str(Path(sys.executable).with_name("deciban"))


def patched(code):
    """The `command` of a daemon that runs this Python first, to bring about a failure."""
    return (
        sys.executable,
        "-c",
        f"{dedent(code)}\nfrom deciban.cli.main import main\nexit(main())",
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60, pause=0.02):
    """The first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain for {condition}"
        time.sleep(pause)
    return result


class Daemon:
    """Keyword arguments are settings. With `tcp`, the milter listens on a free loopback port."""

    def __init__(self, folder, tcp=False, command=(DECIBAN,), environment=None, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config = self.folder / "deciban.toml"
        self.command = list(command)
        self.environment = environment or {}
        self.process = None
        milter = f"inet:127.0.0.1:{free_port()}" if tcp else f"unix:{self.folder}/milter.sock"
        self.settings = {
            "state_dir": str(self.folder / "state"),
            "control": str(self.folder / "control.sock"),
            "milter": milter,
            "metrics": f"127.0.0.1:{free_port()}",
        }
        self.configure(**settings)
        self.state = Path(self.settings["state_dir"])
        self.control = self.settings["control"]
        self.milter = self.settings["milter"]
        self.address = milter_address(self.milter)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def configure(self, **settings):
        """Rewrites the settings file, for the next start or reload."""
        self.settings |= settings
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in self.settings.items())
        self.config.write_text("".join(lines))

    def spawn(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve", "--config", self.config],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | self.environment,
                start_new_session=True,
            )

    def start(self):
        self.spawn()
        wait_for(self.answers, seconds=120)
        return self

    def answers(self):
        assert self.process.poll() is None, f"the daemon has stopped:\n{self.log()}"
        with suppress(UnreachableError):
            return self.status()

    def reload(self, **settings):
        done = self.log().count("reload")
        self.configure(**settings)
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: self.log().count("reload") > done)

    def stop(self):
        """Stops it gently, and returns its exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def processes(self, role=""):
        """All, or those of a role: "worker" or "trainer"."""
        supervisor = psutil.Process(self.process.pid)
        found = []
        for process in (supervisor, *supervisor.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                if process.name().endswith(role) and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def log(self):
        return (self.folder / "log").read_text()

    def ask(self, *words, payload=None, **options):
        """The reply, whether it is a refusal or not."""
        length = () if payload is None else (len(payload),)
        with Control(self.control) as control:
            control.send(request_line(*words, *length, **options), payload or b"")
            return control.receive()

    def must(self, *words, **options):
        reply = self.ask(*words, **options)
        assert reply["ok"], reply
        return reply

    def learn(self, label, raw, **options):
        return self.must("LEARN", label, payload=raw, **options)

    def learn_all(self, lessons, **options):
        """Teaches (label, raw) pairs in bulk."""
        return self._all(
            (request_line("LEARN", label, len(raw), **options), raw) for label, raw in lessons
        )

    def score(self, raw):
        return self.must("SCORE", payload=raw)["score_db"]

    def scores(self, messages):
        replies = self._all((request_line("SCORE", len(raw)), raw) for raw in messages)
        return [reply["score_db"] for reply in replies]

    def _all(self, requests):
        with Control(self.control) as control:
            replies = [reply for _, reply in control.ask_all((None, *r) for r in requests)]
        assert [reply for reply in replies if not reply["ok"]] == []
        return replies

    def status(self):
        return self.must("STATUS")

    def probe(self, raw, queue_id="PROBE"):
        """The headers that the milter adds, by name."""
        return dict(present_message(self.address, raw, queue_id).added)

    def workers_agree(self, raw):
        """Whether the milter gives the content term of SCORE. The sender term sees the probe."""
        content_db = self.must("SCORE", payload=raw)["terms"]["content"]
        return f" content={content_db:z.1f} " in self.probe(raw)["X-Spam-Status"]

    def headers_for(self, raw, **options):
        """The header lines that go with SCORE's judgement, which has no made-up envelope."""
        reply = self.must("SCORE", payload=raw, **options)
        verdict = (reply[name] for name in ("verdict", "action", "required_db"))
        headers = Judgement(Terms(**reply["terms"]), *verdict).headers("X-Spam-")
        return "".join(f"{name}: {value}\n" for name, value in headers).encode()

    def run(self, *words, input=b"", check=True):
        """Runs a client command."""
        result = subprocess.run(
            [DECIBAN, *map(str, words)],
            input=input,
            capture_output=True,
            env=os.environ | {"DECIBAN_CONTROL": self.control},
            timeout=600,
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert not check or result.returncode == 0, result.stderr
        return result

    def scrape(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.settings['metrics']}/metrics", timeout=30) as response:
            return response.read().decode()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.scrape())
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        assert values, f"there is no metric {name} with {labels}"
        return sum(values)
