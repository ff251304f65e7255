"""Runs the commands of the docs, so that the tests follow what the reader is told."""

import re

from support.sandbox import ROOT


def blocks(page, heading, language="sh"):
    """The code blocks between a heading and the next one."""
    text = (ROOT / "docs" / page).read_text()
    section = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^##+ |\Z)", text, re.M | re.S)[1]
    return re.findall(rf"^```{language}\n(.*?)^```", section, re.M | re.S)


def follow(sandbox, page, heading, block=0, **options):
    """Where the sandbox has no systemd, the test itself restarts what the commands ask it to."""
    stand_ins = 'sudo() { "$@"; }; [ -d /run/systemd/system ] || systemctl() { :; }\n'
    return sandbox.shell(stand_ins + blocks(page, heading)[block], **options)
