"""A base measure tilted by a kernel expansion: p = q₀·exp(f)/Z, the form of both SME and AME."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from densitas.arrays import Bools, Floats, Ints
from densitas.densities.base import Density, Derivatives, IntegrationCosts, bump_landmarks, without
from densitas.densities.continuous import BINS, Answers, ContinuousDensity
from densitas.densities.distributions import Distributions, Interleaved, Reweighted
from densitas.densities.expansion import Expansion
from densitas.densities.gap_integrals import GapIntegrals
from densitas.densities.marginal import Marginal
from densitas.densities.mixture import Mixture
from densitas.densities.partition import TOLERANCE, Nodes, Proposal, adapt, log_partition, quadrature_nodes
from densitas.limits import MOST_FITTED_COLUMNS
from densitas.numerics.kernel import kernel_matrices
from densitas.numerics.regression import fit_log_ratio
from densitas.numerics.statistics import effective_size, log_sum_exp, robust_scale, systematic

_DRAWS = 40_000  # weighted samples behind a marginal or a rejection ceiling: they give a marginal to about 0.3%
_FEWEST_DRAWS = 3000  # behind a marginal: 25 for each of its kernels
_FULL_DRAWS_UNEVENNESS = 0.1  # from which it needs them all
# A row's gaps are integrated out with these draws for each unit of the proposal's unevenness, and within these limits.
# A mild tilt's integral is then within about 0.01 nats.
_GAP_DRAWS_PER_UNEVENNESS, _GAP_DRAWS = 4000, (16, 512)
_MILD_UNEVENNESS = 0.25  # under which q₀'s own samples are worth four fifths of their number, and need no guide
_LOST_MASS = 5e-4  # that rejection sampling may misplace, where the weights pass its ceiling
_SPARE_SHARE, _SPARE_DRAWS = 1.1, 50  # drawn beyond what rejection should need, so that one batch is usually enough
_BATCH_FLOATS, _FLOATS_PER_DRAW = 4e6, 20  # that a batch may hold, and that each draw needs beside its columns
_VIEW_NS_PER_DRAW, _VIEW_EVALUATIONS_PER_DRAW = 5000, 8  # of a marginal: the fit of its kernels, and the points scored
# For estimates of cost, as benchmarks/costs.py measures them: a draw from the proposal, beside f; one of the base's
# quantiles; and the most proposals that are reckoned for one sample.
_NS_PER_DRAW, _NS_PER_QUANTILE, _MOST_PROPOSALS = 500, 1200, 200
_GLANCED_DRAWS = 50  # which tell a slight tilt from a strong one soon enough for an estimate of cost

_MARGINAL_ORDER, _MARGINAL_NS = 6, 1e9  # of the quadrature behind a marginal of two columns, and its budget of work
_MARGINAL_CENTRES = 120  # of the kernels that a marginal is fitted with: more only follow the samples' noise
_LEAST_OVERLAP = 0.7  # the probability that q₀ must share with p, to serve as a marginal's base
_EXACT_SHARPNESS = 8  # how much larger a marginal's s may be when its nodes have no noise
_NOISE_PENALTY, _LEAST_PENALTY = 10, 1e-9  # on its kernels: for each unit of the samples' variance, and at least

# A mild tilt's conditional is tabulated between these levels of its base's, at the levels halfway between them.
_SCORES = np.linspace(-5, 5, 127)
_LEVELS, _MIDDLE_LEVELS = np.r_[0, ndtr(_SCORES[1::2]), 1], ndtr(_SCORES[::2])


def _marginal_draws(unevenness: float) -> int:
    """The less p/q₀ varies, the fewer samples show its effect on a marginal to the same accuracy."""
    return int(np.clip(_DRAWS * unevenness / _FULL_DRAWS_UNEVENNESS, _FEWEST_DRAWS, _DRAWS))


def _gap_draws(unevenness: float) -> int:
    """Likewise for one row's gaps. They come in pairs."""
    return 2 * int(np.clip(_GAP_DRAWS_PER_UNEVENNESS * unevenness, *_GAP_DRAWS) / 2)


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

    @cached_property
    def _rough_unevenness(self) -> float:
        """For an estimate of cost. Where q₀ misses the mass, f may be flat at its samples, but not near log Z."""
        log_ratios = self._log_tilt(self.base.sample(_GLANCED_DRAWS, np.random.default_rng(0)))
        return float((log_ratios**2).mean())

    @property
    def integration_costs(self) -> IntegrationCosts:
        unevenness, draw = self._rough_unevenness, self.f.cost + _NS_PER_DRAW
        is_mild = unevenness < _MILD_UNEVENNESS
        return IntegrationCosts(
            sample=min(1 + 2 * unevenness, _MOST_PROPOSALS) * draw,
            gaps=self.base.derivatives_cost + _gap_draws(unevenness) * draw,
            conditional=len(_MIDDLE_LEVELS) * (draw + _NS_PER_QUANTILE) if is_mild else BINS * self.cost,
        )

    @property
    def view_cost(self) -> float:
        """A marginal weighs its samples, is fitted to them, and is then normalised."""
        draws = _marginal_draws(self._rough_unevenness) if self.n_numbers > 2 else _DRAWS
        return draws * (_VIEW_NS_PER_DRAW + _VIEW_EVALUATIONS_PER_DRAW * self.cost) + self.base.view_cost

    def log_pdf(self, x: Floats) -> Floats:
        return self.base.log_density(x) + self.f(x) - self.log_partition

    def log_pdf_derivatives(self, x: Floats) -> Derivatives:
        value, gradient, curvature = map(np.add, self.base.derivatives(x), self.f.derivatives(x))
        return Derivatives(value - self.log_partition, gradient, curvature)

    def _log_masses(self, nodes: Nodes) -> Floats:
        return nodes.log_base_masses + self._log_tilt(nodes.points)

    @cached_property
    def _unevenness(self) -> float:
        """The variance of p/q₀ over q₀'s own samples; infinite unless they account for all of Z."""
        nodes = Proposal(self.base, self.base, 1.0).draw(_DRAWS // 4, np.random.default_rng(0))
        masses = np.exp(np.minimum(self._log_masses(nodes), 0))
        return len(masses) / effective_size(masses) - 1 if abs(masses.sum() - 1) < TOLERANCE else math.inf

    @property
    def _is_mild(self) -> bool:
        return self._unevenness < _MILD_UNEVENNESS

    @cached_property
    def _proposal(self) -> Proposal:
        return (
            Proposal(self.base, self.base, 1.0) if self._is_mild else adapt(self.base, self.f, np.random.default_rng(0))
        )

    def _log_tilt(self, x: Floats) -> Floats:
        """log(p/q₀) at complete rows."""
        return self.f(x) - self.log_partition

    def _log_ratio(self, x: Floats) -> Floats:
        """The same, for p over the proposal."""
        return self._log_tilt(x) if self._is_mild else self.log_pdf(x) - self._proposal.mixture.log_density(x)

    @cached_property
    def _gap_integrals(self) -> GapIntegrals:
        masses = np.exp(self._draw(_FEWEST_DRAWS)[1])
        draws = _gap_draws(len(masses) / effective_size(masses) - 1)
        return GapIntegrals(self, self._proposal.mixture, self._log_ratio, draws)

    @property
    def _integrates_gaps(self) -> bool:
        """Otherwise every pattern of gaps has a fitted marginal, and they are few enough to keep."""
        return self.n_numbers - 1 > MOST_FITTED_COLUMNS

    def _integrals_for(self, x: Floats, chosen: Bools) -> Iterator[tuple[Ints, GapIntegrals]]:
        """The `chosen` rows in groups. Far from the centres p is q₀, whose tails the proposal's would overshoot."""
        is_far = self.f.vanishes(x)
        if len(far := np.flatnonzero(chosen & is_far)):
            yield far, GapIntegrals(self, self.base, self._log_tilt, _gap_draws(0))
        if len(near := np.flatnonzero(chosen & ~is_far)):
            yield near, self._gap_integrals

    def _by_pattern(self, x: Floats) -> Iterator[tuple[Ints, Ints, Answers]]:
        if not self._integrates_gaps:
            yield from super()._by_pattern(x)
            return
        gaps, columns = np.isnan(x).sum(axis=1), np.arange(self.n_numbers)
        if len(complete := np.flatnonzero(gaps == 0)):
            yield complete, columns, self
        for rows, integrals in self._integrals_for(x, (gaps > 0) & (gaps < self.n_numbers)):
            yield rows, columns, integrals

    def _draw(self, count: int) -> tuple[Nodes, Floats]:
        nodes = self._proposal.draw(count, np.random.default_rng(1))
        return nodes, self._log_masses(nodes)

    @cached_property
    def _ceiling(self) -> float:
        """Of p over the proposal, for rejection."""
        ratios = np.sort(np.exp(self._draw(_DRAWS)[1]) * _DRAWS)[::-1]
        excess = np.cumsum(ratios) - ratios * np.arange(1, _DRAWS + 1)
        return float(ratios[np.searchsorted(excess, _LOST_MASS * ratios.sum(), side="right") - 1])

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        kept, count = [], 0
        while count < n:
            wanted = (n - count) * self._ceiling * _SPARE_SHARE + _SPARE_DRAWS
            batch = int(min(wanted, _BATCH_FLOATS / (_FLOATS_PER_DRAW + self.n_numbers)))
            nodes = self._proposal.draw(batch, rng)
            accepted = rng.random(batch) * self._ceiling < np.exp(self._log_masses(nodes)) * batch
            kept.append(nodes.points[accepted])
            count += len(kept[-1])
        return np.concatenate(kept)[rng.permutation(count)[:n]]

    def marginal(self, keep: Ints) -> Density:
        """In one or two columns it is another tilt: a mixture's marginal, times kernels fitted to weighted nodes."""
        if len(keep) == self.n_numbers:
            f = self.f.restricted(keep[:0], np.empty(0), keep)
            return type(self)(self.base.marginal(keep), f, self.log_partition, self.log_partition_se)
        if len(keep) > MOST_FITTED_COLUMNS:
            return Marginal(self, keep, self.integration_costs.gaps)
        exact = quadrature_nodes(self.base, self.f, _MARGINAL_ORDER, _MARGINAL_NS)
        nodes, log_masses = (
            self._draw(_marginal_draws(self._unevenness)) if exact is None else (exact, self._log_masses(exact))
        )
        base, base_masses = self.base, np.exp(nodes.log_base_masses)
        masses = np.exp(log_masses - log_sum_exp(log_masses))
        if np.minimum(masses, base_masses).sum() < _LEAST_OVERLAP and not self._is_mild:
            base = self._proposal.mixture
            base_masses = np.exp(nodes.log_volumes + base.log_density(nodes.points))
        f = self._fit_log_ratio(nodes.points[:, keep].copy(), masses, base_masses, exact is not None)
        return self.normalised(base.marginal(keep), f)

    def _fit_log_ratio(self, points: Floats, masses: Floats, base_masses: Floats, is_exact: bool) -> Expansion:
        """The f that turns `base_masses` at the points into `masses`. They are quadrature's if `is_exact`."""
        if is_exact:  # the other column is summed out
            axis, index = np.unique(points[:, 0], return_inverse=True)
            points = axis[:, None]
            masses, base_masses = (np.bincount(index, each).astype(float) for each in (masses, base_masses))
        variance = float((robust_scale(points, masses)[1] ** 2).sum())
        s = max(2 * self.f.s, (_EXACT_SHARPNESS if is_exact else 1) / variance)
        # Exact masses are worth following into the tails, so their centres are chosen by a root of the mass.
        centres = np.unique(points[systematic(masses**0.25 if is_exact else masses, _MARGINAL_CENTRES)], axis=0)
        penalty = _LEAST_PENALTY + (0 if is_exact else _NOISE_PENALTY * float(((masses - base_masses) ** 2).sum()))
        features, gram = kernel_matrices(points, centres, s)[0], kernel_matrices(centres, centres, s)[0]
        return Expansion.of_kernels(centres, s, fit_log_ratio(features, gram, masses, base_masses, penalty))

    def conditional(self, given: Ints, values: Floats) -> tuple[Self, float]:
        base, evidence = self.base.conditional(given, values)
        tilt = self.normalised(base, self.f.restricted(given, values, self.others(given)))
        return tilt, evidence + tilt.log_partition - self.log_partition

    def predict_number(self, x: Floats, column: int) -> tuple[Distributions, Floats]:
        """Given all its other cells, a mild tilt only reweights a row's exact conditional under the base."""
        x, log_evidence, parts, numbers = without(x, column), np.empty(len(x)), [], []
        is_full = np.isnan(x).sum(axis=1) == 1
        is_sampled = (~is_full & self._integrates_gaps) | self.f.vanishes(x)
        is_quick = is_full & self._is_mild & ~is_sampled
        ways: list[tuple[Ints, Callable[[Floats, int], tuple[Distributions, Floats]]]] = [
            (np.flatnonzero(is_quick), self._reweight_base),
            (np.flatnonzero(~is_quick & ~is_sampled), super().predict_number),
            *((rows, integrals.predict_number) for rows, integrals in self._integrals_for(x, is_sampled)),
        ]
        for rows, predict in ways:
            if len(rows):
                part, log_evidence[rows] = predict(x[rows], column)
                parts.append(part)
                numbers.append(rows)
        return Interleaved(parts, numbers), log_evidence

    def _reweight_base(self, x: Floats, column: int) -> tuple[Distributions, Floats]:
        n, count = len(x), len(_MIDDLE_LEVELS)
        of_base, log_evidence = self.base.predict_number(x, column)
        middles = of_base.quantile(np.repeat(np.arange(n), count), np.tile(_MIDDLE_LEVELS, n)).reshape(n, count)
        log_ratios = np.empty((count, n))
        for level, values in enumerate(middles.T):
            x[:, column] = values
            log_ratios[level] = self._log_tilt(x)
        reweighted, log_means = Reweighted.of(of_base, _LEVELS, log_ratios)
        return reweighted, log_evidence + log_means

    def landmarks(self, column: int) -> Floats:
        return np.union1d(self.base.landmarks(column), bump_landmarks(self.f.centres[:, column], self.f.width / 2))
