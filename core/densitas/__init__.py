"""Density estimation for tables: `fit` a model, then ask it questions."""

from importlib import import_module
from typing import TYPE_CHECKING

from densitas.errors import DensitasError, FitError, InputError, LimitError, ModelFileError

if TYPE_CHECKING:
    from densitas.fitting.pipeline import fit
    from densitas.model import Model, load

__all__ = ["DensitasError", "FitError", "InputError", "LimitError", "Model", "ModelFileError", "fit", "load"]

# Imported on first use, so that the client and `densitas --help` do not pay for Numba and SciPy.
_LAZY = {"fit": "densitas.fitting.pipeline", "Model": "densitas.model", "load": "densitas.model"}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'densitas' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
