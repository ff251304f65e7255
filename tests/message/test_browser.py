"""The reader agrees with Chromium on what is visible. chromium.py records the answers."""

import hashlib
import json
from pathlib import Path

from support.mail import html, read
from support.pages import PROBE, page

RECORD = json.loads(Path(__file__).with_name("chromium.json").read_text())


def test_generated_pages():
    pages = [page(number) for number in range(len(RECORD["visible"]))]
    digest = hashlib.sha256("".join(pages).encode()).hexdigest()
    assert digest == RECORD["pages"], "the pages have changed: run tests/message/chromium.py"
    wrong = {"0": [], "1": []}
    for source, visible in zip(pages, RECORD["visible"], strict=True):
        if (PROBE in read(html(source)).text) != (visible == "1"):
            wrong[visible].append(source)
    assert wrong["1"] == [], "shown text was dropped"
    # Where only layout could tell, the text is read.
    assert len(wrong["0"]) <= 0.012 * RECORD["visible"].count("0"), wrong["0"]
