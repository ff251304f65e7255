"""Measures accuracy on labelled mail: starts empty, scores each message, then teaches it. Needs
no daemon, and leaves no state. INDEX has `spam PATH` or `ham PATH` a line, in order of arrival.

examples:
  deciban evaluate --ham ~/Maildir --spam ~/Maildir/.Junk --report report.html
  deciban evaluate corpus/index --feedback users --seed 1 --flagged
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

from deciban.cli.common import lesson_counts, plain
from deciban.cli.skips import Skips
from deciban.client.mailboxes import mail_files, messages_in
from deciban.config_file import load_settings, settings_from
from deciban.core.events import label_of
from deciban.errors import DecibanError, UsageError
from deciban.evaluation import sources
from deciban.evaluation.feedback import Habits, teach_as_users_do, teach_at_once
from deciban.evaluation.results import as_text, results_of
from deciban.evaluation.sources import LetterReader
from deciban.evaluation.trial import Letter, Trial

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
        choices=("all", "errors", "users"),
        default="all",
        help="teach every message, those that were wrong or unsure, or as little as users do",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="of the users' luck (default: 0)")
    parser.add_argument("--flagged", action="store_true", help="name the ham that was flagged")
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
    letters = _letters(arguments, LetterReader(settings))
    if arguments.feedback == "users":
        scored = list(teach_as_users_do(trial, letters, arguments.seed or 0, Habits()))
    else:
        scored = list(teach_at_once(trial, letters, arguments.feedback == "errors"))
    if arguments.scores:
        lines = "".join(f"{label_of(each.spam)} {each.score_db!r}\n" for each in scored)
        _write(arguments.scores, lines.encode())
    # So sparse a feedback takes long to get going, and the figures are for a site that has.
    counted = scored[len(scored) // 2 :] if arguments.feedback == "users" else scored
    spam = np.array([each.spam for each in counted], bool)
    scores = np.array([each.score_db for each in counted])
    counts = {"spam": int(spam.sum()), "ham": int((~spam).sum())}
    found = lesson_counts(counts) + (" in the second half" if counted is not scored else "")
    if not all(counts.values()):
        raise DecibanError(f"it takes both spam and ham to measure; found {found}")
    results = results_of(spam, scores, policy)
    taught = {"spam": trial.taught[True], "ham": trial.taught[False]}
    flagged = [
        {"name": name, "score_db": score_db}
        for name, is_spam, score_db in counted
        if not is_spam and policy.verdict(score_db) == "spam"
    ]
    if arguments.json:
        figures = msgspec.to_builtins(results) | {"flagged_ham": flagged}
        figures["calibration"] = [band._asdict() for band in results.calibration]
        print(json.dumps({"ok": True, "lessons": taught, "prior_db": trial.prior_db} | figures))
    else:
        print(f"Scored {found}; taught {lesson_counts(taught)}.")
        print(as_text(results, policy))
        if arguments.flagged:
            print("\nFlagged ham:" if flagged else "\nNo ham was flagged.")
            for each in flagged:
                print(f"{each['score_db']:8.1f} dB  {plain(str(each['name']))}")
    if arguments.report:
        from deciban.evaluation.report import draw

        _write(arguments.report, draw(spam, scores, results, policy, _kind(arguments.report)))
    return 0


def _check(arguments: Namespace) -> None:
    """Before the run, which may be long."""
    folders = (arguments.ham, arguments.spam)
    if any(folders) if arguments.index else not all(folders):
        raise UsageError("name an index, or both --ham and --spam")
    if arguments.seed is not None and arguments.feedback != "users":
        raise UsageError("--seed goes with --feedback users; nothing else is left to chance")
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


def _letters(arguments: Namespace, reader: LetterReader) -> Iterable[Letter]:
    if arguments.index:
        entries = sources.read_index(arguments.index)
        return sources.indexed(tqdm(entries, "scoring", **_PROGRESS), reader)
    skips = Skips()
    ham = mail_files(arguments.ham, skips.report, "ham")
    spam = mail_files(arguments.spam, skips.report, "spam")
    # A folder of spam inside the folder of ham is not ham too.
    inner, outer = sorted((ham, spam), key=len)
    taken = set(map(os.path.abspath, inner))
    outer[:] = [file for file in outer if os.path.abspath(file) not in taken]
    letters = sources.merged_by_date(
        _read(ham, False, reader, skips), _read(spam, True, reader, skips)
    )
    skips.summarise()
    return tqdm(letters, "scoring", **_PROGRESS)


def _read(files: list[str], spam: bool, reader: LetterReader, skips: Skips) -> Iterator[Letter]:
    label = label_of(spam)
    messages = tqdm(messages_in(files, skips.report, label), f"reading {label}", **_PROGRESS)
    return (reader.letter(name, raw, spam) for name, raw in messages)


def _kind(report: Path) -> str:
    return report.suffix[1:].lower()


def _write(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError as error:
        raise DecibanError(f"cannot write {path}: {error.strerror}") from None
