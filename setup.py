"""Compiles each module that opens with a `# cython:` line. All else is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("milter")
# Plain built-in functions, and calls that skip the linker's stubs, save 2% of a message's CPU.
DIRECTIVES = {"language_level": 3, "binding": False}
OPTIMISE = ["-O2", "-g0", "-fno-plt"]
VECTORISE = ["-ftree-vectorize", "-fno-math-errno", "-fno-trapping-math"]

extensions = [
    Extension(
        ".".join(path.relative_to(SOURCE).with_suffix("").parts),
        [str(path)],
        # No fused multiply-add: hosts with different processors must compute the same model.
        extra_compile_args=[*OPTIMISE, *VECTORISE, "-ffp-contract=off"],
    )
    for path in sorted(SOURCE.rglob("*.py"))
    if path.read_bytes().startswith(b"# cython:")
]

if __name__ == "__main__":
    cores = len(os.sched_getaffinity(0))
    setup(
        ext_modules=cythonize(
            extensions, build_dir="build", compiler_directives=DIRECTIVES, nthreads=cores
        ),
        options={"build_ext": {"parallel": cores}},
    )
