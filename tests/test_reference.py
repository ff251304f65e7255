"""The docs name all that the program has, and their links lead somewhere."""

import re
import subprocess
import tomllib
from itertools import chain

import pytest
from prometheus_client.parser import text_string_to_metric_families

from deciban.cli.main import COMMANDS
from deciban.control.syntax import SYNTAX
from deciban.settings import Settings
from support import manual
from support.corpora import ROOT
from support.daemon import DECIBAN, free_port

REFERENCE = (ROOT / "docs" / "reference.md").read_text()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("C*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def test_every_setting():
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in REFERENCE] == []


def test_every_command():
    assert set(re.findall(r"(?m)^\| `deciban (\w+)", REFERENCE)) == set(COMMANDS)


def test_every_request():
    assert set(re.findall(r"(?m)^\| `([A-Z]+)\b", REFERENCE)) == set(SYNTAX)


def test_every_metric(start):
    daemon = start(redis=f"redis://127.0.0.1:{free_port()}")
    served = {
        family.name + "_total" * (family.type == "counter")
        for family in text_string_to_metric_families(daemon.scrape())
    }
    assert set(re.findall(r"(?m)^\| `(deciban_\w+)`", REFERENCE)) == served


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example(command):
    text = subprocess.check_output([DECIBAN, command, "--help"], text=True)
    assert re.search(rf"examples?:\n(.*\n)*? +.*deciban {command}", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_readmes_example_gives_what_it_shows(start):
    daemon, examples = start(prior="traffic"), ROOT / "docs" / "examples"
    for label in ("ham", "spam"):
        daemon.run("learn", label, examples / label)
    shown = re.search(r"(?m)(^X-Spam-.*\n)+", PAGES[0].read_text())[0]
    assert daemon.run("probe", examples / "new.eml").stdout == shown


@pytest.mark.parametrize("page", ["README.md", "docs/limits.md"])
def test_the_postfix_lines_are_those_of_the_install_page(page):
    assert manual.blocks("install.md", "Connect Postfix")[0] in (ROOT / page).read_text()


def test_the_readme_names_the_licence_of_every_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = chain(project["dependencies"], *project["optional-dependencies"].values())
    section = PAGES[0].read_text().partition("## Licences")[2]
    assert {re.match(r"[\w-]+", each)[0] for each in wanted} <= set(re.findall(r"[\w-]+", section))


def test_the_readmes_accuracy_figures_are_those_of_the_model_page():
    def rows(text):
        cells = (re.findall(r"\| (\d+\.\d+)%? (?=\|)", line) for line in text.splitlines())
        return {tuple(row) for row in cells if row}

    shown = rows(PAGES[0].read_text().partition("## How well it works")[2].partition("\n## ")[0])
    assert shown and shown <= rows((ROOT / "docs" / "model.md").read_text())
