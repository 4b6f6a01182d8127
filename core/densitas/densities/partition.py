"""The normaliser Z = ∫ q₀·exp(f): by quadrature in one or two columns, and by importance sampling above that."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from densitas.arrays import Floats
from densitas.densities.base import bump_landmarks
from densitas.densities.expansion import Expansion
from densitas.densities.mixture import Mixture
from densitas.densities.mixture_fitting import fit_mixture
from densitas.numerics.statistics import effective_size, log_sum_exp, robust_scale, systematic

TOLERANCE = 0.01  # on the standard error of log Z

_ORDERS = (4, 6, 9, 14, 22, 34)  # of the Gauss–Legendre rule on each panel, tried in turn until Z settles
_QUICK_NS, _BUDGET_NS = 2e8, 6e9  # of work: to spend on digits beyond the tolerance, and at most
_MOST_NODES = 2_000_000  # which bounds the memory
_ROUNDS = 12  # of refitting the proposal; one that is still uneven by then stays so


class Partition(NamedTuple):
    """An estimate of log Z."""

    log_value: float
    standard_error: float


class Nodes(NamedTuple):
    """Points and weights, such that ∫ g ≈ Σ exp(log_volumes)·g(points)."""

    points: Floats
    log_volumes: Floats
    log_base: Floats


def axis_rule(base: Mixture, f: Expansion, column: int, order: int) -> tuple[Floats, Floats]:
    """Gauss–Legendre nodes and weights on panels that follow the bumps of q₀ and f, and widen into the tails."""
    marks = np.union1d(base.landmarks(column), bump_landmarks(f.centres[:, column], f.width / 2))
    reach = np.diff(marks)[[0, -1], None] * 3.0 ** np.arange(9 if np.isfinite(base.dofs).any() else 3)
    marks = np.r_[marks[0] - reach[0, ::-1], marks, marks[-1] + reach[1]]
    nodes, weights = np.polynomial.legendre.leggauss(order)
    halves = np.diff(marks)[:, None] / 2
    return (marks[:-1, None] + halves * (1 + nodes)).ravel(), (halves * weights).ravel()


def quadrature_nodes(base: Mixture, f: Expansion, order: int, budget_ns: float = _BUDGET_NS) -> Nodes | None:
    """None if they would cost too much, or cannot resolve q₀, as when it is a thin ridge."""
    if base.n_numbers > 2:
        return None
    axes, weights = zip(*(axis_rule(base, f, j, order) for j in range(base.n_numbers)), strict=True)
    if math.prod(map(len, axes)) > min(_MOST_NODES, budget_ns / (base.cost + f.cost)):
        return None
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, base.n_numbers)
    nodes = Nodes(points, np.ravel(reduce(np.add.outer, map(np.log, weights))), base.log_density(points))
    return nodes if abs(log_sum_exp(nodes.log_volumes + nodes.log_base)) < 5e-3 else None


def _by_quadrature(base: Mixture, f: Expansion, tolerance: float) -> Partition | None:
    """Raise the order until it settles: to 1e-8 while that is quick. The last change stands for the error.

    Over a fitted q₀, sampling is already accurate, so it takes over where the panels would be many.
    """
    value = error = math.inf
    budget = (_BUDGET_NS if len(base.means) == 1 else _QUICK_NS) * (TOLERANCE / tolerance) ** 2
    for order in _ORDERS:
        nodes = quadrature_nodes(base, f, order, min(budget, _QUICK_NS) if error < tolerance / 10 else budget)
        if nodes is None:
            break
        log_masses = nodes.log_volumes + nodes.log_base
        known = float(log_sum_exp(log_masses))
        estimate = float(log_sum_exp(log_masses + f(nodes.points))) - known
        value, error = estimate, abs(estimate - value)
        if error < (1e-8 if tolerance <= TOLERANCE else tolerance / 10):
            break
    return Partition(value, error) if error < tolerance / 10 else None


@dataclass(frozen=True)
class Proposal:
    """A share of q₀, which bounds the weights in the tails, and a guide to where the tilt puts its mass."""

    base: Mixture
    guide: Mixture
    base_share: float

    @property
    def mixture(self) -> Mixture:
        """The proposal's own density."""
        return Mixture.join([self.base, self.guide], [self.base_share, 1 - self.base_share])

    def draw(self, n: int, rng: np.random.Generator) -> Nodes:
        """n samples, weighted to integrate with."""
        if self.base_share == 1:  # q₀ cancels out of every weight
            return Nodes(self.base.sample(n, rng), np.full(n, -math.log(n)), np.zeros(n))
        from_base = rng.binomial(n, self.base_share)
        points = np.concatenate([self.base.sample(from_base, rng), self.guide.sample(n - from_base, rng)])
        log_base = self.base.log_density(points)
        log_guide = self.guide.log_density(points) + math.log1p(-self.base_share)
        return Nodes(points, -np.logaddexp(log_base + math.log(self.base_share), log_guide) - math.log(n), log_base)


