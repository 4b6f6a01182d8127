"""Z in any number of columns, by adaptive importance sampling."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densitas.arrays import Floats
from densitas.densities.expansion import Expansion
from densitas.densities.mixture import Mixture
from densitas.densities.mixture_fitting import fit_mixture
from densitas.densities.partition.nodes import BUDGET_NS, MOST_NODES, TOLERANCE, Nodes, Partition, share_of_work
from densitas.numerics.statistics import effective_size, log_sum_exp, robust_scale, systematic

# The first guide covers the centres with a small mixture, none of it thinner than a share of their spread.
_COVER_COMPONENTS, _CENTRES_PER_COMPONENT, _THINNEST_COVER = 4, 30, 1 / 20
_COVER_WIDTHS, _COVER_WEIGHTS, _COVER_DOF = (1, 1.5, 3), (3, 2, 1), 10  # it is taken at each of these widths
_EXAMINED_CENTRES, _PEAKS = 2000, 8  # it also has a component on this many of the highest, and of the heaviest
_FIRST_BASE_SHARE, _LATER_BASE_SHARE = 0.6, 0.15  # of a proposal, before and after its guide has been fitted

_ROUNDS = 12  # of refitting the guide; one that is still uneven by then stays so
# The effective sample size over the draws, at which refitting stops: at once, or when it has stopped rising.
_GOOD_EFFICIENCY, _FAIR_EFFICIENCY = 0.25, 0.03
_TEMPERING = 0.8  # the power that the weights are raised to, again and again, until enough draws count
_NEGLIGIBLE_LOG_WEIGHT = -12  # under the largest, at which a draw is left out of the refit
_MOST_COMPONENTS, _REFIT_WIDTH, _REFIT_DOF = 12, 1.05, 20  # a refit is a little wide, which keeps the weights bounded
_GUIDE_WEIGHTS = (4, 3, 2, 1)  # of the diagonal refit, the tied one, the last guide and the first

# The draws in a round of refitting, and in a batch of the estimate: for a model's Z, and for a looser one.
_ROUND_DRAWS, _BATCH_DRAWS, _LOOSE_ROUND_DRAWS, _LOOSE_BATCH_DRAWS = 4000, 10_000, 1500, 2000


@dataclass(frozen=True)
class Proposal:
    """A share of q₀, which bounds the weights in the tails, and a guide to where the tilt puts its mass."""

    base: Mixture
    guide: Mixture
    base_share: float

    @cached_property
    def mixture(self) -> Mixture:
        """The proposal's own density."""
        if self.base_share == 1:
            return self.base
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
    equal, size = np.ones(len(centres)), min(_COVER_COMPONENTS, 1 + len(centres) // _CENTRES_PER_COMPONENT)
    thinnest = _THINNEST_COVER * robust_scale(centres, equal)[1]
    fit = fit_mixture(centres, equal, size, rng, "diagonal", resolutions=thinnest)
    return Mixture.join([fit.widened(factor, _COVER_DOF) for factor in _COVER_WIDTHS], _COVER_WEIGHTS)


def _peaks(base: Mixture, f: Expansion) -> Mixture:
    """A narrow component on each centre where a spike might hide mass, sized and weighted by Laplace's method."""
    centres = f.centres[systematic(np.ones(len(f.centres)), min(len(f.centres), _EXAMINED_CENTRES))]
    own, tilt, d = base.derivatives(centres), f.derivatives(centres), base.n_numbers
    sds = np.minimum(np.maximum(-(own.curvature + tilt.curvature), 1e-300) ** -0.5, f.width)
    log_masses = own.value + tilt.value + np.log(sds).sum(1)
    top = np.union1d(np.argsort(-log_masses)[:_PEAKS], np.argsort(-tilt.value)[:_PEAKS])
    return Mixture.round(centres[top], sds[top], dof=4 + d / 2)  # in many columns, heavy tails would waste the draws


def _refits(points: Floats, log_weights: Floats, rng: np.random.Generator) -> list[Mixture]:
    """Mixtures fitted to weighted draws. Weights too uneven to fit to are tempered first."""
    draws_per_component = 10 * points.shape[1] + 20  # several for each of its parameters
    while effective_size(np.exp(log_weights)) < min(len(points) / 8, draws_per_component + 80):
        log_weights = log_weights * _TEMPERING
    useful = log_weights > _NEGLIGIBLE_LOG_WEIGHT
    points, weights = points[useful], np.exp(log_weights[useful])
    size = int(min(_MOST_COMPONENTS, 1 + effective_size(weights) / draws_per_component))
    fits = (fit_mixture(points, weights, size, rng, covariance) for covariance in ("diagonal", "tied"))
    return [fit.widened(_REFIT_WIDTH, _REFIT_DOF) for fit in fits]


def adapt(base: Mixture, f: Expansion, rng: np.random.Generator, draws: int = _ROUND_DRAWS) -> Proposal:
    """Refit the guide to its own weighted draws, until the weights are even or stop getting more so."""
    first = Mixture.join([cover(f.centres, rng), _peaks(base, f)], [2, 1])
    proposal, best_efficiency = Proposal(base, first, _FIRST_BASE_SHARE), 0.0
    for _ in range(_ROUNDS):
        nodes = proposal.draw(draws, rng)
        log_weights = nodes.log_base_masses + f(nodes.points)
        log_weights -= log_weights.max()
        efficiency = effective_size(np.exp(log_weights)) / draws
        if efficiency > _GOOD_EFFICIENCY or _FAIR_EFFICIENCY < efficiency < best_efficiency:
            break
        best_efficiency = max(best_efficiency, efficiency)
        guide = Mixture.join([*_refits(nodes.points, log_weights, rng), proposal.guide, first], _GUIDE_WEIGHTS)
        proposal = Proposal(base, guide, _LATER_BASE_SHARE)
    # A later round that looks less even may only have found mass that the earlier ones missed, and it covers them.
    return proposal


def _estimate(log_base_masses: Floats, tilt: Floats) -> Partition:
    """The better of two: the plain sum of the weights, and its ratio to q₀'s, whose own integral is known."""
    log_total, log_known = float(log_sum_exp(log_base_masses + tilt)), float(log_sum_exp(log_base_masses))
    shares = np.exp(log_base_masses + tilt - log_total)
    plain = Partition(log_total, float(np.linalg.norm(shares - 1 / len(shares))))
    ratio = Partition(log_total - log_known, float(np.linalg.norm(shares - np.exp(log_base_masses - log_known))))
    return min(plain, ratio, key=lambda partition: partition.standard_error)


def by_sampling(base: Mixture, f: Expansion, tolerance: float) -> Partition:
    """Draw batches until the standard error is half of `tolerance`, or the budget could not bring it near."""
    rng, is_loose = np.random.default_rng(0), tolerance > TOLERANCE
    proposal = adapt(base, f, rng, _LOOSE_ROUND_DRAWS if is_loose else _ROUND_DRAWS)
    most = min(MOST_NODES, BUDGET_NS / (proposal.mixture.cost + f.cost)) * share_of_work(tolerance)
    batch, batches = _LOOSE_BATCH_DRAWS if is_loose else _BATCH_DRAWS, []
    while True:
        nodes = proposal.draw(batch, rng)
        batches.append([nodes.log_base_masses, f(nodes.points)])
        log_base_masses, tilt = np.concatenate(batches, axis=1)
        partition = _estimate(log_base_masses - math.log(len(batches)), tilt)
        error_within_budget = partition.standard_error * math.sqrt(len(tilt) / max(most, batch))
        if partition.standard_error < tolerance / 2 or len(tilt) >= most or error_within_budget > 2 * tolerance:
            return partition
