"""A weighted average of densities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.densities.base import Density, Derivatives
from densitas.densities.distributions import AveragedDistributions, Distributions
from densitas.densities.mixture import Mixture
from densitas.densities.predictions import Predictions, averaged
from densitas.numerics import roots
from densitas.numerics.statistics import log_sum_exp

_COMBINING_NS = 20  # for each member and row


def _shares(log_densities: Floats, log_weights: Floats) -> tuple[Floats, Floats]:
    """Each part's share of each row, (parts, n), and the logarithm of their weighted sum.

    A row that every part finds impossible is shared by the weights alone.
    """
    total = log_sum_exp(log_densities + log_weights)
    with np.errstate(invalid="ignore"):
        return np.exp(np.where(total > -np.inf, log_densities - total, 0) + log_weights), total


def combine_derivatives(parts: Sequence[Derivatives], log_weights: Floats) -> Derivatives:
    """The derivatives of the logarithm of a weighted sum of densities. `log_weights` is (parts, 1) or (parts, n)."""
    shares, value = _shares(np.array([part.value for part in parts]), log_weights)
    gradient, curvature = np.zeros((2, *parts[0].gradient.shape))
    with np.errstate(over="ignore", invalid="ignore"):  # far away, a part with no share may overflow
        for part, share in zip(parts, shares[..., None], strict=True):
            gradient += np.where(share > 0, share * part.gradient, 0)
        for part, share in zip(parts, shares[..., None], strict=True):
            curvature += np.where(share > 0, share * (part.curvature + (part.gradient - gradient) ** 2), 0)
    return Derivatives(value, gradient, curvature)


@dataclass(frozen=True, eq=False)
class Stack(Density, kind="stack"):
    """Densities of the same columns, and their weights, which sum to 1."""

    members: tuple[Density, ...]
    log_weights: Floats

    @staticmethod
    def of(members: Sequence[Density], weights: Sequence[float]) -> Density:
        """The average, with all of its mixtures made into one, which is quicker to ask."""
        pairs = [(member, weight) for member, weight in zip(members, weights, strict=True) if weight > 0]
        mixtures = [(member, weight) for member, weight in pairs if isinstance(member, Mixture)]
        if len(mixtures) > 1:
            parts, shares = zip(*mixtures, strict=True)
            pairs = [(Mixture.join(parts, shares), sum(shares)), *(p for p in pairs if not isinstance(p[0], Mixture))]
        kept, shares = zip(*pairs, strict=True)
        return pairs[0][0] if len(pairs) == 1 else Stack(kept, np.log(np.array(shares) / sum(shares)))

    @property
    def n_numbers(self) -> int:
        return self.members[0].n_numbers

    @property
    def n_columns(self) -> int:
        return self.members[0].n_columns

    @cached_property
    def cost(self) -> float:
        return sum(member.cost + _COMBINING_NS for member in self.members)

    @property
    def derivatives_cost(self) -> float:
        return sum(member.derivatives_cost for member in self.members)

    @property
    def view_cost(self) -> float:
        return sum(member.view_cost for member in self.members)

    @property
    def kernels(self) -> int:
        return sum(member.kernels for member in self.members)

    @property
    def parts(self) -> list[Density]:
        return [part for member in self.members for part in member.parts]

    def _average(self, log_densities: Sequence[Floats]) -> Floats:
        """The members' arrays may have any one shape."""
        return log_sum_exp((np.array(log_densities).T + self.log_weights).T)

    def _posterior(self, log_densities: Sequence[Floats]) -> tuple[Floats, Floats]:
        return _shares(np.array(log_densities), self.log_weights[:, None])

    def log_density(self, x: Floats) -> Floats:
        return self._average([member.log_density(x) for member in self.members])

    def combine(self, x: Floats, evaluate: Callable[[Density, Floats], Floats]) -> Floats:
        return self._average([member.combine(x, evaluate) for member in self.members])

    def log_densities_without_each(self, x: Floats) -> Floats:
        return self._average([member.log_densities_without_each(x) for member in self.members])

    def derivatives(self, x: Floats) -> Derivatives:
        return combine_derivatives([member.derivatives(x) for member in self.members], self.log_weights[:, None])

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        counts = rng.multinomial(n, np.exp(self.log_weights) / np.exp(self.log_weights).sum())
        draws = [member.sample(count, rng) for member, count in zip(self.members, counts, strict=True) if count]
        return np.concatenate(draws)[rng.permutation(n)]

    def marginal(self, keep: Ints) -> Density:
        return Stack(tuple(member.marginal(keep) for member in self.members), self.log_weights)

    def conditional(self, given: Ints, values: Floats) -> tuple[Density, float]:
        members, evidences = zip(*(member.conditional(given, values) for member in self.members), strict=True)
        shares, evidence = self._posterior([np.array([evidence]) for evidence in evidences])
        return Stack.of(members, shares[:, 0].tolist()), float(evidence[0])

    def predict_cells(self, x: Floats, wanted: Bools) -> Predictions:
        parts = [member.predict_cells(x, wanted) for member in self.members]
        return averaged(parts, wanted, *self._posterior([part.log_evidence for part in parts]))

    def distribution(self) -> Distributions:
        parts = [member.distribution() for member in self.members]
        return AveragedDistributions(parts, np.exp(self.log_weights)[:, None], roots.TOLERANCE)

    def smoothed(self, columns: Ints) -> Density:
        return Stack(tuple(member.smoothed(columns) for member in self.members), self.log_weights)

    def thinned(self) -> Density:
        return Stack(tuple(member.thinned() for member in self.members), self.log_weights)

    def landmarks(self, column: int) -> Floats:
        return np.unique(np.concatenate([member.landmarks(column) for member in self.members]))
