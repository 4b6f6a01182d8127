"""A mixture of Student-t and Gaussian components."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Density, Derivatives, bump_landmarks
from densitas.numerics.compiled import compiled, exp, student_exponent, student_log_constant
from densitas.numerics.em import fit_components
from densitas.numerics.parallel import for_blocks
from densitas.numerics.statistics import effective_size, log_sum_exp, robust_scale
from densitas.numerics.triangular import inverses, refactor
from densitas.options import Covariance

_BLOCK_FLOATS = 40_000


@compiled
def _log_constants(dofs: Floats, d: int) -> Floats:
    out = np.empty(len(dofs))
    for k in range(len(dofs)):
        out[k] = student_log_constant(dofs[k], d)
    return out


@compiled
def _reduce(projected: Floats, table: Floats, distances: Floats, shares: Floats, out: Floats) -> None:
    """From x·whitening for every component, (n, d·K): squared distances, responsibilities and the log-density.

    `table` holds mean·whitening in d rows, then each component's log peak, then its degrees of freedom.
    """
    d, size = len(table) - 2, table.shape[1]
    for i in range(len(projected)):
        for k in range(size):
            distances[i, k] = 0.0
        for j in range(d):
            for k in range(size):
                distances[i, k] += (projected[i, np.uint64(j * size + k)] - table[j, k]) ** 2
        for k in range(size):
            shares[i, k] = table[d, k] - student_exponent(min(distances[i, k], 1e300), table[d + 1, k], d)
        top = -np.inf
        for k in range(size):
            top = max(top, shares[i, k])
        total = 0.0
        for k in range(size):
            shares[i, k] = exp(shares[i, k] - top) if shares[i, k] - top > -400 else 0.0  # spares later subnormals
            total += shares[i, k]
        for k in range(size):
            shares[i, k] *= 1 / total
        out[i] = top + math.log(total)


@compiled
def _differentiate(
    projected: Floats, table: Floats, dofs: Floats, distances: Floats, shares: Floats, out: Floats
) -> None:
    """Gradients and curvatures, (n, 2, d), from x·precision for every component, (n, d·K).

    `table` holds mean·precision in d rows, then the precisions' diagonals in d more.
    """
    d, size = len(table) // 2, len(dofs)
    pulls, kurtoses = np.empty(size), 1 + 2 / (dofs + d)
    for i in range(len(projected)):
        for k in range(size):
            pulls[k] = 1.0 if dofs[k] == np.inf else (dofs[k] + d) / (dofs[k] + distances[i, k])
        for j in range(d):
            first = second = 0.0
            for k in range(size):
                slope = pulls[k] * (table[j, k] - projected[i, np.uint64(j * size + k)])
                first += shares[i, k] * slope
                second += shares[i, k] * (slope * slope * kurtoses[k] - pulls[k] * table[d + j, k])
            out[i, 0, j], out[i, 1, j] = first, second - first * first


@dataclass(frozen=True, eq=False)
class Mixture(Density):
    log_weights: Floats  # (K,)
    means: Floats  # (K, d)
    factors: Floats  # (K, d, d): the scale matrices' lower Cholesky factors
    dofs: Floats  # (K,): infinite for a Gaussian

    @classmethod
    def round(cls, means: Floats, sds: Floats, dof: float = np.inf) -> Self:
        """Equally weighted components with no correlation. `sds` broadcasts against `means`."""
        size, d = means.shape
        factors = np.broadcast_to(sds, means.shape)[:, :, None] * np.eye(d)
        return cls(np.full(size, -math.log(size)), means, factors, np.full(size, float(dof)))

    @classmethod
    def fit(
        cls,
        x: Floats,
        weights: Floats,
        size: int,
        rng: np.random.Generator,
        covariance: Covariance = "full",
        dof: float | None = None,
        resolutions: Floats | float = 0.0,
    ) -> Self:
        """One run of EM from a random start. No component is narrower than its column's resolution allows."""
        centre, scale = robust_scale(x, weights)
        floors = (resolutions / scale) ** 2 / 4 + 1e-26
        weights = weights * (effective_size(weights) / weights.sum())
        fit, dof = fit_components((x - centre) / scale, weights, size, covariance, dof, floors, rng)
        alive = fit.counts >= min(
            1.5, fit.counts.max() / 2
        )  # a stray row's own component has kept it out of the others
        factors = scale[:, None] * inverses(fit.whitenings[alive])
        log_weights = np.log(fit.counts[alive] / fit.counts[alive].sum())
        return cls(log_weights, centre + scale * fit.means[alive], factors, np.full(len(factors), dof))

    @classmethod
    def join(cls, parts: Sequence["Mixture"], weights: Sequence[float]) -> Self:
        """The weighted average of `parts`."""
        total = sum(weights)
        return cls(
            np.concatenate([part.log_weights + math.log(w / total) for part, w in zip(parts, weights, strict=True)]),
            np.concatenate([part.means for part in parts]),
            np.concatenate([part.factors for part in parts]),
            np.concatenate([part.dofs for part in parts]),
        )

    def widened(self, factor: float, dof: float) -> Self:
        return replace(self, factors=self.factors * factor, dofs=np.full_like(self.dofs, dof))

    @property
    def dimension(self) -> int:
        return int(self.means.shape[1])

    @property
    def cost(self) -> float:
        return 30 + len(self.means) * (4 + self.dimension * (0.5 + self.dimension / 18))

    @cached_property
    def pooled_covariance(self) -> Floats:
        """The average scale matrix: the data's shape within a cluster."""
        return np.asarray(np.tensordot(np.exp(self.log_weights), self.factors @ self.factors.transpose(0, 2, 1), 1))

    @cached_property
    def _whitenings(self) -> Floats:
        return inverses(self.factors)

    @cached_property
    def _plan(self) -> tuple[Floats, Floats, Floats]:
        """A centre, the one matrix that whitens for every component, and the table that `_reduce` takes."""
        whitenings, d = self._whitenings, self.dimension
        centre = self.means[self.log_weights.argmax()]
        peaks = self.log_weights + np.log(np.einsum("kii->ki", whitenings)).sum(1) + _log_constants(self.dofs, d)
        table = np.vstack([np.einsum("kij,kj->ik", whitenings, self.means - centre), peaks, self.dofs])
        return centre, np.ascontiguousarray(whitenings.transpose(2, 1, 0)).reshape(d, -1), np.ascontiguousarray(table)

    def _evaluate(self, x: Floats, out: Floats) -> tuple[Floats, Floats]:
        """Write the log-density. Returns the squared distances and the responsibilities, each (n, K)."""
        centre, projection, table = self._plan
        distances, shares = np.empty((len(x), len(self.means))), np.empty((len(x), len(self.means)))
        _reduce((x - centre) @ projection, table, distances, shares, out)
        return distances, shares

    @cached_property
    def _block(self) -> int:
        return max(32, _BLOCK_FLOATS // self.means.size)

    def log_density(self, x: Floats) -> Floats:
        out = np.empty(len(x))
        for_blocks(lambda rows: self._evaluate(x[rows], out[rows]), len(x), self.cost, self._block)
        return out

    @cached_property
    def _slope_plan(self) -> tuple[Floats, Floats]:
        """As `_plan`, with the precision matrices, for `_differentiate`."""
        precisions = self._whitenings.transpose(0, 2, 1) @ self._whitenings
        offsets = np.einsum("kij,kj->ik", precisions, self.means - self._plan[0])
        table = np.ascontiguousarray(np.vstack([offsets, np.einsum("kii->ik", precisions)]))
        return np.ascontiguousarray(precisions.transpose(2, 1, 0)).reshape(self.dimension, -1), table

    def derivatives(self, x: Floats) -> Derivatives:
        value, out = np.empty(len(x)), np.empty((len(x), 2, self.dimension))
        centre, (projection, table) = self._plan[0], self._slope_plan

        def work(rows: slice) -> None:
            distances, shares = self._evaluate(x[rows], value[rows])
            _differentiate((x[rows] - centre) @ projection, table, self.dofs, distances, shares, out[rows])

        for_blocks(work, len(x), 2 * self.cost, self._block)
        return Derivatives(value, out[:, 0], out[:, 1])

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        counts = rng.multinomial(n, np.exp(self.log_weights - log_sum_exp(self.log_weights)))
        dofs = np.repeat(np.minimum(self.dofs, 1e30), counts)
        draws = rng.standard_normal((n, self.dimension)) * np.sqrt(dofs / rng.chisquare(dofs))[:, None]
        ends = np.cumsum(counts)
        for k in np.flatnonzero(counts):
            rows = slice(ends[k] - counts[k], ends[k])
            draws[rows] = draws[rows] @ self.factors[k].T + self.means[k]
        return np.take(draws, rng.permutation(n), axis=0)

    def marginal(self, keep: Ints) -> Self:
        return replace(self, means=np.ascontiguousarray(self.means[:, keep]), factors=refactor(self.factors, keep))

    def conditional(self, given: Ints, values: Floats) -> tuple[Self, float]:
        rest, p = self.others(given), len(given)
        factors = refactor(self.factors, np.r_[given, rest])
        known, evidence = self.marginal(given), np.empty(1)
        (distances,), _ = known._evaluate(values[None], evidence)
        whitened = np.einsum("kij,kj->ki", known._whitenings, values - known.means)
        means = self.means[:, rest] + np.einsum("kij,kj->ki", factors[:, p:, :p], whitened)
        stretch = np.sqrt(1 + (distances - p) / (self.dofs + p))
        peaks = known._plan[2][p]
        log_weights = peaks - [student_exponent(q, dof, p) for q, dof in zip(distances, self.dofs, strict=True)]
        factors = factors[:, p:, p:] * stretch[:, None, None]
        mixture = type(self)(log_weights - evidence, means.copy(), factors.copy(), self.dofs + p)
        return mixture, float(evidence[0])

    def landmarks(self, column: int) -> Floats:
        return bump_landmarks(self.means[:, column], np.linalg.norm(self.factors[:, column], axis=1))
