"""A mixture whose components are a Student-t or Gaussian over the numbers, times a tree over any states."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.densities.base import Density, Derivatives, blurred, bump_landmarks
from densitas.densities.distributions import Interleaved, StudentMixtures
from densitas.densities.predictions import Predictions
from densitas.densities.states import StateTrees
from densitas.densities.weighing import Places, Weighed, Weigher
from densitas.numerics import components, student
from densitas.numerics.completions import complete, normal_scores
from densitas.numerics.statistics import log_sum_exp, robust_scale
from densitas.numerics.triangular import inverses, refactor

_PASSES_OF_DERIVATIVES = 3  # their cost, in careful log-densities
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
    def join(cls, parts: Sequence["Mixture"], weights: Sequence[float]) -> "Mixture":
        """The weighted average of `parts`."""
        if len(parts) == 1:
            return parts[0]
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

    @property
    def cost(self) -> float:
        return self._weigher.quick_cost

    @property
    def derivatives_cost(self) -> float:
        return _PASSES_OF_DERIVATIVES * self._weigher.careful_cost

    @property
    def view_cost(self) -> float:
        return super().view_cost + len(self.means) * _REFACTOR_NS * (1 + self.n_numbers) ** 2

    @cached_property
    def pooled_covariance(self) -> Floats:
        """The average scale matrix: the data's shape within a cluster."""
        return np.asarray(np.tensordot(np.exp(self.log_weights), self.factors @ self.factors.transpose(0, 2, 1), 1))

    @cached_property
    def _weigher(self) -> Weigher:
        return Weigher(self.log_weights, self.means, self.factors, self.dofs, self.states)

    def log_density(self, x: Floats) -> Floats:
        out = np.empty(len(x))
        self._weigher.weigh(x, lambda rows, weights: out.__setitem__(rows, weights.log_density))
        return out

    def _averages(self, x: Floats, leaves_out: bool) -> Floats:
        out, weigher = np.empty((len(x), 2 * self.n_numbers + 1)), self._weigher

        def work(rows: slice) -> None:
            terms = weigher.state_terms(x[rows])
            components.average_over_components(x[rows], weigher.precise_tiles, terms, leaves_out, out[rows])

        weigher.in_careful_blocks(work, len(x), _PASSES_OF_DERIVATIVES)
        return out

    def derivatives(self, x: Floats) -> Derivatives:
        out, d = self._averages(x, leaves_out=False), self.n_numbers
        if (gaps := np.isnan(x[:, :d])).any():
            out[:, :-1][np.tile(gaps, 2)] = 0
        return Derivatives(out[:, -1], out[:, :d], out[:, d:-1])

    def log_densities_without_each(self, x: Floats) -> Floats:
        d, states, out = self.n_numbers, self.states, np.empty(x.shape)
        if d:
            averages = self._averages(x, leaves_out=True)
            out[:, :d] = np.where(np.isnan(x[:, :d]), averages[:, -1:], averages[:, :d])
        if states is not None:

            def take(rows: Places, weights: Weighed) -> None:
                out[rows, d:] = weights.log_density[:, None] + states.surprises(x[rows, d:], weights.resp)

            self._weigher.weigh(x, take, resp=True)
        return out

    def predict_cells(self, x: Floats, wanted: Bools) -> Predictions:
        """A row's components are weighed once, for all its cells.

        In each, a number's conditional is a Student-t, with one more degree of freedom for each observed number.
        """
        d, states, every_row, log_evidence = self.n_numbers, self.states, np.arange(len(x)), np.empty(len(x))
        dofs, dof_numbers = np.unique(self.dofs, return_inverse=True)
        extras, extra_numbers = np.unique((~np.isnan(x[:, :d])).sum(axis=1), return_inverse=True)
        table_numbers = dof_numbers * len(extras)
        blocks: dict[int, list[tuple[Ints, Any]]] = {j: [] for j in np.flatnonzero(wanted.any(axis=0)).tolist()}

        def take(rows: Places, weights: Weighed) -> None:
            log_evidence[rows] = weights.log_density
            for j in np.flatnonzero(wanted[rows].any(axis=0)).tolist():
                own = every_row[rows][wanted[rows, j]]
                resp = weights.resp if len(own) == len(weights.resp) else weights.resp[wanted[rows, j]]
                if j < d:
                    found = student.keep_leading(resp, *weights.conditionals[j], table_numbers, extra_numbers[own])
                    blocks[j].append((own, found))
                elif states is not None:
                    blocks[j].append((own, states.posterior(x[own, d:], j - d, resp)))

        self._weigher.weigh(x, take, resp=True, targets=wanted[:, :d])
        out, tables = Predictions({}, {}, log_evidence), student.cdf_tables(np.add.outer(dofs, extras).ravel())
        for j, found in blocks.items():
            rows, parts = np.concatenate([own for own, _ in found]), [part for _, part in found]
            if j < d:
                out.numbers[j] = Interleaved([StudentMixtures.join(parts, tables)], [rows])
            else:
                out.states[j] = np.concatenate(parts)[np.argsort(rows)]
        return out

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

    def completions(self, x: Floats, count: int) -> tuple[Floats, Floats]:
        """For a mixture of numbers alone: `count` draws for each row's gaps; and its `log_density`.

        The draws are (count, n, d), and are spread evenly over the row's conditional, to integrate with. They come in
        pairs, of which there must be two or more.
        """
        out, log_density = np.empty((count, *x.shape)), np.empty(len(x))
        parameters = self.means, self._weigher.precisions, self.dofs, normal_scores(count // 2, self.n_numbers)

        def take(rows: Places, weights: Weighed) -> None:
            out[:, rows], log_density[rows] = complete(x[rows], weights.resp, *parameters), weights.log_density

        self._weigher.weigh(x, take, resp=True)
        return out, log_density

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
        terms = of_known._weigher.state_terms(values[None])
        components.add_log_terms(values[None, is_number].copy(), of_known._weigher.tiles, terms)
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
