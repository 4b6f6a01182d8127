"""The marginal of a density that has no simpler form for it."""

from dataclasses import dataclass

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Density, Derivatives
from densitas.densities.distributions import Distributions


@dataclass(frozen=True, eq=False)
class Marginal(Density):
    """The numeric columns `keep` of `whole`, which is asked with its other cells unobserved."""

    whole: Density
    keep: Ints
    gap_cost: float  # rough nanoseconds for the whole to integrate out the rest of a row

    @property
    def n_numbers(self) -> int:
        return len(self.keep)

    @property
    def cost(self) -> float:
        return self.gap_cost

    @property
    def view_cost(self) -> float:
        return self.whole.view_cost

    def _with_gaps(self, x: Floats) -> Floats:
        rows = np.full((len(x), self.whole.n_columns), np.nan)
        rows[:, self.keep] = x
        return rows

    def log_density(self, x: Floats) -> Floats:
        return self.whole.log_density(self._with_gaps(x))

    def derivatives(self, x: Floats) -> Derivatives:
        value, gradient, curvature = self.whole.derivatives(self._with_gaps(x))
        return Derivatives(value, gradient[:, self.keep], curvature[:, self.keep])

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self.whole.sample(n, rng).take(self.keep, axis=1)

    def marginal(self, keep: Ints) -> Density:
        return self.whole.marginal(self.keep[keep])

    def conditional(self, given: Ints, values: Floats) -> tuple[Density, float]:
        rest, evidence = self.whole.conditional(self.keep[given], values)
        places = np.searchsorted(self.whole.others(self.keep[given]), self.keep[self.others(given)])
        return rest.marginal(places), evidence

    def predict_number(self, x: Floats, column: int) -> tuple[Distributions, Floats]:
        return self.whole.predict_number(self._with_gaps(x), int(self.keep[column]))

    def landmarks(self, column: int) -> Floats:
        return self.whole.landmarks(int(self.keep[column]))
