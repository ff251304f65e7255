"""Figures, their targets, and the table that shows them."""

import os
import platform
import re
from pathlib import Path
from typing import NamedTuple

import psutil


class Figure(NamedTuple):
    label: str
    column: str
    text: str
    target: str = ""
    met: bool | None = None


def figure(label, column, value, form="{:.2f}", least=None, most=None):
    """`least` or `most` makes it a target."""
    text = form.format(value)
    if least is not None:
        return Figure(label, column, text, f"≥ {form.format(least)}", value >= least)
    if most is not None:
        return Figure(label, column, text, f"≤ {form.format(most)}", value <= most)
    return Figure(label, column, text)


def ratio(label, column, value, **target):
    return figure(label, column, value, "{:.2f}×", **target)


def table(figures):
    columns = list(dict.fromkeys(each.column for each in figures))
    lines = [["", *columns, "target"], ["---", *["--:"] * len(columns), "---"]]
    for label in dict.fromkeys(each.label for each in figures):
        row = {each.column: each for each in figures if each.label == label}
        cells = [_cell(row[column]) if column in row else "" for column in columns]
        targets = dict.fromkeys(each.target for each in row.values() if each.target)
        lines.append([label, *cells, "; ".join(targets)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(each):
    return f"**{each.text} (missed)**" if each.met is False else each.text


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, "
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Python {platform.python_version()}."
    )
