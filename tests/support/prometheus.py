"""A private Prometheus, in a sandbox that has a private network."""

import json
import urllib.parse
import urllib.request

from support.sandbox import wait_for

PACKAGES = ("prometheus",)
SETTINGS = "/etc/prometheus/prometheus.yml"
_LOG = "/var/log/prometheus.log"


class Prometheus:
    def __init__(self, sandbox):
        """Runs with the sandbox's own prometheus.yml, but scrapes five times a second."""
        self.sandbox = sandbox
        sandbox.run("sed", "-i", "s/_interval: .*/_interval: 200ms/", SETTINGS)
        sandbox.start(
            "prometheus",
            f"--config.file={SETTINGS}",
            "--storage.tsdb.path=/run/prometheus",
            "--web.listen-address=127.0.0.1:9090",
            log=_LOG,
        )
        wait_for(lambda: "ready to receive" in sandbox.read(_LOG), lambda: sandbox.read(_LOG))

    def get(self, endpoint, **parameters):
        url = f"http://127.0.0.1:9090/api/v1/{endpoint}?{urllib.parse.urlencode(parameters)}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with self.sandbox.network(), direct.open(url, timeout=60) as reply:
            return json.load(reply)["data"]

    def values(self, query):
        return [float(series["value"][1]) for series in self.get("query", query=query)["result"]]
