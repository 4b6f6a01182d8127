"""Compiled code on disk, valid only for the sources that made it.

Numba's own cache checks a function's own file alone, although its machine code holds a copy of every function that it
calls and every constant that it reads. It also refuses to work with no writable folder. This one keeps a folder for
each state of the package's compiled sources, and a file in it for each function and signature.
"""

import hashlib
import pickle
import re
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import AppDirs

_PACKAGE = Path(__file__).resolve().parents[2]
_IMPORTS_COMPILER = re.compile(rb"^ *(from|import) .*\b(compiled|numba)\b", re.MULTILINE)


class CodeCache:
    """One function's cache, with the methods that Numba's dispatcher calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._folders = _folders()  # now, so that they describe the sources as they were imported
        self.cache_path = str(self._folders[0])

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The code for these argument types, from the first folder that has it, even a read-only one; or None."""
        context.refresh()
        name = self._file_name(signature, context.codegen())
        for folder in self._folders:
            with suppress(Exception):  # a missing or damaged file only means compiling again
                return CompileResult._rebuild(context, *pickle.loads((folder / name).read_bytes()))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Keep the code in the first folder that takes it. If none does, it lasts as long as this process."""
        if result.library.has_dynamic_globals:  # it holds addresses in this process's memory
            return
        name, content = self._file_name(signature, result.codegen), dumps(result._reduce())
        for folder in self._folders:
            with suppress(OSError):
                return _write(folder / name, content)

    def _file_name(self, signature: Any, codegen: Any) -> str:
        fields = [getattr(argument, "fields", None) for argument in signature]  # a named tuple's repr omits them
        key = (signature, fields, codegen.magic_tuple(), numba.config.BOUNDSCHECK, [*_inputs(self._function, set())])
        return f"{self._function.__name__}.{_digest(repr(key).encode())}"


@cache
def _folders() -> list[Path]:
    """Where the present sources' code may be, in Numba's order: NUMBA_CACHE_DIR, the package, the user's cache."""
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    version = _digest(numba.__version__.encode(), np.__version__.encode(), *filter(_IMPORTS_COMPILER.search, sources))
    installation = f"densitas-{_digest(bytes(_PACKAGE))}"
    roots = [_PACKAGE / "__pycache__" / "compiled", Path(AppDirs("numba", False).user_cache_dir, installation)]
    if numba.config.CACHE_DIR:
        roots.insert(0, Path(numba.config.CACHE_DIR, installation))
    return [root / sys.implementation.cache_tag / version for root in roots]


def _inputs(value: Any, seen: set[int]) -> Iterator[object]:
    """What Numba builds into the code for `value`. A constant may come from a file with no compiled code."""
    if function := getattr(value, "py_func", value if hasattr(value, "__code__") else None):
        if id(function) not in seen:
            seen.add(id(function))
            yield function.__module__, function.__qualname__
            yield from _code_inputs(function.__code__, function.__globals__, seen)
            yield from _inputs(function.__defaults__, seen)
            yield from _inputs(tuple(cell.cell_contents for cell in function.__closure__ or ()), seen)
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _inputs(item, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, _digest(value.tobytes())
    elif isinstance(value, int | float | complex | str | np.generic):
        yield value
    elif isinstance(value, type):
        yield value.__qualname__, getattr(value, "_fields", None)


def _code_inputs(code: CodeType, namespace: dict[str, Any], seen: set[int]) -> Iterator[object]:
    yield code.co_code
    for constant in code.co_consts:
        yield from _code_inputs(constant, namespace, seen) if isinstance(constant, CodeType) else [constant]
    for value in map(namespace.get, code.co_names):
        if isinstance(value, ModuleType) and value.__name__.startswith(_PACKAGE.name):  # as in `limits.MOST`
            value = tuple(item for item in map(vars(value).get, code.co_names) if not isinstance(item, ModuleType))
        yield from _inputs(value, seen)


def _write(path: Path, content: bytes) -> None:
    """Write atomically. The first file of a new folder deletes the folders of earlier sources."""
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        for stale in set(path.parent.parent.iterdir()) - {path.parent}:
            shutil.rmtree(stale, ignore_errors=True)
    staged = path.with_name(uuid.uuid4().hex)
    try:
        staged.write_bytes(content)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:24]
