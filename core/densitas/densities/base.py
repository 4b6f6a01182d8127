"""The primitives that every fitted density supplies. Everything asked of a model is written once over them."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from densitas.arrays import Floats, Ints


class Derivatives(NamedTuple):
    value: Floats  # (n,)
    gradient: Floats  # (n, d)
    curvature: Floats  # (n, d): the Hessian's diagonal, which is all that a Laplacian needs behind per-column warps

    def score_objective(self, units: Floats | float = 1.0) -> Floats:
        """Each row's ½|∇log p|² + Δlog p, with each column measured in `units`."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(((0.5 * self.gradient**2 + self.curvature) * units**2).sum(1))


class Density(ABC):
    """A normalised density. Subclasses are frozen dataclasses of arrays, numbers and other densities.

    Points are C-ordered, finite and (n, dimension).
    """

    @property
    @abstractmethod
    def dimension(self) -> int: ...

    @property
    @abstractmethod
    def cost(self) -> float:
        """Rough nanoseconds of `log_density` a point."""

    @abstractmethod
    def log_density(self, x: Floats) -> Floats: ...

    @abstractmethod
    def derivatives(self, x: Floats) -> Derivatives:
        """Of the log-density."""

    @abstractmethod
    def sample(self, n: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def marginal(self, keep: Ints) -> "Density":
        """The density of the columns `keep`, in that order."""

    @abstractmethod
    def conditional(self, given: Ints, values: Floats) -> tuple["Density", float]:
        """The density of the other columns, and the log of the given columns' marginal density at `values`."""

    @abstractmethod
    def landmarks(self, column: int) -> Floats:
        """Points along a column, close enough together that no bump hides between two of them."""

    def log_density_without(self, x: Floats, rows: Ints) -> Floats:
        """At the training rows numbered `rows`, each less its own kernel, if it has one."""
        return self.log_density(x)

    @property
    def kernels(self) -> int:
        """How many training rows it holds, each under a kernel."""
        return 0

    @property
    def derivatives_cost(self) -> float:
        """Rough nanoseconds of `derivatives` a point. They take a KDE's exact sum, even where its values do not."""
        return 4 * max(self.cost, self.kernels)

    def others(self, columns: Ints) -> Ints:
        return np.setdiff1d(np.arange(self.dimension), columns)


def bump_landmarks(centres: Floats, widths: Floats | float) -> Floats:
    """Marks around bumps, two to four widths apart. They snap to powers of two, so that near bumps share them."""
    powers = np.broadcast_to(np.ceil(np.log2(2 * widths)), centres.shape)
    marks = []
    for power in np.unique(powers):
        cells = np.unique(np.floor(centres[powers == power] / 2**power))
        marks.append(np.add.outer(cells, np.arange(-1, 3)).ravel() * 2**power)
    return np.unique(np.concatenate(marks))
