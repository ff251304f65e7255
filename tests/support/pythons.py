"""The Pythons that deciban supports. Run as a module, this prints the path of one."""

import shutil
import subprocess
import sys

import pytest

from support.packages import cached


def python(version):
    """The system's if it has that version, and else conda-forge's, in the tests' cache."""
    if found := shutil.which(f"python{version}", path="/usr/bin"):
        return found
    micromamba = shutil.which("micromamba")
    if micromamba is None:
        pytest.skip(f"needs Python {version}: install it, or micromamba to fetch it")

    def make(tree):
        create = [micromamba, "create", "--quiet", "--yes", "--prefix", tree]
        # The cache's folder is renamed when it is whole, and the Python must know its final place.
        create += ["--relocate-prefix", tree.parent.with_name(name)]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *channel, f"python={version}"], check=True, stdout=sys.stderr)

    name = f"python-{version}"
    return str(cached(name, make) / f"bin/python{version}")


if __name__ == "__main__":
    try:
        print(python(sys.argv[1]))
    except pytest.skip.Exception as reason:
        sys.exit(f"This {reason}.")
