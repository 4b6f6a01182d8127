"""Each test edits a small package that holds the real cache, and runs it in new processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from densitas.numerics import compiled, jit

HEADER = "from densitas.numerics.compiled import compiled\n"
SOURCES = {
    "__init__.py": "",
    "numerics/__init__.py": "",
    "constants.py": "SCALE = 10\n",
    "deep/inner.py": f"{HEADER}from densitas.constants import SCALE\n@compiled\ndef inner(x): return SCALE * x + 1\n",
    "outer.py": f"{HEADER}from densitas.deep.inner import inner\n@compiled\ndef outer(x): return inner(x)\n",
}
PROGRAM = "from densitas.outer import outer; print(outer(2), 'loaded' if outer.stats.cache_hits else 'compiled')"


@pytest.fixture
def package(tmp_path):
    for name, source in SOURCES.items():
        (path := tmp_path / "densitas" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    shutil.copy(compiled.__file__, tmp_path / "densitas/numerics")
    shutil.copytree(Path(jit.__file__).parent, tmp_path / "densitas/numerics/jit")
    return tmp_path / "densitas"


def run(package):
    folders = {"PYTHONPATH": package.parent, "NUMBA_CACHE_DIR": package.parent / "cache", "XDG_CACHE_HOME": os.devnull}
    environment = os.environ | {name: str(folder) for name, folder in folders.items()}
    return subprocess.check_output([sys.executable, "-B", "-c", PROGRAM], env=environment, text=True).strip()


def edit(path: Path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_code_is_compiled_again_only_when_what_it_holds_has_changed(package):
    assert run(package) == "21 compiled"
    edit(package / "constants.py", "\n", "\nUNUSED = 1\n")
    assert run(package) == "21 loaded"
    edit(package / "constants.py", "10", "20")
    assert run(package) == "41 compiled"
    edit(package / "deep/inner.py", "+ 1", "+ 2")
    assert run(package) == "42 compiled"
    files = list(package.parent.glob("cache/*/*/*/*"))
    assert [file.stem for file in files] == ["outer"]  # it holds inner's code, and the stale ones are gone

    for file in files:
        file.write_bytes(file.read_bytes()[:100])
    assert run(package) == "42 compiled"


def test_code_runs_where_no_cache_folder_can_be_made(package):
    for blocked in (package.parent / "cache", package / "__pycache__"):
        blocked.touch()
    assert run(package) == "21 compiled"
