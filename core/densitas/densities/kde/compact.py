"""A kernel density estimate whose kernel is a product over the columns, and is 0 beyond a half-width in each."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Derivatives, without
from densitas.densities.distributions import Distributions
from densitas.densities.kde.base import KernelSum
from densitas.numerics.compact import KERNELS, CompactKernel, KernelTree, sum_cost
from densitas.numerics.roots import solve_between

_ROUNDING = 1e-12  # of a sum: what is left of it under this, once a term is taken off, is only rounding
_UNDER_A_PLATEAU = 1e-7  # as a share of the nearer tail. It must be more than the root finder's tolerance


@dataclass(frozen=True, eq=False)
class CompactKernelDensity(KernelSum, kind="compact_kde"):
    """The `kernel` is named in `KERNELS`, and `factor` is diagonal. Every answer is the exact sum.

    Where no kernel reaches, the log-density is −∞.
    """

    is_smooth: ClassVar[bool] = False

    kernel: str = field(kw_only=True)

    @property
    def cost(self) -> float:
        return sum_cost(self.rows.size)

    @property
    def derivatives_cost(self) -> float:
        return 4 * self.cost

    @property
    def _kernel(self) -> CompactKernel:
        return KERNELS[self.kernel]

    @cached_property
    def _half_widths(self) -> Floats:
        return np.diag(self.factor) * self._kernel.half_width

    @cached_property
    def _tree(self) -> KernelTree:
        return KernelTree.of(self.rows, self.row_weights, None if self.widths is None else 1 / self.widths)

    def _sums(self, x: Floats) -> Floats:
        """The density of each row's observed cells, over the peak of a kernel with a width of 1."""
        return self._tree.sums(self._kernel, self._half_widths, x)

    def _log_density_from(self, sums: Floats, x: Floats) -> Floats:
        log_peaks = np.where(np.isnan(x), 0, np.log(self._kernel.peak / self._half_widths)).sum(axis=1)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(sums) + log_peaks)

    def _own_densities(self, x: Floats, rows: Ints | slice, columns: Ints | slice) -> Floats:
        """The kernels of those `rows`, each at its own row of `x`, as factors over those `columns` of their peak."""
        widths = self.row_widths[rows, None]
        u = (x - self.rows[rows][:, columns]) / self._half_widths[columns] / widths
        return np.asarray(np.where(np.isnan(x), 1, self._kernel.density(u) / self._kernel.peak / widths).prod(axis=1))

    def log_density(self, x: Floats) -> Floats:
        return self._log_density_from(self._sums(x), x)

    def log_densities(self, x: Floats, bandwidths: Floats) -> Floats:
        sums = np.array([self._tree.sums(self._kernel, self._half_widths * h, x) for h in bandwidths])
        return np.asarray(self._log_density_from(sums, x) - self.n_numbers * np.log(bandwidths)[:, None])

    def log_density_without_own(self, x: Floats, rows: Ints) -> Floats:
        weights, sums = self.row_weights[rows], self._sums(x)
        rest = sums - weights * self._own_densities(x, rows, slice(None))
        return self._log_density_from(np.where(rest > _ROUNDING * sums, rest / (1 - weights), 0), x)

    def derivatives(self, x: Floats) -> Derivatives:
        """Those of the smooth piece that each row lies on; 0 where no kernel reaches."""
        sums, first, second = self._tree.derivatives(self._kernel, self._half_widths, x)
        divisors = np.where(sums > 0, sums, 1)[:, None]
        gradient = first / divisors
        return Derivatives(self._log_density_from(sums, x), gradient, second / divisors - gradient**2)

    def _noise(self, n: int, rng: np.random.Generator) -> Floats:
        return self._kernel.draw(rng, (n, self.n_numbers)) * self._kernel.half_width

    def conditional(self, given: Ints, values: Floats) -> tuple[Self, float]:
        """If no kernel reaches the values, their log-density is −∞, and the marginal stands in."""
        rest = self.marginal(self.others(given))
        weights = self.row_weights * self._own_densities(values[None], slice(None), given)
        if not (total := weights.sum()):
            return rest, -math.inf
        kept = weights / total > 0
        widths = None if self.widths is None else self.widths[kept]
        evidence = math.log(total) + float(np.log(self._kernel.peak / self._half_widths[given]).sum())
        return replace(rest, rows=rest.rows[kept], weights=weights[kept] / total, widths=widths), evidence

    def predict_number(self, x: Floats, column: int) -> tuple[Distributions, Floats]:
        """For a row that no kernel reaches, the log-density is −∞, and the column's marginal stands in."""
        x = without(x, column)
        sums = self._sums(x)
        log_evidence = self._log_density_from(sums, x)
        x[sums == 0], sums[sums == 0] = np.nan, 1
        reach = self._half_widths[column] * self.row_widths
        ends = (self.rows[:, column] - reach).min(), (self.rows[:, column] + reach).max()
        return _Conditionals(self._tree, self._kernel, self._half_widths, x, column, sums, ends), log_evidence

    def distribution(self) -> Distributions:
        return self.predict_number(np.zeros((1, 1)), 0)[0]


@dataclass(frozen=True)
class _Conditionals(Distributions):
    """One column's distribution given each row of `given`. Each cdf is summed when it is asked for."""

    tree: KernelTree
    kernel: CompactKernel
    half_widths: Floats
    given: Floats  # (n, d), with NaN in `column`
    column: int
    totals: Floats  # (n,): the tree's sum at each row of `given`
    ends: tuple[float, float]  # of the column, beyond which no kernel reaches

    def _points(self, rows: Ints, x: Floats) -> Floats:
        points = self.given[rows]
        points[:, self.column] = x
        return points

    def cdf(self, rows: Ints, x: Floats) -> Floats:
        sums = self.tree.sums(self.kernel, self.half_widths, self._points(rows, x), self.column)
        return np.where(np.isnan(x), np.nan, np.where(x >= self.ends[1], 1.0, np.minimum(sums / self.totals[rows], 1)))

    def _solve(self, rows: Ints, levels: Floats) -> Floats:
        return solve_between(lambda at, x: self.cdf(rows[at], x), levels, *self.ends)

    def quantile(self, rows: Ints, levels: Floats) -> Floats:
        """Across a gap between kernels the cdf is flat. A quantile at that level is where the gap starts."""
        roots = self._solve(rows, levels)
        in_gap = self.tree.sums(self.kernel, self.half_widths, self._points(rows, roots)) == 0
        lower = levels - _UNDER_A_PLATEAU * np.minimum(levels, 1 - levels)
        roots[in_gap] = self._solve(rows[in_gap], lower[in_gap])
        return roots
