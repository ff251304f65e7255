"""Scores and learns mutated mail with every model, under caps on memory and time."""

import argparse
import faulthandler
import math
import random
import resource
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

from deciban.core.classifier import Classifier
from deciban.core.delivery import Delivery
from deciban.core.model.registry import MODELS
from support import fuzz
from support.corpora import corpus, stream
from support.learning import evidence_of, lesson

ADDRESS_SPACE_BYTES = 2 << 30
HANG_SECONDS = 20
CPU_SECONDS_A_MESSAGE = 1
SANITIZER_SLOWDOWN = 8


def originals():
    found = fuzz.seeds() * 10
    with suppress(pytest.skip.Exception):
        found += [path.read_bytes() for path in corpus("mime-samples").rglob("*") if path.is_file()]
        for name in ("spamassassin", "modern", "signup"):
            found += [path.read_bytes() for _, path in stream(name)[::10]]
    return found


def main():
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("--sanitize", action="store_true", help="under AddressSanitizer")
    parser.add_argument("seconds", nargs="?", type=float, default=600)
    parser.add_argument("seed", nargs="?", type=int, default=random.randrange(1 << 32))
    arguments = parser.parse_args()
    mutants = fuzz.mutants(originals(), arguments.seed)
    classifiers = [Classifier(model) for model in MODELS.values()]
    most_seconds = CPU_SECONDS_A_MESSAGE * (SANITIZER_SLOWDOWN if arguments.sanitize else 1)
    # The sanitizer reserves terabytes of address space, and has a limit of its own.
    if not arguments.sanitize:
        resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE_BYTES, ADDRESS_SPACE_BYTES))
    faulthandler.enable()
    # Written before each trial, so that it outlives a crash in compiled code.
    current = Path(tempfile.mkdtemp(prefix="deciban-fuzz-"), "current.eml")
    print(f"Seed {arguments.seed}. If this run fails, the message is in {current}.", flush=True)
    deadline, slowest = time.monotonic() + arguments.seconds, 0
    for count, raw in enumerate(mutants, 1):
        current.write_bytes(raw)
        faulthandler.dump_traceback_later(HANG_SECONDS * most_seconds, exit=True)
        began = time.thread_time()
        message = fuzz.check(raw)
        for classifier in classifiers:
            features = classifier.model.features(Delivery(message))
            assert math.isfinite(evidence_of(classifier, features))
            if count % 100 == 0:
                classifier.change(None, lesson(features, count % 200 == 0, count.to_bytes(16)))
        slowest = max(slowest, time.thread_time() - began)
        if slowest > most_seconds:
            sys.exit(f"A message took {slowest:.1f} s.")
        if time.monotonic() > deadline:
            break
    current.unlink()
    current.parent.rmdir()
    print(f"{count:,} messages scored. The slowest trial took {slowest * 1000:.0f} ms of CPU.")


if __name__ == "__main__":
    main()
