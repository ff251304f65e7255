"""The alert rules and the dashboard, against promtool and a real Prometheus."""

import json
import math
import re
import subprocess
from pathlib import Path

import pytest

from support import manual
from support.packages import unpack
from support.prometheus import PACKAGES, Prometheus
from support.sandbox import ROOT, Sandbox, wait_for
from support.traffic import letter, train

RULES = (ROOT / "config/prometheus/deciban.rules.yml").read_text()
RULE_TESTS = Path(__file__).with_name("alerts.test.yml")
DASHBOARD = json.loads((ROOT / "config/grafana/deciban.json").read_text())
GRAFANA_VARIABLES = {"$instance": ".*", "$__rate_interval": "1m", "$__range": "1h"}


@pytest.fixture
def sandbox():
    with Sandbox(*PACKAGES) as sandbox:
        sandbox.empty("/etc/prometheus")
        yield sandbox


@pytest.fixture
def service(service):
    """Names a Redis, which need not be up for its metrics to show."""
    service.configure(redis="redis://127.0.0.1:6379")
    return service.start()


def test_each_alert_fires_when_it_should_and_only_then():
    promtool = unpack(*PACKAGES).program("promtool")
    done = subprocess.run([promtool, "test", "rules", RULE_TESTS], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_is_tested_and_documented():
    alerts = set(re.findall(r"alert: (\w+)", RULES))
    for file in (RULE_TESTS, ROOT / "docs/monitoring.md"):
        assert set(re.findall(r"\bDeciban[A-Z]\w+", file.read_text())) == alerts


def test_promtool_finds_no_fault_in_the_metrics(sandbox, service):
    sandbox.run("deciban", "probe", input=letter("spam"))
    done = sandbox.run("promtool", "check", "metrics", input=service.metrics_page().encode())
    assert done.stdout + done.stderr == b""


def test_every_query_of_the_dashboard_and_the_rules_finds_data(sandbox, service):
    manual.follow(sandbox, "monitoring.md", "Prometheus")
    prometheus = Prometheus(sandbox)
    wait_for(lambda: prometheus.values("deciban_workers"), "the first scrape")
    untrained = wait_for(lambda: prometheus.values('ALERTS{label=~"spam|ham"}'), "the rules")
    assert untrained == [1, 1]

    train(service)
    for label in ("spam", "ham"):
        sandbox.run("deciban", "probe", input=letter(label))
    wait_for(lambda: prometheus.values("sum(deciban_messages_total)") == [2], "another scrape")

    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            query = re.sub(r"\$\w+", lambda name: GRAFANA_VARIABLES[name[0]], target["expr"])
            results = prometheus.values(query)
            assert results and all(map(math.isfinite, results)), query
    for selector in re.findall(r"deciban_\w+(?:\{.*?\})?", RULES):
        # This one has a sample only for a user whom the rest contradict.
        empty = selector == "deciban_contradicted_lessons" and selector in service.metrics_page()
        assert empty or prometheus.values(selector), selector
    (group,) = prometheus.get("rules")["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}
