"""The first default fit after an install, which has to compile, and the same fit in the next process."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import densitas
from benchmarks.harness import report, timed

SET_UP = "import densitas, numpy; x = numpy.random.default_rng(0).normal(size=(300, 3))"
TABLES = {
    "numbers": "x",
    "a mixed table with blanks": "{'a': x[:, 0], 'b': numpy.where(x[:, 2] < 1, x[:, 1], numpy.nan), "
    "'c': [None if value > 1.5 else 'xy'[int(value > 0)] for value in x[:, 1]]}",
}


def main() -> None:
    for name, table in TABLES.items():
        with tempfile.TemporaryDirectory() as folder:
            without_code = shutil.ignore_patterns("__pycache__")
            shutil.copytree(Path(densitas.__file__).parent, Path(folder, "densitas"), ignore=without_code)
            compileall.compile_dir(folder, quiet=1)  # Python's bytecode, as pip does
            environment = os.environ | {"PYTHONPATH": folder, "NUMBA_CACHE_DIR": folder}
            command = [sys.executable, "-c", f"{SET_UP}; densitas.fit({table})"]
            for fit in ("the first fit after an install", "the next process"):
                report(
                    f"{name}, {fit}: seconds", timed(partial(subprocess.run, command, env=environment, check=True))[1]
                )


if __name__ == "__main__":
    main()
