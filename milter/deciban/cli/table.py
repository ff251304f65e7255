"""Rows of text in columns, under their heads."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from deciban.cli.common import plain


def table(
    heads: Sequence[str], rows: Iterable[Sequence[str]], numbers: Collection[str] = ()
) -> str:
    """The columns whose heads are among `numbers` are set flush right."""
    lines = [list(heads), *([plain(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if head in numbers else cell.ljust(width)
            for cell, head, width in zip(line, heads, widths, strict=True)
        ).rstrip()
        for line in lines
    )


def local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}"


def beginning(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def ending(text: str, width: int) -> str:
    """For an address, whose domain says most."""
    return text if len(text) <= width else "..." + text[3 - width :]
