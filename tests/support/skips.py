"""A pytest plugin: no test is skipped in silence, and in CI none is skipped at all."""

import os
from collections import Counter

import pytest


def _in_ci():
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def _skipped(config):
    """How many tests were skipped for each reason. Each reason says how to get the test to run."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    reports = reporter.stats.get("skipped", []) if reporter else []
    return Counter(report.longrepr[2].removeprefix("Skipped: ") for report in reports)


def pytest_sessionfinish(session):
    if _in_ci() and _skipped(session.config) and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    if skipped := _skipped(config):
        title = "skipped tests fail the run in CI" if _in_ci() else "not tested, and how to test it"
        terminalreporter.section(title, red=_in_ci(), yellow=not _in_ci())
        for reason, count in skipped.most_common():
            terminalreporter.line(f"{count} skipped: {reason}")
