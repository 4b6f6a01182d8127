"""What kernel density estimates share, whatever their kernel."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Density, blurred, bump_landmarks
from densitas.numerics.statistics import robust_scale, systematic
from densitas.numerics.triangular import refactor

_THINNED_KERNELS = 30_000  # a kernel of a usual width then covers hundreds of others, and their sum is smooth
_VIEW_NS = 40  # for each cell of the rows, to copy them and lay them out again for the sums


@dataclass(frozen=True, eq=False)
class KernelSum(Density):
    """A weighted sum of kernels. That on row a has the mean rowₐ and the covariance widthₐ²·H."""

    rows: Floats  # (n, d)
    factor: Floats  # (d, d): H's lower Cholesky factor
    weights: Floats | None = None  # (n,), summing to 1; None if they are equal
    widths: Floats | None = None  # (n,); None if all are 1

    @abstractmethod
    def log_densities(self, x: Floats, bandwidths: Floats) -> Floats:
        """(bandwidths, points): the log-density at complete rows, with every kernel widened by each factor in turn."""

    @abstractmethod
    def _noise(self, n: int, rng: np.random.Generator) -> Floats:
        """(n, d) samples of the kernel with the mean 0 and the covariance I."""

    @property
    def n_numbers(self) -> int:
        return int(self.rows.shape[1])

    @property
    def kernels(self) -> int:
        return len(self.rows)

    @property
    def view_cost(self) -> float:
        return super().view_cost + _VIEW_NS * self.rows.size

    @cached_property
    def row_weights(self) -> Floats:
        """`weights`, spelt out even if they are equal."""
        return np.full(len(self.rows), 1 / len(self.rows)) if self.weights is None else self.weights

    @property
    def row_widths(self) -> Floats:
        """`widths`, spelt out even if all are 1."""
        return np.ones(len(self.rows)) if self.widths is None else self.widths

    def widened(self, bandwidth: float) -> Self:
        """With every kernel that many times as wide."""
        return replace(self, factor=self.factor * bandwidth)

    def shrunk(self) -> Self:
        """Drawn in toward its middle, by just what the kernels add to each column's variance (Jones 1991)."""
        middle, scale = robust_scale(self.rows, self.row_weights)
        shrinkage = (1 + (self.factor**2).sum(1) / scale**2) ** -0.5
        return replace(self, rows=middle + (self.rows - middle) * shrinkage, factor=self.factor * shrinkage[:, None])

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self.rows), n, p=self.weights)
        noise = self._noise(n, rng) @ self.factor.T
        return np.asarray(self.rows[chosen] + (noise if self.widths is None else noise * self.widths[chosen, None]))

    def marginal(self, keep: Ints) -> Self:
        return replace(self, rows=np.ascontiguousarray(self.rows[:, keep]), factor=refactor(self.factor, keep))

    def smoothed(self, columns: Ints) -> Self:
        if not len(columns):
            return self
        return replace(self, factor=blurred(self.factor, columns, robust_scale(self.rows, self.row_weights)[1]))

    def thinned(self) -> Self:
        """The kernels are taken evenly along the first column, so one column's density hardly changes at all."""
        if len(self.rows) <= _THINNED_KERNELS:
            return self
        order = np.argsort(self.rows[:, 0])
        kept = order[systematic(self.row_weights[order], _THINNED_KERNELS)]
        return replace(
            self, rows=self.rows[kept], weights=None, widths=None if self.widths is None else self.widths[kept]
        )

    def landmarks(self, column: int) -> Floats:
        width = float(np.linalg.norm(self.factor[column]))
        return bump_landmarks(self.rows[:, column], width if self.widths is None else width * self.widths)