def cover(centres: Floats, rng: np.random.Generator) -> Mixture:
    """A mixture over the centres at several widths, since a tilt's mass may lie anywhere between them and q₀."""
    equal = np.ones(len(centres))
    scale = robust_scale(centres, equal)[1]
    fit = fit_mixture(centres, equal, min(4, 1 + len(centres) // 30), rng, "diagonal", resolutions=scale / 20)
    return Mixture.join([fit.widened(factor, 10) for factor in (1, 1.5, 3)], [3, 2, 1])


def _peaks(base: Mixture, f: Expansion) -> Mixture:
    """A narrow component on each centre where a spike might hide mass, sized and weighted by Laplace's method."""
    centres = f.centres[systematic(np.ones(len(f.centres)), min(len(f.centres), 2000))]
    own, tilt, d = base.derivatives(centres), f.derivatives(centres), base.n_numbers
    sds = np.minimum(np.maximum(-(own.curvature + tilt.curvature), 1e-300) ** -0.5, f.width)
    log_masses = own.value + tilt.value + np.log(sds).sum(1)
    top = np.union1d(np.argsort(-log_masses)[:8], np.argsort(-tilt.value)[:8])
    return Mixture.round(centres[top], sds[top], dof=4 + d / 2)


def _estimate(nodes: Nodes, tilt: Floats) -> Partition:
    """The better of two: the plain mean of the weights, and their ratio to q₀'s, whose own integral is known."""
    log_plain = nodes.log_volumes + nodes.log_base
    log_total, log_known = float(log_sum_exp(log_plain + tilt)), float(log_sum_exp(log_plain))
    shares = np.exp(log_plain + tilt - log_total)
    plain = Partition(log_total, float(np.linalg.norm(shares - 1 / len(shares))))
    ratio = Partition(log_total - log_known, float(np.linalg.norm(shares - np.exp(log_plain - log_known))))
    return min(plain, ratio, key=lambda partition: partition.standard_error)


def adapt(base: Mixture, f: Expansion, rng: np.random.Generator, draws: int = 4000) -> Proposal:
    """Refit the guide to tempered importance weights, until the weights are even or stop getting more so."""
    first = Mixture.join([cover(f.centres, rng), _peaks(base, f)], [2, 1])
    proposal, tried = Proposal(base, first, 0.6), []
    for round_ in range(_ROUNDS):
        nodes = proposal.draw(draws, rng)
        log_weights = nodes.log_volumes + nodes.log_base + f(nodes.points)
        log_weights -= log_weights.max()
        efficiency = effective_size(np.exp(log_weights)) / draws
        tried.append((efficiency, round_, proposal))
        if efficiency > 0.25 or (efficiency > 0.03 and round_ > max(tried)[1]):
            break
        while effective_size(np.exp(log_weights)) < min(draws / 8, 100 + 10 * base.n_numbers):
            log_weights *= 0.8
        useful = log_weights > -12
        points, weights = nodes.points[useful], np.exp(log_weights[useful])
        size = int(min(12, 1 + effective_size(weights) / (10 * base.n_numbers + 20)))
        fits = [fit_mixture(points, weights, size, rng, form).widened(1.05, 20) for form in ("diagonal", "tied")]
        proposal = Proposal(base, Mixture.join([*fits, proposal.guide, first], [4, 3, 2, 1]), 0.15)
    # A later round that looks less even may only have found mass that the earlier ones missed, and it covers them.
    return proposal


def _by_sampling(base: Mixture, f: Expansion, tolerance: float) -> Partition:
    rng, exact = np.random.default_rng(0), tolerance <= TOLERANCE
    proposal = adapt(base, f, rng, 4000 if exact else 1500)
    most = min(_MOST_NODES, _BUDGET_NS / (proposal.mixture.cost + f.cost)) * (TOLERANCE / tolerance) ** 2
    batch, batches = 10_000 if exact else 2000, []
    while True:
        nodes = proposal.draw(batch, rng)
        batches.append([nodes.log_volumes, nodes.log_base, f(nodes.points)])
        log_volumes, log_base, tilt = np.concatenate(batches, axis=1)
        partition = _estimate(Nodes(nodes.points, log_volumes - math.log(len(batches)), log_base), tilt)
        hopeless = partition.standard_error**2 * len(tilt) > 4 * tolerance**2 * max(most, batch)
        if partition.standard_error < tolerance / 2 or len(tilt) >= most or hopeless:
            return partition


def log_partition(base: Mixture, f: Expansion, tolerance: float = TOLERANCE) -> Partition:
    """Seeded. Within a budget of work, it aims for a standard error well under `tolerance`."""
    return _by_quadrature(base, f, tolerance) or _by_sampling(base, f, tolerance)
