"""A Gaussian kernel density estimate: p(x) = Σₐ weightₐ·N(x; rowₐ, widthₐ²·H)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Derivatives, blurred, bump_landmarks
from densitas.densities.continuous import ContinuousDensity
from densitas.densities.mixture import Mixture
from densitas.numerics.kernel import Sources
from densitas.numerics.lattice import Lattice
from densitas.numerics.statistics import log_sum_exp, robust_scale
from densitas.numerics.triangular import inverses, refactor

LATTICE_ROWS = 50_000  # in two columns, beyond which a lattice's speed is worth its error of 1e-4 nats
_LINE_ROWS = 2_000  # in one column a lattice is as good as exact, so it takes over sooner
_FEW_POINTS = 64  # fewer exact sums than this cost less than sorting the rows
_FARTHEST = 1e150  # bandwidths: its square is still a float
_ONE_SCALE = np.ones(1)


@dataclass(frozen=True, eq=False)
class KernelDensity(ContinuousDensity, kind="kde"):
    """A Gaussian kernel on each row. The sum is exact, or is read off a lattice that vouches for its accuracy."""

    rows: Floats  # (n, d)
    factor: Floats  # (d, d): H's lower Cholesky factor
    weights: Floats | None = None  # (n,), summing to 1
    widths: Floats | None = None  # (n,)

    @property
    def n_numbers(self) -> int:
        return int(self.rows.shape[1])

    @cached_property
    def cost(self) -> float:
        return 100.0 if self._uses_lattice else 30 + len(self.rows) * (1 + self.n_numbers / 12)

    @property
    def kernels(self) -> int:
        return len(self.rows)

    @cached_property
    def _uses_lattice(self) -> bool:
        return self.widths is None and len(self.rows) > {1: _LINE_ROWS, 2: LATTICE_ROWS}.get(self.n_numbers, math.inf)

    @cached_property
    def _centre(self) -> Floats:
        return np.asarray(np.median(self.rows[:: 1 + len(self.rows) // 500], axis=0))

    @cached_property
    def _whitening(self) -> Floats:
        return np.ascontiguousarray(inverses(self.factor[None])[0].T)

    @cached_property
    def _log_constant(self) -> float:
        equal_weight = -math.log(len(self.rows)) if self.weights is None else 0.0
        return float(equal_weight - np.log(np.diag(self.factor)).sum() - 0.5 * self.n_numbers * math.log(2 * math.pi))

    def _whiten(self, x: Floats) -> Floats:
        whitened = (x - self._centre) @ self._whitening
        return np.maximum(np.minimum(whitened, _FARTHEST, out=whitened), -_FARTHEST, out=whitened)

    def _log_heights(self, d: int) -> Floats:
        """Each kernel's weight over its volume in `d` columns, apart from what all share."""
        heights = np.zeros(len(self.rows)) if self.weights is None else np.log(self.weights)
        return heights if self.widths is None else heights - d * np.log(self.widths)

    def _lay_out(self, order: Ints | slice) -> Sources:
        precisions = None if self.widths is None else self.widths[order] ** -2.0
        return Sources.of(self._whiten(self.rows[order]), self._log_heights(self.n_numbers)[order], precisions)

    @cached_property
    def _sources(self) -> Sources:
        return self._lay_out(slice(None))

    @cached_property
    def _sorted(self) -> tuple[Sources, Ints]:
        """Sources in compact tiles (strips along one column, cut along the other), and each row's place among them."""
        order = np.argsort(self.rows[:, 0])
        if self.n_numbers == 2:
            strips = np.array_split(order, math.isqrt(len(order) // 256) + 1)
            order = np.concatenate(
                [strip[np.argsort(self.rows[strip, 1])[:: (-1) ** i]] for i, strip in enumerate(strips)]
            )
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return self._lay_out(order), places

    @cached_property
    def _lattice(self) -> Lattice:
        return Lattice.of(self.rows, self.weights, self._centre, self._whitening)

    def _exact_log_sums(self, x: Floats) -> Floats:
        if self._uses_lattice and (len(x) > _FEW_POINTS or "_sorted" in vars(self)):
            return self._sorted[0].pruned_log_sums(self._whiten(x))
        return self._sources.log_sums(self._whiten(x), _ONE_SCALE)[:, 0]

    def log_pdf(self, x: Floats) -> Floats:
        if not self._uses_lattice:
            return self._exact_log_sums(x) + self._log_constant
        log_sums = self._lattice.log_sums(x)
        sparse = np.flatnonzero(np.isnan(log_sums))
        if len(sparse):
            log_sums[sparse] = self._exact_log_sums(x[sparse])
        return log_sums + self._log_constant

    def log_densities(self, x: Floats, bandwidths: Floats) -> Floats:
        """(bandwidths, points): the log-density with every kernel widened by each factor in turn."""
        log_sums = self._sources.log_sums(self._whiten(x), bandwidths**-2.0).T
        return np.asarray(log_sums + (self._log_constant - self.n_numbers * np.log(bandwidths))[:, None])

    def log_density_without_own(self, x: Floats, rows: Ints) -> Floats:
        log_rest = math.log1p(-1 / len(self.rows)) if self.weights is None else np.log1p(-self.weights[rows])
        whitened = self._whiten(x)
        offsets = ((whitened - self._whiten(self.rows[rows])) ** 2).sum(1)
        offsets /= 1 if self.widths is None else self.widths[rows] ** 2
        log_all = self.log_pdf(x) - self._log_constant
        own = np.exp(np.minimum(self._log_heights(self.n_numbers)[rows] - offsets / 2 - log_all, 0))
        log_sums = log_all + np.log1p(-np.minimum(own, 0.9))
        alone = own > 0.9  # subtracting would cancel, so sum again
        if alone.any():
            sources, places = self._sorted if self._uses_lattice else (self._sources, np.arange(len(self.rows)))
            log_sums[alone] = sources.pruned_log_sums(whitened[alone], skip=places[rows[alone]])
        return np.asarray(log_sums + self._log_constant - log_rest)

    def log_pdf_derivatives(self, x: Floats) -> Derivatives:
        log_sums, gradient, curvature = self._sources.derivatives(self._whiten(x), self._whitening)
        return Derivatives(log_sums + self._log_constant, gradient, curvature)

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self.rows), n, p=self.weights)
        noise = rng.standard_normal((n, self.n_numbers)) @ self.factor.T
        return np.asarray(self.rows[chosen] + (noise if self.widths is None else noise * self.widths[chosen, None]))

    def marginal(self, keep: Ints) -> Self:
        return replace(self, rows=np.ascontiguousarray(self.rows[:, keep]), factor=refactor(self.factor, keep))

    def conditional(self, given: Ints, values: Floats) -> tuple[Self, float]:
        rest, p = self.others(given), len(given)
        factor, known = refactor(self.factor, np.r_[given, rest]), self.marginal(given)
        whitened = known._whiten(values[None]) - known._whiten(known.rows)
        distances = (whitened**2).sum(1) / (1 if self.widths is None else self.widths**2)
        log_weights = self._log_heights(p) - distances / 2
        weights = np.exp(log_weights - log_weights.max())
        alive = weights > 1e-300
        rows = np.ascontiguousarray(self.rows[alive][:, rest] + whitened[alive] @ factor[p:, :p].T)
        widths = None if self.widths is None else self.widths[alive]
        density = type(self)(rows, factor[p:, p:].copy(), weights[alive] / weights[alive].sum(), widths)
        return density, float(log_sum_exp(log_weights)) + known._log_constant

    def as_mixture(self) -> Mixture:
        """The same density, with a matrix for each kernel. That takes more memory, and answers row by row sooner."""
        n = len(self.rows)
        factors = self.factor * (np.ones(n) if self.widths is None else self.widths)[:, None, None]
        log_weights = np.full(n, -math.log(n)) if self.weights is None else np.log(self.weights)
        return Mixture(log_weights, self.rows, factors, np.full(n, np.inf))

    def smoothed(self, columns: Ints) -> Self:
        spreads = robust_scale(self.rows, np.ones(len(self.rows)) if self.weights is None else self.weights)[1]
        return replace(self, factor=blurred(self.factor, columns, spreads))

    def landmarks(self, column: int) -> Floats:
        width = float(np.linalg.norm(self.factor[column]))
        return bump_landmarks(self.rows[:, column], width if self.widths is None else width * self.widths)
