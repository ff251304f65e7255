"""Public mail corpora, which are not part of the repository."""

import os
import shutil
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ARCHIVES = Path(os.environ.get("DECIBAN_CORPORA", ROOT.parent / "shared" / "mail"))
UNPACKED = Path(tempfile.gettempdir()) / f"deciban-corpora-{os.getuid()}"
STREAMS = ("spamassassin", "enron-mostly-ham", "enron-mostly-spam", "modern")


def corpus(name):
    """The folder of an unpacked corpus. Skips the test where the archive is absent."""
    archive = ARCHIVES / f"{name}.tar.xz"
    if not archive.exists():
        pytest.skip(f"no {archive.name}: set DECIBAN_CORPORA to the folder that holds it")
    if not (UNPACKED / name).exists():
        UNPACKED.mkdir(exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=UNPACKED))
        with tarfile.open(archive) as tar:
            tar.extractall(scratch)
        # Another process of a parallel run may have been quicker.
        with suppress(OSError):
            (scratch / name).rename(UNPACKED / name)
        shutil.rmtree(scratch)
    return UNPACKED / name


def stream(name):
    """The (is spam, path) pairs of a stream, in order of arrival."""
    folder = corpus(name)
    lines = (line.split() for line in (folder / "index").read_text().splitlines())
    return [(label == "spam", folder / path) for label, path in lines]
