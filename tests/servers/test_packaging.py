"""What pip installs on Python 3.13 runs on its own, with nothing from the checkout."""

import os
import subprocess
import sys

import pytest

from support.pythons import python
from support.sandbox import ROOT, wait_for
from support.traffic import letter

pytestmark = pytest.mark.xdist_group("pip")

QUICK = os.environ | {"CC": str(ROOT / "tests/support/quick-cc"), "CPPFLAGS": "-std=gnu17"}
SOURCE = ("pyproject.toml", "setup.py", "README.md", "milter", "config")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def install(folder, source):
    run(python("3.13"), "-m", "venv", folder / "venv")
    # Only the dependencies' locked versions, so that a new release elsewhere cannot fail this.
    locked = (ROOT / "scripts/requirements.txt").read_text().splitlines()
    (folder / "pins").write_text("\n".join(line.rstrip(" \\") for line in locked if "==" in line))
    pip = [folder / "venv/bin/pip", "install", "--no-compile", "--constraint", folder / "pins"]
    run(*pip, source, env=QUICK)
    return folder / "venv"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """By way of a source distribution, which must therefore be whole too."""
    folder = tmp_path_factory.mktemp("wheel")
    run("cp", "-r", *(ROOT / name for name in SOURCE), folder)
    uv = os.path.join(os.path.dirname(sys.executable), "uv")
    run(uv, "build", "--system-certs", "--python", python("3.13"), folder, env=QUICK)
    return install(folder, *folder.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    if not (ROOT / ".git").exists():
        pytest.skip("needs the history: run the tests in a git clone")
    return install(tmp_path_factory.mktemp("git"), f"git+file://{ROOT}")


@pytest.mark.installs
@pytest.mark.parametrize("way", ["wheel", "git_url"])
def test_it_runs_from_outside_the_checkout(request, way):
    venv = request.getfixturevalue(way)
    home = venv.parent / "elsewhere"
    home.mkdir()
    (home / "empty.toml").touch()
    options = {"cwd": home, "env": {"PATH": os.defpath, "DECIBAN_CONTROL": "state/control.sock"}}
    deciban = venv / "bin/deciban"

    where = "import deciban.filtering.callbacks as module; print(module.__file__)"
    compiled = run(venv / "bin/python", "-c", where, **options).strip()
    assert compiled.startswith(str(venv)) and ".cpython-313-" in compiled

    flags = "--config empty.toml --state-dir state --milter unix:milter.sock --metrics off"
    log = home / "log"
    with (
        log.open("w") as output,
        subprocess.Popen([deciban, "serve", *flags.split()], stderr=output, **options) as daemon,
    ):
        try:
            wait_for(lambda: "ready" in log.read_text(), log.read_text)
            for label in ("spam", "ham"):
                run(deciban, "learn", label, input=letter(label), **options)
            headers = run(deciban, "probe", input=letter("spam"), **options)
        finally:
            daemon.terminate()
    assert float(headers.splitlines()[0].removeprefix("X-Spam-Score:")) > 0
    assert daemon.returncode == 0


def test_hosts_on_different_pythons_agree_on_their_tokens(request):
    """Beside the system's Python, a run on that one itself has the wheel's to compare with."""
    system = ROOT / ".venv"
    other = request.getfixturevalue("wheel") if system.samefile(sys.prefix) else system
    script = ROOT / "tests/support/token_digests.py"
    ours = run(sys.executable, "-I", script).splitlines()
    theirs = run(other / "bin/python", "-I", script).splitlines()
    assert len(set(ours)) == len(ours) == len(theirs) > 800
    assert [line.split()[0] for line in sorted(set(ours) - set(theirs))] == []
