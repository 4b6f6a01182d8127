"""What a density of complete, numeric rows needs in order to answer for rows with gaps too."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache
from typing import Protocol

import numpy as np
from scipy.special import expit

from densitas.arrays import Floats, Ints, has_nan
from densitas.densities.base import Density, Derivatives, without
from densitas.densities.distributions import Distributions, Histograms

_CACHED_MARGINALS = 8  # a stream of queries has few patterns of gaps, and a marginal may be as large as the density
# A conditional is tabulated between these quantiles of its column's marginal, and between its landmarks.
_LEVELS = expit(np.linspace(-14, 14, 64))  # from 1e-6 to 1 − 1e-6
BINS = 384  # in all, at most: each costs one evaluation of the density a row
_BLOCK_POINTS = 200_000  # evaluated at once, which bounds the memory


def patterns_of(x: Floats) -> Iterator[tuple[Ints, Ints]]:
    """For each pattern of gaps in a batch: the rows that have it, and its observed columns."""
    patterns, index = np.unique(~np.isnan(x), axis=0, return_inverse=True)
    rows = np.split(np.argsort(index, kind="stable"), np.cumsum(np.bincount(index))[:-1])
    return zip(rows, map(np.flatnonzero, patterns), strict=True)


class Answers(Protocol):
    """What answers for some of a density's rows: usually their marginal."""

    def log_density(self, x: Floats) -> Floats:
        """As for `Density`."""

    def derivatives(self, x: Floats) -> Derivatives:
        """As for `Density`."""


class ContinuousDensity(Density):
    """A density of numbers alone. A subclass answers for complete rows, and the rest follows from its marginals."""

    @abstractmethod
    def log_pdf(self, x: Floats) -> Floats:
        """The log-density at complete rows."""

    @abstractmethod
    def log_pdf_derivatives(self, x: Floats) -> Derivatives:
        """`log_pdf`, and its derivatives."""

    @cached_property
    def _marginal_of(self) -> Callable[[tuple[int, ...]], Density]:
        return lru_cache(_CACHED_MARGINALS)(
            lambda columns: self if len(columns) == self.n_numbers else self.marginal(np.array(columns))
        )

    def _by_pattern(self, x: Floats) -> Iterator[tuple[Ints, Ints, Answers]]:
        """For each pattern of gaps that leaves some cell observed: its rows, its columns, and their marginal."""
        for rows, columns in patterns_of(x):
            if len(columns):
                yield rows, columns, self._marginal_of(tuple(columns.tolist()))

    def log_density(self, x: Floats) -> Floats:
        if not has_nan(x):
            return self.log_pdf(x)
        out = np.zeros(len(x))
        for rows, columns, marginal in self._by_pattern(x):
            out[rows] = marginal.log_density(x[np.ix_(rows, columns)])
        return out

    def derivatives(self, x: Floats) -> Derivatives:
        if not has_nan(x):
            return self.log_pdf_derivatives(x)
        out = Derivatives(np.zeros(len(x)), np.zeros(x.shape), np.zeros(x.shape))
        for rows, columns, marginal in self._by_pattern(x):
            cells = np.ix_(rows, columns)
            out.value[rows], out.gradient[cells], out.curvature[cells] = marginal.derivatives(x[cells])
        return out

    def predict_number(self, x: Floats, column: int) -> tuple[Distributions, Floats]:
        """By evaluating the density along the column, for each row."""
        edges, x = self._edges_of(column), without(x, column)
        middles = edges[:-1] + np.diff(edges) / 2
        log_densities = np.empty((len(x), len(middles)))
        order = np.lexsort(np.isnan(x).T)  # so that a block has few patterns of gaps
        for rows in np.array_split(order, 1 + len(x) * len(middles) // _BLOCK_POINTS):
            points = np.repeat(x[rows], len(middles), axis=0)
            points[:, column] = np.tile(middles, len(rows))
            log_densities[rows] = self.log_density(points).reshape(len(rows), len(middles))
        return Histograms.of(edges, log_densities.T)

    @cached_property
    def _edges_of(self) -> Callable[[int], Floats]:
        return cache(self._bin_edges)

    def _bin_edges(self, column: int) -> Floats:
        quantiles = self._marginal_of((column,)).distribution().quantile(np.zeros(len(_LEVELS), np.int64), _LEVELS)
        marks = np.union1d(quantiles, self.landmarks(column))
        return np.unique(np.interp(np.linspace(0, len(marks) - 1, BINS + 1), np.arange(len(marks)), marks))
