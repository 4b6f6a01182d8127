"""The primitives that every fitted density supplies. Everything asked of a model is written once over them.

Densities work on a *batch*: a C-ordered float matrix with a row for each point. Its first columns are numbers, and the
rest, if any, are states, which are whole numbers from 0. NaN marks a cell that is not observed. `schema/` makes a
batch from a user's values.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.densities.curve import Curve
from densitas.densities.distributions import Distributions
from densitas.densities.predictions import Predictions, only_column
from densitas.numerics.triangular import refactor
from densitas.stored import Stored

_BLUR = 0.15  # of a column's spread: Silverman's bandwidth for ten thousand rows, which reads as one curve
_VIEW_NS = 2e5  # the Python overhead of making even the smallest marginal


class Derivatives(NamedTuple):
    """A function at n points, and its derivatives along the d numeric columns, which are 0 for an unobserved cell."""

    value: Floats  # (n,)
    gradient: Floats  # (n, d)
    curvature: Floats  # (n, d): the Hessian's diagonal, which is all that a Laplacian needs behind per-column warps

    def score_objective(self, units: Floats | float = 1.0) -> Floats:
        """Each row's ½|∇log p|² + Δlog p (Hyvärinen 2005), with each column measured in `units`."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(((0.5 * self.gradient**2 + self.curvature) * units**2).sum(1))


class IntegrationCosts(NamedTuple):
    """Rough nanoseconds a row, for a density with no closed form."""

    sample: float
    gaps: float  # to integrate out its unobserved cells
    conditional: float  # of one number, given all the others


class Density(Stored, ABC):
    """A normalised density. Subclasses are frozen dataclasses of arrays, numbers and other densities.

    A density over numbers alone is most easily written as a `ContinuousDensity`.
    """

    is_smooth: ClassVar[bool] = True  # whether it is positive and has no kink, so that a table of polynomials fits it

    @property
    @abstractmethod
    def n_numbers(self) -> int:
        """How many of the batch's columns are numbers."""

    @property
    def n_columns(self) -> int:
        """How many columns the batch has: numbers and states."""
        return self.n_numbers

    @property
    @abstractmethod
    def cost(self) -> float:
        """Rough nanoseconds of `log_density` for a complete row."""

    @abstractmethod
    def log_density(self, x: Floats) -> Floats:
        """The log-density of each row's observed cells."""

    @abstractmethod
    def derivatives(self, x: Floats) -> Derivatives:
        """`log_density`, and its derivatives."""

    @abstractmethod
    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """A batch of n > 0 independent, complete rows."""

    @abstractmethod
    def marginal(self, keep: Ints) -> "Density":
        """The density of the columns `keep`, in that order. The numbers among them come first."""

    @abstractmethod
    def conditional(self, given: Ints, values: Floats) -> tuple["Density", float]:
        """The density of the other columns where the `given` ones have those values, and the values' log-density."""

    def predict_cells(self, x: Floats, wanted: Bools) -> Predictions:
        """The distribution of each `wanted` cell. Those are unobserved, and every row has one at least.

        A subclass overrides this or, if it takes one column at a time, `predict_number`.
        """
        out = Predictions({}, {}, np.empty(len(x)))
        for column in np.flatnonzero(wanted.any(axis=0)).tolist():
            rows = wanted[:, column]
            out.numbers[column], out.log_evidence[rows] = self.predict_number(x[rows], column)
        return out

    def predict_number(self, x: Floats, column: int) -> tuple[Distributions, Floats]:
        """For each row, a numeric column's distribution given the other observed cells, and their log-density."""
        found = self.predict_cells(without(x, column), only_column(x, column))
        return found.numbers[column], found.log_evidence

    def log_densities_without_each(self, x: Floats) -> Floats:
        """(n, columns): each row's log-density with one cell after another taken as unobserved."""
        return np.column_stack([self.log_density(without(x, column)) for column in range(self.n_columns)])

    @abstractmethod
    def landmarks(self, column: int) -> Floats:
        """Points along a numeric column, close enough together that no bump hides between two of them."""

    @cached_property
    def curve(self) -> Curve:
        """For a density of one number: a table of it."""
        return Curve.of(self.log_density, self.landmarks(0))

    def distribution(self) -> Distributions:
        """For a density of one number: its cdf and quantiles, as row 0."""
        return self.curve

    def combine(self, x: Floats, evaluate: Callable[["Density", Floats], Floats]) -> Floats:
        """`log_density`, with `evaluate(part, its batch)` standing in for that of each part behind warps and stacks."""
        return evaluate(self, x)

    @property
    def parts(self) -> list["Density"]:
        """The densities behind its warps and stacks; or itself alone, if it has none."""
        return [self]

    def log_density_without_own(self, x: Floats, rows: Ints) -> Floats:
        """At the training rows numbered `rows`, each less its own kernel, if it has one."""
        return self.log_density(x)

    def smoothed(self, columns: Ints) -> "Density":
        """The same, but blurred along numeric `columns` where heaped values would otherwise show as a comb."""
        return self

    def thinned(self) -> "Density":
        """Nearly the same, but quicker to ask, if it has very many kernels. It is for a picture or a first pass."""
        return self

    @property
    def kernels(self) -> int:
        """How many training rows it holds, each under a kernel."""
        return 0

    @property
    def derivatives_cost(self) -> float:
        """Rough nanoseconds of `derivatives` a row. They take a KDE's exact sum, even where its values do not."""
        return 4 * max(self.cost, self.kernels)

    @property
    def integration_costs(self) -> IntegrationCosts | None:
        """None if its samples, marginals and conditionals are exact, with nothing to integrate."""
        return None

    @property
    def view_cost(self) -> float:
        """Rough nanoseconds to make a marginal or a conditional."""
        return _VIEW_NS

    def others(self, columns: Ints) -> Ints:
        """The batch's columns that are not among `columns`."""
        return np.setdiff1d(np.arange(self.n_columns), columns)


def without(x: Floats, column: int) -> Floats:
    """A copy of a batch in which one column is unobserved."""
    x = x.copy()
    x[:, column] = np.nan
    return x


def blurred(factors: Floats, columns: Ints, spreads: Floats) -> Floats:
    """Cholesky factors of covariances, with enough variance added along `columns` to hide heaps."""
    noise = np.zeros(len(spreads))
    noise[columns] = _BLUR * spreads[columns]
    return refactor(
        np.concatenate([factors, np.broadcast_to(np.diag(noise), factors.shape)], -1), np.arange(len(noise))
    )


def bump_landmarks(centres: Floats, widths: Floats | float) -> Floats:
    """Marks around bumps, two to four widths apart. They snap to powers of two, so that near bumps share them."""
    powers = np.broadcast_to(np.ceil(np.log2(2 * widths)), centres.shape)
    marks = []
    for power in np.unique(powers):
        cells = np.unique(np.floor(centres[powers == power] / 2**power))
        marks.append(np.add.outer(cells, np.arange(-1, 3)).ravel() * 2**power)
    return np.unique(np.concatenate(marks))
