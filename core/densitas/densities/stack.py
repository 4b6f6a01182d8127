"""A weighted average of densities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Density, Derivatives
from densitas.densities.mixture import Mixture
from densitas.numerics.statistics import log_sum_exp


@dataclass(frozen=True, eq=False)
class Stack(Density):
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
    def dimension(self) -> int:
        return self.members[0].dimension

    @cached_property
    def cost(self) -> float:
        return sum(member.cost + 20 for member in self.members)

    @property
    def kernels(self) -> int:
        return sum(member.kernels for member in self.members)

    def _combine(self, log_densities: Sequence[Floats]) -> Floats:
        return reduce(np.logaddexp, map(np.add, log_densities, self.log_weights))

    def log_density(self, x: Floats) -> Floats:
        return self._combine([member.log_density(x) for member in self.members])

    def log_density_without(self, x: Floats, rows: Ints) -> Floats:
        return self._combine([member.log_density_without(x, rows) for member in self.members])

    def derivatives(self, x: Floats) -> Derivatives:
        parts = [member.derivatives(x) for member in self.members]
        value = self._combine([part.value for part in parts])
        shares = [np.exp(part.value + w - value)[:, None] for part, w in zip(parts, self.log_weights, strict=True)]
        gradient, curvature = np.zeros(x.shape), np.zeros(x.shape)
        with np.errstate(over="ignore", invalid="ignore"):  # far away, a member with no share may overflow
            for part, share in zip(parts, shares, strict=True):
                gradient += np.where(share > 0, share * part.gradient, 0)
            for part, share in zip(parts, shares, strict=True):
                curvature += np.where(share > 0, share * (part.curvature + (part.gradient - gradient) ** 2), 0)
        return Derivatives(value, gradient, curvature)

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        counts = rng.multinomial(n, np.exp(self.log_weights) / np.exp(self.log_weights).sum())
        draws = [member.sample(count, rng) for member, count in zip(self.members, counts, strict=True) if count]
        return np.concatenate(draws)[rng.permutation(n)]

    def marginal(self, keep: Ints) -> Density:
        return Stack(tuple(member.marginal(keep) for member in self.members), self.log_weights)

    def conditional(self, given: Ints, values: Floats) -> tuple[Density, float]:
        members, evidences = zip(*(member.conditional(given, values) for member in self.members), strict=True)
        log_weights = self.log_weights + evidences
        return Stack.of(members, np.exp(log_weights - log_weights.max()).tolist()), float(log_sum_exp(log_weights))

    def landmarks(self, column: int) -> Floats:
        return np.unique(np.concatenate([member.landmarks(column) for member in self.members]))
