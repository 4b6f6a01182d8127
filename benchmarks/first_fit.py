"""The first default fit after an install, which has to compile, and the same fit in the next process."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import densitas
from benchmarks.harness import report, timed

PROGRAM = "import densitas, numpy; densitas.fit(numpy.random.default_rng(0).normal(size=(300, 3)))"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        without_code = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(densitas.__file__).parent, Path(folder, "densitas"), ignore=without_code)
        environment = os.environ | {"PYTHONPATH": folder, "NUMBA_CACHE_DIR": folder}
        for name in ("the first fit after an install", "the same in the next process"):
            seconds = timed(partial(subprocess.run, [sys.executable, "-c", PROGRAM], env=environment, check=True))[1]
            report(f"{name}: seconds", seconds)


if __name__ == "__main__":
    main()
