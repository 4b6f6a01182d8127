"""A mixture whose components are a Student-t or Gaussian over the numbers, times a tree over any states."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Density, Derivatives, blurred, bump_landmarks, without
from densitas.densities.distributions import Distributions, StudentMixtures
from densitas.densities.states import StateTrees
from densitas.numerics import components, student
from densitas.numerics.components import Tiles
from densitas.numerics.parallel import for_blocks
from densitas.numerics.statistics import log_sum_exp, robust_scale
from densitas.numerics.triangular import inverses, refactor

# Rows are taken in blocks whose whitened values fit the L2 cache, but that are tall enough for BLAS to run at speed.
_BLOCK_FLOATS, _FEWEST_BLOCK_ROWS = 40_000, 32
_MOST_DOF = 1e30  # as good as infinite, and NumPy can draw with it
_REFACTOR_NS = 50  # for each entry of a scale matrix, to factor it anew and lay it out


@dataclass(frozen=True, eq=False)
class Mixture(Density, kind="mixture"):
    """K components over d numbers. Every marginal and conditional is another mixture, and is exact."""

    log_weights: Floats  # (K,)
    means: Floats  # (K, d)
    factors: Floats  # (K, d, d): the scale matrices' lower Cholesky factors
    dofs: Floats  # (K,): the degrees of freedom, infinite for a Gaussian
    states: StateTrees | None = None

    @classmethod
    def round(cls, means: Floats, sds: Floats, dof: float = np.inf) -> Self:
        """Equally weighted components with no correlation. `sds` broadcasts against `means`."""
        size, d = means.shape
        factors = np.broadcast_to(sds, means.shape)[:, :, None] * np.eye(d)
        return cls(np.full(size, -math.log(size)), means, factors, np.full(size, float(dof)))

    @classmethod
    def join(cls, parts: Sequence["Mixture"], weights: Sequence[float]) -> Self:
        """The weighted average of `parts`."""
        total, states = sum(weights), [part.states for part in parts if part.states is not None]
        return cls(
            np.concatenate([part.log_weights + math.log(w / total) for part, w in zip(parts, weights, strict=True)]),
            np.concatenate([part.means for part in parts]),
            np.concatenate([part.factors for part in parts]),
            np.concatenate([part.dofs for part in parts]),
            StateTrees.join(states) if states else None,
        )

    def widened(self, factor: float, dof: float) -> Self:
        """With every component `factor` times as wide, and with those degrees of freedom."""
        return replace(self, factors=self.factors * factor, dofs=np.full_like(self.dofs, dof))

    @property
    def n_numbers(self) -> int:
        return int(self.means.shape[1])

    @property
    def n_columns(self) -> int:
        return self.n_numbers + (0 if self.states is None else len(self.states.columns))

    @cached_property
    def cost(self) -> float:
        d = self.n_numbers
        return 30 + len(self.means) * (4 + d * (0.5 + d / 18)) + (0 if self.states is None else self.states.cost)

    @property
    def view_cost(self) -> float:
        return super().view_cost + len(self.means) * _REFACTOR_NS * (1 + self.n_numbers) ** 2

    @cached_property
    def pooled_covariance(self) -> Floats:
        """The average scale matrix: the data's shape within a cluster."""
        return np.asarray(np.tensordot(np.exp(self.log_weights), self.factors @ self.factors.transpose(0, 2, 1), 1))

    @cached_property
    def _tiles(self) -> Tiles:
        return Tiles.of(self.log_weights, self.means, inverses(self.factors), self.dofs)

    @cached_property
    def _precise_tiles(self) -> Tiles:
        return self._tiles.with_precisions()

    def _tiles_for(self, x: Floats) -> Tiles:
        return self._precise_tiles if np.isnan(x[:, : self.n_numbers]).any() else self._tiles

    @cached_property
    def _block_rows(self) -> int:
        tiles = self._tiles
        return max(_FEWEST_BLOCK_ROWS, _BLOCK_FLOATS // max(tiles.whitened_means[0].size, tiles.dofs.size))

    def _in_blocks(self, work: Callable[[slice], object], rows: int, passes: float = 1) -> None:
        for_blocks(work, rows, passes * self.cost, self._block_rows)

    def _state_terms(self, x: Floats) -> Floats:
        """(n, K and some padding): the log-probability of each row's states in each component."""
        terms = np.zeros((len(x), self._tiles.dofs.size))
        if self.states is not None:
            self.states.add_log_probabilities(x[:, self.n_numbers :], terms)
        return terms

    def _responsibilities(self, x: Floats, log_density: Floats) -> Floats:
        """(n, K and some padding). It writes the rows' log-densities too."""
        terms = self._state_terms(x)
        components.add_log_terms(x, self._tiles_for(x), terms)
        components.responsibilities(terms, log_density)
        return terms

    def log_density(self, x: Floats) -> Floats:
        out = np.empty(len(x))
        self._in_blocks(lambda rows: self._responsibilities(x[rows], out[rows]), len(x))
        return out

    def _averages(self, x: Floats, leaves_out: bool) -> Floats:
        out, tiles = np.empty((len(x), 2 * self.n_numbers + 1)), self._precise_tiles

        def work(rows: slice) -> None:
            components.average_over_components(x[rows], tiles, self._state_terms(x[rows]), leaves_out, out[rows])

        self._in_blocks(work, len(x), passes=3)
        return out

    def derivatives(self, x: Floats) -> Derivatives:
        out, d = self._averages(x, leaves_out=False), self.n_numbers
        if (gaps := np.isnan(x[:, :d])).any():
            out[:, :-1][np.tile(gaps, 2)] = 0
        return Derivatives(out[:, -1], out[:, :d], out[:, d:-1])

    def log_densities_without_each(self, x: Floats) -> Floats:
        averages, d, out = self._averages(x, leaves_out=True), self.n_numbers, np.empty(x.shape)
        out[:, :d] = np.where(np.isnan(x[:, :d]), averages[:, -1:], averages[:, :d])

        def without_each_state(rows: slice) -> None:
            numeric, total = np.zeros((len(x[rows]), self._tiles.dofs.size)), np.empty(len(x[rows]))
            components.add_log_terms(x[rows], self._tiles_for(x[rows]), numeric)
            for column in range(d, self.n_columns):
                components.responsibilities(numeric + self._state_terms(without(x[rows], column)), total)
                out[rows, column] = total

        if self.states is not None:
            self._in_blocks(without_each_state, len(x), passes=self.n_columns - d)
        return out

    def predict_number(self, x: Floats, column: int) -> tuple[Distributions, Floats]:
        """Each component's conditional is a Student-t, with one more degree of freedom for each observed number."""
        x, tiles, log_evidence = without(x, column), self._precise_tiles, np.empty(len(x))
        dofs, dof_numbers = np.unique(tiles.dofs.ravel(), return_inverse=True)
        extras, extra_numbers = np.unique((~np.isnan(x[:, : self.n_numbers])).sum(axis=1), return_inverse=True)
        table_numbers, blocks = dof_numbers * len(extras), {}

        def work(rows: slice) -> None:
            resp = self._state_terms(x[rows])
            locations, scales = np.empty((2, *resp.shape))
            components.condition(x[rows], tiles, column, resp, locations, scales)
            components.responsibilities(resp, log_evidence[rows])
            blocks[rows.start] = student.keep_leading(resp, locations, scales, table_numbers, extra_numbers[rows])

        self._in_blocks(work, len(x), passes=2)
        parts = [blocks[start] for start in sorted(blocks)]
        return StudentMixtures.join(parts, np.add.outer(dofs, extras).ravel()), log_evidence

    def predict_state(self, x: Floats, column: int) -> tuple[Floats, Floats]:
        states, d = self.states, self.n_numbers
        assert states is not None
        x, log_evidence, blocks = without(x, column), np.empty(len(x)), {}

        def work(rows: slice) -> None:
            resp = self._responsibilities(x[rows], log_evidence[rows])
            blocks[rows.start] = states.posterior(x[rows, d:], column - d, resp)

        self._in_blocks(work, len(x), passes=3)
        return np.concatenate([blocks[start] for start in sorted(blocks)]), log_evidence

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        counts = rng.multinomial(n, np.exp(self.log_weights - log_sum_exp(self.log_weights)))
        dofs = np.repeat(np.minimum(self.dofs, _MOST_DOF), counts)
        draws = rng.standard_normal((n, self.n_numbers)) * np.sqrt(dofs / rng.chisquare(dofs))[:, None]
        ends = np.cumsum(counts)
        for k in np.flatnonzero(counts):
            rows = slice(ends[k] - counts[k], ends[k])
            draws[rows] = draws[rows] @ self.factors[k].T + self.means[k]
        if self.states is not None:
            draws = np.hstack([draws, self.states.sample(np.repeat(np.arange(len(counts)), counts), rng)])
        return np.take(draws, rng.permutation(n), axis=0)

    def marginal(self, keep: Ints) -> Self:
        d = self.n_numbers
        numbers, states = keep[keep < d], self.states and self.states.marginal(keep[keep >= d] - d)
        means = np.ascontiguousarray(self.means[:, numbers])
        return replace(self, means=means, factors=refactor(self.factors, numbers), states=states)

    def conditional(self, given: Ints, values: Floats) -> tuple[Self, float]:
        d, is_number = self.n_numbers, given < self.n_numbers
        known, p = given[is_number], int(is_number.sum())
        rest = np.setdiff1d(np.arange(d), known)
        factors = refactor(self.factors, np.r_[known, rest])
        of_known = type(self)(self.log_weights, self.means[:, known], factors[:, :p, :p].copy(), self.dofs)
        terms = of_known._state_terms(values[None])
        components.add_log_terms(values[None, is_number].copy(), of_known._tiles, terms)
        log_weights, states = terms[0, : len(self.means)], self.states
        if states is not None and p < len(given):
            states, log_probabilities = states.conditional(given[~is_number] - d, values[~is_number])
            log_weights += log_probabilities
        evidence = float(log_sum_exp(log_weights))

        whitened = np.einsum("kij,kj->ki", inverses(of_known.factors), values[is_number] - of_known.means)
        means = self.means[:, rest] + np.einsum("kij,kj->ki", factors[:, p:, :p], whitened)
        widening = np.sqrt(1 + ((whitened**2).sum(axis=1) - p) / (self.dofs + p))
        factors = factors[:, p:, p:] * widening[:, None, None]
        return type(self)(log_weights - evidence, means.copy(), factors.copy(), self.dofs + p, states), evidence

    def smoothed(self, columns: Ints) -> Self:
        spreads = np.hypot(
            robust_scale(self.means, np.exp(self.log_weights))[1], np.diag(self.pooled_covariance) ** 0.5
        )
        return replace(self, factors=blurred(self.factors, columns, spreads))

    def landmarks(self, column: int) -> Floats:
        return bump_landmarks(self.means[:, column], np.linalg.norm(self.factors[:, column], axis=1))
