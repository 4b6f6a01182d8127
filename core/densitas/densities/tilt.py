"""A base measure tilted by a kernel expansion: p = q₀·exp(f)/Z, the form of both SME and AME."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Derivatives, bump_landmarks
from densitas.densities.continuous import ContinuousDensity
from densitas.densities.expansion import Expansion
from densitas.densities.mixture import Mixture
from densitas.densities.partition import TOLERANCE, Nodes, Proposal, adapt, log_partition, quadrature_nodes
from densitas.numerics.kernel import kernel_matrices
from densitas.numerics.regression import fit_log_ratio
from densitas.numerics.statistics import effective_size, log_sum_exp, robust_scale, systematic

_DRAWS = 40_000  # weighted samples behind a marginal or a rejection ceiling: they give a marginal to about 0.3%
_LOST_MASS = 5e-4  # that rejection sampling may misplace, where the weights pass its ceiling
_MARGINAL_CENTRES = 120  # of the kernels that a marginal is fitted with: more only follow the samples' noise
_VIEW_NS, _VIEW_EVALUATIONS = 1e8, 4 * _DRAWS  # of a marginal: the fit of its kernels, and the points that it scores


@dataclass(frozen=True, eq=False)
class Tilt(ContinuousDensity, kind="tilt"):
    """The `base` q₀, the function `f`, and log Z with its standard error."""

    base: Mixture
    f: Expansion
    log_partition: float
    log_partition_se: float

    @classmethod
    def normalised(cls, base: Mixture, f: Expansion, tolerance: float = TOLERANCE) -> Self:
        """Find Z, aiming for a standard error in log Z under `tolerance`."""
        return cls(base, f, *log_partition(base, f, tolerance))

    @property
    def n_numbers(self) -> int:
        return self.base.n_numbers

    @property
    def cost(self) -> float:
        return self.base.cost + self.f.cost

    @property
    def view_cost(self) -> float:
        """A marginal weighs its samples, is fitted to them, and is then normalised."""
        return _VIEW_NS + _VIEW_EVALUATIONS * self.cost

    def log_pdf(self, x: Floats) -> Floats:
        return self.base.log_density(x) + self.f(x) - self.log_partition

    def log_pdf_derivatives(self, x: Floats) -> Derivatives:
        value, gradient, curvature = map(np.add, self.base.derivatives(x), self.f.derivatives(x))
        return Derivatives(value - self.log_partition, gradient, curvature)

    def _log_masses(self, nodes: Nodes) -> Floats:
        return nodes.log_volumes + nodes.log_base + self.f(nodes.points) - self.log_partition

    @cached_property
    def _proposal(self) -> Proposal:
        """q₀ alone, if its own samples have even weights and account for all of Z."""
        rng, plain = np.random.default_rng(0), Proposal(self.base, self.base, 1.0)
        masses = np.exp(np.minimum(self._log_masses(plain.draw(_DRAWS // 4, rng)), 0))
        enough = abs(masses.sum() - 1) < 0.01 and effective_size(masses) > 0.8 * len(masses)
        return plain if enough else adapt(self.base, self.f, rng)

    def _draw(self) -> tuple[Nodes, Floats]:
        nodes = self._proposal.draw(_DRAWS, np.random.default_rng(1))
        return nodes, self._log_masses(nodes)

    @cached_property
    def _ceiling(self) -> float:
        """Of p over the proposal, for rejection."""
        ratios = np.sort(np.exp(self._draw()[1]) * _DRAWS)[::-1]
        excess = np.cumsum(ratios) - ratios * np.arange(1, _DRAWS + 1)
        return float(ratios[np.searchsorted(excess, _LOST_MASS * ratios.sum(), side="right") - 1])

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        kept, count = [], 0
        while count < n:
            batch = int(min((n - count) * self._ceiling * 1.1 + 50, 4e6 / (20 + self.n_numbers)))
            nodes = self._proposal.draw(batch, rng)
            accepted = rng.random(batch) * self._ceiling < np.exp(self._log_masses(nodes)) * batch
            kept.append(nodes.points[accepted])
            count += len(kept[-1])
        return np.concatenate(kept)[rng.permutation(count)[:n]]

    def marginal(self, keep: Ints) -> Self:
        """Another tilt: a mixture's marginal, times a kernel expansion fitted to the weighted nodes."""
        if len(keep) == self.n_numbers:
            f = self.f.restricted(keep[:0], np.empty(0), keep)
            return type(self)(self.base.marginal(keep), f, self.log_partition, self.log_partition_se)
        exact = quadrature_nodes(self.base, self.f, 6, budget_ns=1e9)
        nodes, log_masses = self._draw() if exact is None else (exact, self._log_masses(exact))
        base, masses, base_masses = (
            self.base,
            np.exp(log_masses - log_sum_exp(log_masses)),
            np.exp(nodes.log_volumes + nodes.log_base),
        )
        if np.minimum(masses, base_masses).sum() < 0.7 and self._proposal.base_share < 1:  # q₀ is too unlike p
            base = self._proposal.mixture
            base_masses = np.exp(nodes.log_volumes + base.log_density(nodes.points))
        points = np.ascontiguousarray(nodes.points[:, keep])
        if exact is not None:
            axis, index = np.unique(points[:, 0], return_inverse=True)
            points, masses, base_masses = axis[:, None], np.bincount(index, masses), np.bincount(index, base_masses)
        spread = float((robust_scale(points, masses)[1] ** 2).sum())
        s = max(2 * self.f.s, (1 if exact is None else 8) / spread)
        chosen = systematic(masses if exact is None else masses**0.25, _MARGINAL_CENTRES)
        centres = np.unique(points[chosen], axis=0)
        penalty = 1e-9 if exact is not None else float(((masses - base_masses) ** 2).sum()) * 10 + 1e-9
        features, gram = kernel_matrices(points, centres, s)[0], kernel_matrices(centres, centres, s)[0]
        values = fit_log_ratio(features, gram, masses, base_masses, penalty)
        return self.normalised(base.marginal(keep), Expansion.of_kernels(centres, s, values))

    def conditional(self, given: Ints, values: Floats) -> tuple[Self, float]:
        base, evidence = self.base.conditional(given, values)
        tilt = self.normalised(base, self.f.restricted(given, values, self.others(given)))
        return tilt, evidence + tilt.log_partition - self.log_partition

    def landmarks(self, column: int) -> Floats:
        return np.union1d(self.base.landmarks(column), bump_landmarks(self.f.centres[:, column], self.f.width / 2))
