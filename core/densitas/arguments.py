"""Checks of the plain arguments that a caller passes to a model's methods. Each raises `InputError`."""

from numbers import Real
from typing import Any

import numpy as np

from densitas.arrays import Floats
from densitas.errors import InputError


def check_rate(rate: float) -> None:
    """That a rate of false alarms is strictly between 0 and 1."""
    if not isinstance(rate, Real) or not 0 < rate < 1:
        raise InputError(f"rate is {rate!r}; it must be between 0 and 1, such as 0.01")


def check_count(value: int, name: str) -> None:
    """That the argument called `name` is a whole number, and not negative."""
    if not isinstance(value, int | np.integer) or value < 0:
        raise InputError(f"{name} must be a whole number, 0 or more")


def as_floats(values: Any, name: str) -> Floats:
    """The argument called `name`, as a flat array."""
    try:
        return np.array(values, dtype=np.float64).ravel()
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a list of numbers") from None


def as_probabilities(values: Any) -> Floats:
    """The argument `probabilities`, as a flat array."""
    probabilities = as_floats(values, "probabilities")
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise InputError("probabilities must be between 0 and 1")
    return probabilities


def generator(seed: int | None) -> np.random.Generator:
    """The random stream of the argument `seed`; a fresh one for None."""
    if seed is not None:
        check_count(seed, "seed")
    return np.random.default_rng(seed)
