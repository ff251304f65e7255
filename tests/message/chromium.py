"""Records in chromium.json whether headless Chromium shows the word of each generated page.

    PYTHONPATH=tests python tests/message/chromium.py [PAGES]

A page is drawn twice, with two different words. The word is visible if the pictures differ
clearly, on any of the devices. No page refers to the network, and Chromium can resolve no name.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from support.pages import PROBE, page

RESULTS = Path(__file__).with_name("chromium.json")
DEVICES = [(375, "light"), (375, "dark"), (700, "light"), (1280, "light")]
FRAME_HEIGHT, ROWS, WINDOW_WIDTH = 200, 30, 3840
LEAST_CONTRAST, LEAST_PIXEL_ROWS = 24, 4
CHROMIUM = [
    shutil.which("chromium") or "chromium",
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--hide-scrollbars"),
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--disable-lcd-text"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


def screenshot(pages, width, scheme):
    """The pages side by side, each in a frame of its own."""
    columns = WINDOW_WIDTH // width
    with tempfile.TemporaryDirectory() as scratch:
        folder, frames = Path(scratch), []
        for number, source in enumerate(pages):
            (folder / f"{number}.html").write_text(source)
            row, column = divmod(number, columns)
            frames.append(
                f'<iframe src="{number}.html" sandbox="allow-same-origin" style="position:absolute;'
                f"border:0;left:{column * width}px;top:{row * FRAME_HEIGHT}px;width:{width}px;"
                f'height:{FRAME_HEIGHT}px;background:white;color-scheme:{scheme}"></iframe>'
            )
        (folder / "all.html").write_text("<!doctype html>" + "".join(frames))
        options = [
            f"--user-data-dir={folder / 'profile'}",
            f"--screenshot={folder / 'all.png'}",
            f"--window-size={WINDOW_WIDTH},{(len(pages) // columns + 2) * FRAME_HEIGHT}",
        ]
        command = [*CHROMIUM, *options, (folder / "all.html").as_uri()]
        subprocess.run(command, check=True, capture_output=True, timeout=300)
        return np.asarray(Image.open(folder / "all.png").convert("RGB"))


def visible(pages, width, scheme):
    columns = WINDOW_WIDTH // width
    for start in range(0, len(pages), columns * ROWS):
        batch = pages[start : start + columns * ROWS]
        one, other = (
            screenshot([source.replace(PROBE, word) for source in batch], width, scheme)
            for word in ("180818", "818081")
        )
        for number in range(len(batch)):
            row, column = divmod(number, columns)
            frame = np.s_[
                row * FRAME_HEIGHT : (row + 1) * FRAME_HEIGHT, column * width : (column + 1) * width
            ]
            squares = (one[frame].astype(np.float32) - other[frame]) ** 2
            differs = squares @ np.float32([0.3, 0.59, 0.11]) >= LEAST_CONTRAST**2
            yield min(differs.any(axis=1).sum(), differs.any(axis=0).sum()) >= LEAST_PIXEL_ROWS


def main():
    pages = [page(number) for number in range(int(sys.argv[1]) if sys.argv[1:] else 3000)]
    shown = list(visible(pages, *DEVICES[0]))
    for device in DEVICES[1:]:
        again = [n for n, source in enumerate(pages) if not shown[n] and "@media" in source]
        for number, found in zip(again, visible([pages[n] for n in again], *device), strict=True):
            shown[number] = found
    version = subprocess.run([CHROMIUM[0], "--version"], capture_output=True, text=True).stdout
    record = {
        "browser": " ".join(version.split()[:2]),
        "pages": hashlib.sha256("".join(pages).encode()).hexdigest(),
        "visible": "".join("1" if each else "0" for each in shown),
    }
    RESULTS.write_text(json.dumps(record, indent=2) + "\n")


if __name__ == "__main__":
    main()
