"""Measures accuracy on labelled mail: starts empty, scores each message, then teaches it. Needs
no daemon, and leaves no state. INDEX has `spam PATH` or `ham PATH` a line, in order of arrival.

examples:
  deciban evaluate --ham ~/Maildir --spam ~/Maildir/.Junk --report report.html
  deciban evaluate corpus/index --feedback errors --scores scores.txt
"""

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from tqdm import tqdm

from deciban.cli.common import lesson_counts, warn
from deciban.client.mailboxes import mail_files, messages_in
from deciban.config_file import load_settings, settings_from
from deciban.core.events import label_of
from deciban.core.model.interface import Model
from deciban.core.model.registry import MODELS
from deciban.errors import DecibanError, UsageError
from deciban.evaluation import sources
from deciban.evaluation.protocol import Letter, Trial
from deciban.evaluation.results import as_text, results_of

_REPORT_KINDS = ("html", "png", "svg", "pdf")
_PROGRESS: dict[str, Any] = {"unit": " messages", "delay": 1, "leave": False, "disable": None}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("index", nargs="?", metavar="INDEX", type=Path)
    for label in ("ham", "spam"):
        parser.add_argument(
            f"--{label}",
            action="append",
            metavar="PATH",
            help=f"a Maildir, mbox or folder of {label}, in place of INDEX; may be repeated",
        )
    parser.add_argument("--config", metavar="FILE", type=Path, help="default: the default settings")
    parser.add_argument("--model", help="corrected or bayes")
    parser.add_argument("--prior", metavar="P", help="a share of spam, training or traffic")
    parser.add_argument(
        "--feedback",
        type=str.lower,
        choices=("all", "errors"),
        default="all",
        help="teach every message, or only those that were wrong or unsure",
    )
    parser.add_argument("--scores", metavar="FILE", type=Path, help="write `spam|ham SCORE` lines")
    parser.add_argument(
        "--report", metavar="FILE", type=Path, help="draw the curves: .html, .png, .svg or .pdf"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    _check(arguments)
    flags = {"model": arguments.model, "prior": arguments.prior}
    settings = load_settings(arguments.config, flags) if arguments.config else settings_from(flags)
    trial, policy = Trial(settings), settings.policy()
    scored = list(trial.run(_letters(arguments, MODELS[settings.model]), arguments.feedback))
    if arguments.scores:
        lines = "".join(f"{label_of(spam)} {score!r}\n" for spam, score in scored)
        _write(arguments.scores, lines.encode())
    spam, scores = np.array([s for s, _ in scored], bool), np.array([db for _, db in scored])
    counts = {"spam": int(spam.sum()), "ham": int((~spam).sum())}
    if not all(counts.values()):
        raise DecibanError(f"it takes both spam and ham to measure; found {lesson_counts(counts)}")
    results = results_of(spam, scores, policy)
    taught = {"spam": trial.taught[True], "ham": trial.taught[False]}
    if arguments.json:
        figures = msgspec.structs.asdict(results)
        figures["calibration"] = [band._asdict() for band in results.calibration]
        print(json.dumps({"ok": True, "lessons": taught, "prior_db": trial.prior_db} | figures))
    else:
        print(f"Scored {lesson_counts(counts)}; taught {lesson_counts(taught)}.")
        print(as_text(results, policy))
    if arguments.report:
        from deciban.evaluation.report import draw

        _write(arguments.report, draw(spam, scores, results, policy, _kind(arguments.report)))
    return 0


def _check(arguments: Namespace) -> None:
    """Before the run, which may be long."""
    folders = (arguments.ham, arguments.spam)
    if any(folders) if arguments.index else not all(folders):
        raise UsageError("name an index, or both --ham and --spam")
    for path in filter(None, (arguments.scores, arguments.report)):
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise DecibanError(f"cannot write {path}: no such folder, or no permission")
        if arguments.index and path.resolve() == arguments.index.resolve():
            raise UsageError(f"{path} is the index; name another file to write")
    if arguments.report and _kind(arguments.report) not in _REPORT_KINDS:
        raise UsageError(f"a report's name must end in .{', .'.join(_REPORT_KINDS)}")
    if arguments.report and not find_spec("matplotlib"):
        raise DecibanError(
            '--report needs Matplotlib; run scripts/setup --dev, or pip install ".[report]"'
        )


def _letters(arguments: Namespace, model: Model) -> Iterable[Letter]:
    if arguments.index:
        entries = sources.read_index(arguments.index)
        return sources.indexed(tqdm(entries, "scoring", **_PROGRESS), model)
    ham, spam = mail_files(arguments.ham), mail_files(arguments.spam)
    # A folder of spam inside the folder of ham is not ham too.
    inner, outer = sorted((ham, spam), key=len)
    taken = set(map(os.path.abspath, inner))
    outer[:] = [file for file in outer if os.path.abspath(file) not in taken]
    letters = sources.merged_by_date(_read(ham, "ham"), _read(spam, "spam"), model)
    return tqdm(letters, "scoring", **_PROGRESS)


def _read(files: list[str], label: str) -> Iterator[bytes]:
    messages = messages_in(files, lambda error: warn(f"left out: {error}"))
    return (raw for _, raw in tqdm(messages, f"reading {label}", **_PROGRESS))


def _kind(report: Path) -> str:
    return report.suffix[1:].lower()


def _write(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError as error:
        raise DecibanError(f"cannot write {path}: {error.strerror}") from None
