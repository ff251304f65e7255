"""What a run says and returns when it had to skip a test."""

import os
import subprocess
import sys

import pytest

from support.sandbox import ROOT

TESTS = """
import pytest
def test_that_passes(): pass
def test_that_cannot_run(): pytest.skip("needs a tool: install it")
"""


@pytest.mark.parametrize(("ci", "workers", "status"), [("", 0, 0), ("true", 0, 1), ("true", 1, 1)])
def test_a_skip_is_explained_and_fails_only_in_ci(tmp_path, ci, workers, status):
    (tmp_path / "test_some.py").write_text(TESTS)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "support.skips", f"-n{workers}"],
        cwd=tmp_path,
        env=os.environ | {"CI": ci, "PYTHONPATH": str(ROOT / "tests")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout
    assert "1 skipped: needs a tool: install it" in done.stdout
