"""The filters that deciban is measured against, from Debian's packages.

with Rspamd() as rspamd:
    rspamd.learn("spam", raw), rspamd.score(raw)
"""

import http.client
import json
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from support.daemon import free_port
from support.debian import Debian
from support.packages import CACHE, unpack
from support.sandbox import wait_for

_HOME = "/run/rspamd"
# Bayes alone, with no rules, maps or DNS look-ups: rspamd at its fastest for this job.
_RSPAMD_CONFIG = """
options {{
    pidfile = "{home}/pid"; tempdir = "{home}"; hs_cache_dir = "{home}/compiled/";
    url_tld = "/usr/share/publicsuffix/effective_tld_names.dat";
    filters = ""; allow_raw_input = true; words_decay = 600; task_timeout = 8s;
    classify_headers = ["User-Agent", "X-Mailer", "Content-Type", "X-MimeOLE"];
    dns {{ nameserver = ["127.0.0.1:{unused_port}"]; timeout = 0.01s; retransmits = 0; }}
}}
logging {{ type = "file"; filename = "{home}/log"; level = "error"; }}
actions {{ add_header = 4; reject = 1000; }}
group "statistics" {{ symbols {{ BAYES_SPAM {{ weight = 5.1; }} BAYES_HAM {{ weight = -3; }} }} }}
classifier "bayes" {{
    backend = "redis"; servers = "127.0.0.1:{redis_port}"; new_schema = true;
    tokenizer {{ name = "osb"; }}
    cache {{ }}
    min_tokens = 11; min_learns = 1;
    statfile {{ symbol = "BAYES_HAM"; spam = false; }}
    statfile {{ symbol = "BAYES_SPAM"; spam = true; }}
}}
worker "controller" {{ bind_socket = "{home}/control"; count = 1; }}
worker "rspamd_proxy" {{
    bind_socket = "{milter}"; milter = yes; count = 2; timeout = 120s;
    upstream "local" {{ default = yes; self_scan = yes; }}
}}
"""
# Kept between runs: compiling its list of domains takes rspamd a quarter of a minute.
_COMPILED = CACHE / "rspamd-trixie-compiled"


class Rspamd:
    """Debian 13's rspamd as a Bayes-only milter, and its Redis, in a sandbox.

    With `tcp` they share the caller's network, and the milter is on its loopback device.
    """

    def __init__(self, tcp=False):
        self._port = free_port() if tcp else None

    def __enter__(self):
        self._host = Debian("trixie", "rspamd", "redis-server")
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._host.__exit__()

    @staticmethod
    def fetch():
        """For a caller that is about to enter a network which does not reach the mirror."""
        with Debian("trixie", "rspamd", "redis-server"):
            pass

    def processes(self):
        return [each for root in self._roots for each in root.children(recursive=True)]

    def learn(self, label, raw):
        """False if rspamd declined the message, as it does a short or a repeated one."""
        return self._request("POST", f"/learn{label}", raw).get("success", False)

    def learn_folder(self, label, folder):
        """The seconds that rspamd's own client takes. It keeps several requests in flight."""
        shutil.copytree(folder, self._host.path(f"{_HOME}/{label}"))
        command = ["rspamc", "-h", f"{_HOME}/control", f"learn_{label}", f"{_HOME}/{label}"]
        began = time.perf_counter()
        # It exits with 1 if a single message is declined.
        self._host.run(*command, check=False, timeout=600)
        return time.perf_counter() - began

    def score(self, raw):
        """The weight of the Bayes symbol: from -3 for ham to 5.1 for spam, 0 with no symbol."""
        symbols = self._request("POST", "/checkv2", raw).get("symbols", {})
        return sum(symbol["score"] for name, symbol in symbols.items() if name.startswith("BAYES"))

    def statistics(self):
        return self._request("GET", "/stat")

    def _request(self, method, path, body=None):
        connection = http.client.HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(str(self._host.path(f"{_HOME}/control")))
            connection.request(method, path, body)
            return json.loads(connection.getresponse().read() or "{}")

    def _start(self):
        host, redis_port, milter = self._host, free_port(), f"{_HOME}/milter"
        self.address = ("127.0.0.1", self._port) if self._port else str(host.path(milter))
        config = _RSPAMD_CONFIG.format(
            home=_HOME,
            redis_port=redis_port,
            unused_port=free_port(),
            milter=f"127.0.0.1:{self._port}" if self._port else milter,
        )
        host.write(f"{_HOME}/rspamd.conf", config)
        _COMPILED.mkdir(exist_ok=True)
        shutil.copytree(_COMPILED, host.path(f"{_HOME}/compiled"))
        commands = (
            ["redis-server", "--bind", "127.0.0.1", "--port", str(redis_port), "--save", ""],
            ["rspamd", "-f", "--insecure", "-c", f"{_HOME}/rspamd.conf", f"--var=DBDIR={_HOME}"],
        )
        self._roots = [
            psutil.Process(host.start(*each, log=f"{_HOME}/output", online=bool(self._port)).pid)
            for each in commands
        ]
        wait_for(self._answers, lambda: f"rspamd:\n{host.read(f'{_HOME}/output')}", seconds=300)
        shutil.copytree(host.path(f"{_HOME}/compiled"), _COMPILED, dirs_exist_ok=True)

    def _answers(self):
        with suppress(ConnectionError, FileNotFoundError):
            return self.statistics()


class Bogofilter:
    """bogofilter with its default settings. It takes files, which it reads in bulk mode."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        package = unpack("bogofilter-bdb")
        self._command = [package.program("bogofilter-bdb"), "-C", "-d", self.folder, "-e", "-b"]
        self._environment = package.environment()

    def learn(self, label, paths):
        self._run("-s" if label == "spam" else "-n", paths)

    def scores(self, paths):
        """From 0 for ham to 1 for spam; its default cut-off is 0.99. Needs a lesson first."""
        return [float(line.split()[-1]) for line in self._run("-TT", paths).splitlines()]

    def _run(self, option, paths):
        return subprocess.run(
            [*self._command, option],
            input="".join(f"{path}\n" for path in paths),
            env=self._environment,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout
