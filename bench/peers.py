"""The filters that deciban is measured against, from Debian's packages, each in a scratch folder.

with Rspamd(folder) as rspamd:
    rspamd.learn("spam", raw), rspamd.score(raw)
"""

import http.client
import json
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from support.daemon import free_port, wait_for
from support.packages import CACHE, unpack

# Bayes alone, with no rules, maps or DNS look-ups: rspamd at its fastest for this job.
_RSPAMD_CONFIG = """
options {{
    pidfile = "{folder}/pid"; tempdir = "{folder}"; hs_cache_dir = "{compiled}/";
    url_tld = "{share}/effective_tld_names.dat";
    filters = ""; allow_raw_input = true; words_decay = 600; task_timeout = 8s;
    classify_headers = ["User-Agent", "X-Mailer", "Content-Type", "X-MimeOLE"];
    dns {{ nameserver = ["127.0.0.1:{unused_port}"]; timeout = 0.01s; retransmits = 0; }}
}}
lang_detection {{ languages = "{share}/languages"; }}
logging {{ type = "file"; filename = "{folder}/log"; level = "error"; }}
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
worker "controller" {{ bind_socket = "127.0.0.1:{port}"; secure_ip = "127.0.0.1"; count = 1; }}
worker "rspamd_proxy" {{
    bind_socket = "{milter}"; milter = yes; count = 2; timeout = 120s;
    upstream "local" {{ default = yes; self_scan = yes; }}
}}
"""


class Rspamd:
    """rspamd as a Bayes-only milter, and its Redis. With `tcp` the milter is on loopback."""

    def __init__(self, folder, tcp=False):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        self.port = free_port()
        self.address = ("127.0.0.1", free_port()) if tcp else f"{self.folder}/milter.sock"
        self._package = unpack("rspamd")
        self._started = []

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._started:
            process.wait()

    def processes(self):
        roots = [psutil.Process(each.pid) for each in self._started if each.poll() is None]
        return [each for root in roots for each in (root, *root.children(recursive=True))]

    def learn(self, label, raw):
        """False if rspamd declined the message, as it does a short or a repeated one."""
        return self._request("POST", f"/learn{label}", raw).get("success", False)

    def learn_folder(self, label, folder):
        """With rspamd's own client, which keeps several requests in flight."""
        client = [self._package.program("rspamc"), "-h", f"127.0.0.1:{self.port}"]
        # It exits with 1 if a single message is declined.
        subprocess.run(
            [*client, f"learn_{label}", folder],
            env=self._package.environment(),
            capture_output=True,
        )

    def score(self, raw):
        """The weight of the Bayes symbol: from -3 for ham to 5.1 for spam, 0 with no symbol."""
        symbols = self._request("POST", "/checkv2", raw).get("symbols", {})
        return sum(symbol["score"] for name, symbol in symbols.items() if name.startswith("BAYES"))

    def statistics(self):
        return self._request("GET", "/stat")

    def _request(self, method, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body)
            return json.loads(connection.getresponse().read() or "{}")
        finally:
            connection.close()

    def _start(self):
        redis, redis_port = unpack("redis-server", "redis-sentinel"), free_port()
        options = ["--bind", "127.0.0.1", "--port", str(redis_port), "--save", ""]
        self._spawn(redis, "redis-server", *options)
        share = self._package.root / "usr/share/rspamd"
        # Kept between runs: compiling its list of domains takes rspamd a quarter of a minute.
        compiled = CACHE / "rspamd-compiled"
        compiled.mkdir(exist_ok=True)
        tcp = not isinstance(self.address, str)
        config = _RSPAMD_CONFIG.format(
            folder=self.folder,
            share=share,
            compiled=compiled,
            port=self.port,
            redis_port=redis_port,
            unused_port=free_port(),
            milter="{}:{}".format(*self.address) if tcp else f"{self.address} mode=0666",
        )
        (self.folder / "rspamd.conf").write_text(config)
        places = dict.fromkeys(
            ["DBDIR", "RUNDIR", "LOGDIR", "CONFDIR", "LOCAL_CONFDIR"], self.folder
        )
        places |= {"SHAREDIR": share, "LUALIBDIR": share / "lualib", "RULESDIR": share / "rules"}
        places |= {"PLUGINSDIR": share / "plugins", "WWWDIR": self.folder}
        variables = [f"--var={name}={place}" for name, place in places.items()]
        self._spawn(self._package, "rspamd", "-f", "--insecure", "-c", "rspamd.conf", *variables)
        wait_for(self._answers)

    def _spawn(self, package, program, *arguments):
        with (self.folder / "output").open("ab") as output:
            command = [package.program(program), *arguments]
            self._started.append(
                subprocess.Popen(
                    command,
                    cwd=self.folder,
                    env=package.environment(),
                    stdout=output,
                    stderr=output,
                )
            )

    def _answers(self):
        if any(process.poll() is not None for process in self._started):
            raise RuntimeError(f"rspamd stopped:\n{(self.folder / 'output').read_text()}")
        with suppress(ConnectionError):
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
