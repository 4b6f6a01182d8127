"""The estimators. Each is a module that can search its parameters, and name the recipe when they are all given."""

from collections.abc import Callable
from typing import NamedTuple

from densitas.fitting.estimators import auto, kde, mixture, tilt
from densitas.fitting.study import Recipe, Study, Trial
from densitas.fitting.training import Training
from densitas.options import FitOptions, Method


class Estimator(NamedTuple):
    search: Callable[[Study], list[Trial]]
    # The recipe that the options spell out, or None if there is something to search for.
    fixed: Callable[[Training, FitOptions], Recipe | None]
    blends: bool  # whether the trials are stacked, rather than the best one taken


ESTIMATORS: dict[Method, Estimator] = {
    "auto": Estimator(auto.search, lambda _rows, _options: None, blends=True),
    "mixture": Estimator(mixture.search, mixture.fixed, blends=True),
    "kde": Estimator(kde.search, kde.fixed, blends=False),
    "sme": Estimator(tilt.search, tilt.fixed, blends=False),
    "ame": Estimator(tilt.search, tilt.fixed, blends=False),
}
