"""What pip installs runs on its own, with nothing from the checkout."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.sandbox import ROOT, wait_for
from support.traffic import letter

# Only the dependencies' locked versions, so that a new release elsewhere cannot fail this.
LOCKED = ROOT / "scripts/requirements.txt"
QUICK = os.environ | {"CC": str(ROOT / "tests/support/quick-cc")}
SOURCE = ("pyproject.toml", "setup.py", "README.md", "milter")
WAYS = ("wheel", "git") if (ROOT / ".git").exists() else ("wheel",)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def install(folder, way):
    run(sys.executable, "-m", "venv", folder / "venv")
    pip = folder / "venv/bin/pip"
    source = f"git+file://{ROOT}"
    if way == "wheel":
        # By way of a source distribution, which must therefore be whole too.
        run("cp", "-r", *(ROOT / name for name in SOURCE), folder)
        run(ROOT / ".cache/uv/bin/uv", "build", "--python", sys.executable, folder, env=QUICK)
        (source,) = folder.glob("dist/*.whl")
    pins = [line.rstrip(" \\") for line in LOCKED.read_text().splitlines() if "==" in line]
    (folder / "pins").write_text("\n".join(pins))
    run(pip, "install", "--no-compile", "--constraint", folder / "pins", source, env=QUICK)
    return folder / "venv"


@pytest.fixture(scope="module")
def installations(tmp_path_factory):
    """Both at once, as each compiles the package."""
    with ThreadPoolExecutor() as pool:
        yield {way: pool.submit(install, tmp_path_factory.mktemp(way), way) for way in WAYS}


@pytest.mark.parametrize("way", WAYS)
def test_it_runs_from_outside_the_checkout(installations, way):
    venv = installations[way].result()
    home = venv.parent / "elsewhere"
    home.mkdir()
    (home / "empty.toml").touch()
    options = {"cwd": home, "env": {"PATH": os.defpath, "DECIBAN_CONTROL": "state/control.sock"}}
    deciban = venv / "bin/deciban"

    where = "import deciban.core.message.intake as module; print(module.__file__)"
    compiled = run(venv / "bin/python", "-c", where, **options).strip()
    assert compiled.startswith(str(venv)) and compiled.endswith(".so")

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
