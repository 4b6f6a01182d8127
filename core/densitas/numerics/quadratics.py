"""The quick way to weigh a large mixture's components, for many rows that have the same columns observed.

A Student-t's density is peak·u^(−e), where u = 1 + distance/ν is a quadratic in the row and e = (ν + d)/2. So one
matrix product, of the rows' pairwise products with the components' coefficients, gives every u. The power takes a few
multiplications, with no logarithm or exponential. Every component is visited: the tails are so heavy that bounds which
are safe prune under half of them, and cost more than that saves.

Expanding the square loses digits, and sums without logarithms can underflow. `components.py` is the careful way.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, exp, log
from densitas.numerics.components import log_constants

# The size of the terms that cancel in a distance, above which it would be wrong by more than about 1e-7.
# Most components are a million times under it.
_MOST_CANCELLATION = 1e10
_NEAR = 3.0  # scales from a component's mean, within which its rows lie
_MOST_MULTIPLIED = 31  # the highest whole power that five squarings reach


class Quadratics(NamedTuple):
    """K components' marginals over some columns. Adjacent components with the same ν make a run."""

    columns: Ints
    centre: Floats  # of those columns, taken off each row first
    coefficients: Floats  # (products, K): of u, for each product of two of 1 and the centred cells
    peaks: Floats  # (K,): each component's weight times its highest density, over exp(`log_scale`)
    log_scale: float
    run_starts: Ints
    exponents: Floats  # e, for each run


class Regressions(NamedTuple):
    """One more column's distribution in each component, given the columns of some `Quadratics`."""

    coefficients: Floats  # (1 + columns, K): of its location, for 1 and the centred cells
    squared_scales: Floats  # (K,): to be multiplied by u


@dataclass(frozen=True)
class Precisions:
    """Each component's squared distance, as a symmetric matrix over 1 and the centred cells."""

    centre: Floats
    matrices: Floats  # (1 + d, 1 + d, K)
    log_weights: Floats  # (K,), with half the log-determinant of the precision added
    dofs: Floats

    @classmethod
    def of(cls, log_weights: Floats, means: Floats, factors: Floats, whitenings: Floats, dofs: Floats) -> Self | None:
        """From the Cholesky `factors` and their inverses. None if too many digits would be lost."""
        centre = np.median(means, axis=0)
        reach = np.abs(means - centre) + _NEAR * np.linalg.norm(factors, axis=2)
        with np.errstate(over="ignore"):
            cancelling = (np.einsum("kij,kj->ki", np.abs(whitenings), reach) ** 2).sum(axis=1)
        if not (cancelling.max() < _MOST_CANCELLATION and np.isfinite(dofs).all()):
            return None
        affine = np.concatenate([whitenings @ (centre - means)[:, :, None], whitenings], axis=2)
        matrices = np.ascontiguousarray((affine.swapaxes(1, 2) @ affine).transpose(1, 2, 0))
        return cls(centre, matrices, log_weights + np.log(np.einsum("kii->ki", whitenings)).sum(axis=1), dofs)

    def _marginal(self, columns: Ints) -> tuple[Floats, Floats]:
        """The matrices and log-weights of `columns`, in that order. Each other column goes by a Schur complement."""
        order = np.r_[0, 1 + columns, 1 + np.setdiff1d(np.arange(len(self.centre)), columns)]
        matrices, log_weights = self.matrices[np.ix_(order, order)], self.log_weights
        while len(matrices) > 1 + len(columns):
            cross, pivot, matrices = matrices[-1, :-1], matrices[-1, -1], matrices[:-1, :-1]
            matrices -= cross[:, None] * (cross / pivot)
            log_weights = log_weights - 0.5 * np.log(pivot)
        return matrices, log_weights

    def quadratics(self, columns: Ints) -> Quadratics:
        """For rows in which just these columns are observed."""
        (matrices, log_weights), d = self._marginal(columns), len(columns)
        first, second = np.tril_indices(1 + d)
        coefficients = matrices[first, second] * np.where(first == second, 1, 2)[:, None] / self.dofs
        coefficients[0] += 1
        log_peaks = log_weights + log_constants(self.dofs, d)[:, d]
        top, starts = float(log_peaks.max()), np.flatnonzero(np.diff(self.dofs, prepend=0, append=0))
        exponents = (self.dofs[starts[:-1]] + d) / 2
        return Quadratics(columns, self.centre[columns], coefficients, np.exp(log_peaks - top), top, starts, exponents)

    def regressions(self, columns: Ints, target: int) -> Regressions:
        """Of column `target` on `columns`."""
        line = self._marginal(np.r_[columns, target])[0][-1]
        coefficients = -line[:-1] / line[-1]
        coefficients[0] += self.centre[target]
        return Regressions(coefficients, self.dofs / (self.dofs + len(columns)) / line[-1])


@compiled
def pairwise_products(x: Floats, columns: Ints, centre: Floats) -> Floats:
    """For each row, the product of every two of 1 and its centred cells, in the order of `np.tril_indices`."""
    size = len(columns) + 1
    out, cells = np.empty((len(x), size * (size + 1) // 2)), np.empty(size)
    for i in range(len(x)):
        at = 0
        for j in range(size):
            cells[j] = x[i, columns[j - 1]] - centre[j - 1] if j else 1.0
            for k in range(j + 1):
                out[i, at + k] = cells[j] * cells[k]
            at += j + 1
    return out


@compiled
def to_densities(u: Floats, peaks: Floats, run_starts: Ints, exponents: Floats, totals: Floats) -> None:
    """Turn each u, (n, K), into peak·u^(−e), and write each row's sum to `totals`."""
    for i in range(len(u)):
        total = 0.0
        for run in range(len(exponents)):
            exponent, first, last = exponents[run], np.uint64(run_starts[run]), np.uint64(run_starts[run + 1])
            whole = int(exponent)
            if whole > _MOST_MULTIPLIED or exponent - whole not in (0.0, 0.5):
                for k in range(first, last):
                    u[i, k] = peaks[k] * exp(-exponent * log(u[i, k])) if u[i, k] < np.inf else 0.0
                    total += u[i, k]
                continue
            for k in range(first, last):
                square, power = u[i, k], math.sqrt(u[i, k]) if exponent > whole else 1.0
                for bit in range(5):
                    power, square = power * square if whole >> bit & 1 else power, square * square
                u[i, k] = peaks[k] / power
                total += u[i, k]
        totals[i] = total
