"""Imports run one way, and the core does no I/O."""

import re

from support.corpora import ROOT

PACKAGE = ROOT / "milter" / "deciban"
LAYERS = [
    {"core", "errors"},
    {"addresses", "files"},
    {"settings"},
    {"config_file", "store", "monitoring", "client"},
    {"training", "filtering", "evaluation", "checkup"},
    {"control", "replication"},
    {"daemon"},
    {"cli"},
    {"__main__", "__init__"},
]


def imports(path):
    return re.findall(r"(?m)^\s*(?:from|import) ([\w.]+)", path.read_text())


def test_imports_run_one_way():
    depth = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        used = {name.split(".")[1] for name in imports(path) if name.startswith("deciban.")}
        assert [name for name in used - {own} if depth[name] >= depth[own]] == [], path


def test_the_core_does_no_io():
    for path in (PACKAGE / "core").rglob("*.py"):
        assert not {"os", "sys", "socket", "pathlib", "time", "lmdb"} & set(imports(path)), path
