"""A Gaussian kernel density estimate: p(x) = Σₐ weightₐ·N(x; rowₐ, widthₐ²·H)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Derivatives, without
from densitas.densities.continuous import ContinuousDensity, patterns_of
from densitas.densities.distributions import Distributions, Interleaved, StudentMixtures
from densitas.densities.kde.base import KernelSum
from densitas.densities.mixture import Mixture
from densitas.numerics.components import responsibilities
from densitas.numerics.kernel import TILE_ROWS, Sources, kernel_matrices
from densitas.numerics.lattice import Lattice
from densitas.numerics.parallel import for_blocks
from densitas.numerics.statistics import log_sum_exp
from densitas.numerics.student import cdf_tables, keep_leading
from densitas.numerics.triangular import inverses, refactor

LATTICE_ROWS = 50_000  # in two columns, beyond which a lattice's speed is worth its error of 1e-4 nats
_LINE_ROWS = 2_000  # in one column a lattice is as good as exact, so it takes over sooner
_FEW_POINTS = 64  # fewer exact sums than this cost less than sorting the rows
_FARTHEST = 1e150  # bandwidths: its square is still a float
_CENTRE_ROWS = 500  # whose median is taken off the rows, so that a far origin costs no digits
_MOST_OWN_SHARE = 0.9  # of the density at a row, that can be taken off as its own kernel's before digits cancel
_LEAST_WEIGHT = 1e-300  # of the largest, under which a conditional drops a kernel
_BLOCK_PAIRS = 50_000  # of a row and a kernel, that are weighed at once: their four matrices are near the L2 cache
_CONDITIONAL_NS = 6  # for each such pair
_ONE_SCALE = np.ones(1)


@dataclass(frozen=True, eq=False)
class KernelDensity(KernelSum, ContinuousDensity, kind="kde"):
    """A Gaussian kernel on each row. The sum is exact, or is read off a lattice that vouches for its accuracy."""

    @cached_property
    def cost(self) -> float:
        return 100.0 if self._uses_lattice else 30 + len(self.rows) * (1 + self.n_numbers / 12)

    @cached_property
    def _uses_lattice(self) -> bool:
        return self.widths is None and len(self.rows) > {1: _LINE_ROWS, 2: LATTICE_ROWS}.get(self.n_numbers, math.inf)

    @cached_property
    def _centre(self) -> Floats:
        return np.asarray(np.median(self.rows[:: 1 + len(self.rows) // _CENTRE_ROWS], axis=0))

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
            strips = np.array_split(order, math.isqrt(len(order) // TILE_ROWS) + 1)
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
        log_sums = self._sources.log_sums(self._whiten(x), bandwidths**-2.0).T
        return np.asarray(log_sums + (self._log_constant - self.n_numbers * np.log(bandwidths))[:, None])

    def log_density_without_own(self, x: Floats, rows: Ints) -> Floats:
        log_rest = math.log1p(-1 / len(self.rows)) if self.weights is None else np.log1p(-self.weights[rows])
        whitened = self._whiten(x)
        offsets = ((whitened - self._whiten(self.rows[rows])) ** 2).sum(1)
        offsets /= 1 if self.widths is None else self.widths[rows] ** 2
        log_all = self.log_pdf(x) - self._log_constant
        own = np.exp(np.minimum(self._log_heights(self.n_numbers)[rows] - offsets / 2 - log_all, 0))
        log_sums = log_all + np.log1p(-np.minimum(own, _MOST_OWN_SHARE))
        alone = own > _MOST_OWN_SHARE
        if alone.any():
            sources, places = self._sorted if self._uses_lattice else (self._sources, np.arange(len(self.rows)))
            log_sums[alone] = sources.pruned_log_sums(whitened[alone], skip=places[rows[alone]])
        return np.asarray(log_sums + self._log_constant - log_rest)

    def log_pdf_derivatives(self, x: Floats) -> Derivatives:
        log_sums, gradient, curvature = self._sources.derivatives(self._whiten(x), self._whitening)
        return Derivatives(log_sums + self._log_constant, gradient, curvature)

    def _noise(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((n, self.n_numbers))

    def conditional(self, given: Ints, values: Floats) -> tuple[Self, float]:
        rest, p = self.others(given), len(given)
        factor, known = refactor(self.factor, np.r_[given, rest]), self.marginal(given)
        whitened = known._whiten(values[None]) - known._whiten(known.rows)
        distances = (whitened**2).sum(1) / (1 if self.widths is None else self.widths**2)
        log_weights = self._log_heights(p) - distances / 2
        weights = np.exp(log_weights - log_weights.max())
        alive = weights > _LEAST_WEIGHT
        rows = np.ascontiguousarray(self.rows[alive][:, rest] + whitened[alive] @ factor[p:, :p].T)
        widths = None if self.widths is None else self.widths[alive]
        density = type(self)(rows, factor[p:, p:].copy(), weights[alive] / weights[alive].sum(), widths)
        return density, float(log_sum_exp(log_weights)) + known._log_constant

    def as_mixture(self) -> Mixture:
        """The same density, with a matrix for each kernel. That takes more memory, and can join other mixtures."""
        factors = self.factor * self.row_widths[:, None, None]
        return Mixture(np.log(self.row_weights), self.rows, factors, np.full(len(self.rows), np.inf))

    def predict_number(self, x: Floats, column: int) -> tuple[Distributions, Floats]:
        """Exactly. Each row may keep every kernel, so callers ask for few rows at a time."""
        x, log_evidence, parts, numbers = without(x, column), np.empty(len(x)), [], []
        for rows, given in patterns_of(x):
            part, log_evidence[rows] = self._conditionals(x[np.ix_(rows, given)], given, column)
            parts.append(part)
            numbers.append(rows)
        return Interleaved(parts, numbers), log_evidence

    def _conditionals(self, values: Floats, given: Ints, column: int) -> tuple[Distributions, Floats]:
        """Every kernel's conditional is a normal, and they all have the same regression on the `given` columns."""
        known, p, size = self.marginal(given), len(given), len(self.rows)
        *slopes, scale = refactor(self.factor, np.r_[given, column])[-1]
        points, sources = known._whiten(values), known._whiten(known.rows)
        height = min(max(_BLOCK_PAIRS // size, 1), len(values))
        intercepts = np.tile(self.rows[:, column] - sources @ slopes, (height, 1))
        variances = np.tile((scale * self.row_widths) ** 2, (height, 1))
        log_heights, rates = self._log_heights(p), -0.5 / self.row_widths**2
        log_sums, blocks, zeros = np.empty(len(values)), {}, np.zeros(max(size, height), np.int64)

        def work(rows: slice) -> None:
            terms = kernel_matrices(points[rows], sources, 0.0)[1] if p else np.zeros((len(points[rows]), size))
            terms *= rates
            terms += log_heights
            responsibilities(terms, log_sums[rows])
            kept = blocks[rows.start] = keep_leading(terms, intercepts, variances, zeros, zeros)
            kept.locations[:] += np.repeat(points[rows] @ slopes, np.diff(kept.starts))

        for_blocks(work, len(values), _CONDITIONAL_NS * size, height)
        normals = StudentMixtures.join([blocks[start] for start in sorted(blocks)], cdf_tables(np.array([np.inf])))
        return normals, log_sums + known._log_constant
