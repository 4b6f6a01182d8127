"""A density fitted behind a warp. This is the one place where the Jacobian is carried."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.densities.base import Density, Derivatives
from densitas.densities.distributions import Distributions
from densitas.densities.predictions import Predictions
from densitas.densities.warp import LOWER, UPPER, Warp


@dataclass(frozen=True)
class _WarpedDistributions(Distributions):
    warp: Warp  # of the one column
    latent: Distributions

    def cdf(self, rows: Ints, x: Floats) -> Floats:
        inside = self.latent.cdf(rows, self.warp.forward(x[:, None].copy())[0][:, 0])
        return np.where(x <= self.warp.edges[0, LOWER], 0.0, np.where(x >= self.warp.edges[0, UPPER], 1.0, inside))

    def quantile(self, rows: Ints, levels: Floats) -> Floats:
        return self.warp.inverse(self.latent.quantile(rows, levels)[:, None].copy())[:, 0]

    def rough_quantile(self, rows: Ints, levels: Floats) -> Floats:
        return self.warp.inverse(self.latent.rough_quantile(rows, levels)[:, None].copy())[:, 0]


@dataclass(frozen=True, eq=False)
class Warped(Density, kind="warped"):
    """The density of x, where `warp` takes x to z and z has the density `latent`."""

    warp: Warp
    latent: Density

    @property
    def n_numbers(self) -> int:
        return self.latent.n_numbers

    @property
    def n_columns(self) -> int:
        return self.latent.n_columns

    @property
    def cost(self) -> float:
        return self.warp.cost + self.latent.cost

    @property
    def derivatives_cost(self) -> float:
        return 2 * self.warp.cost + self.latent.derivatives_cost

    @property
    def view_cost(self) -> float:
        return super().view_cost + self.latent.view_cost

    @property
    def kernels(self) -> int:
        return self.latent.kernels

    @property
    def parts(self) -> list[Density]:
        return self.latent.parts

    def log_density(self, x: Floats) -> Floats:
        z, log_jacobian = self.warp.forward(x)
        return self.latent.log_density(z) + log_jacobian

    def combine(self, x: Floats, evaluate: Callable[[Density, Floats], Floats]) -> Floats:
        z, log_jacobian = self.warp.forward(x)
        return self.latent.combine(z, evaluate) + log_jacobian

    def _forward_with_derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """z, the log-Jacobian, and (3, n, d): z′, z″/z′ and z‴/z′, which are 1, 0 and 0 for an unobserved cell."""
        derivatives = np.zeros((len(x), 3, self.n_numbers))
        derivatives[:, 0] = 1
        return *self.warp.forward(x, derivatives), derivatives.transpose(1, 0, 2)

    def log_densities_without_each(self, x: Floats) -> Floats:
        z, log_jacobian, (slope, _, _) = self._forward_with_derivatives(x)
        out = self.latent.log_densities_without_each(z) + log_jacobian[:, None]
        out[:, : self.n_numbers] -= np.log(slope)
        return out

    def derivatives(self, x: Floats) -> Derivatives:
        z, log_jacobian, (slope, second, third) = self._forward_with_derivatives(x)
        value, gradient, curvature = self.latent.derivatives(z)
        return Derivatives(  # log p(x) = log q(z) + Σ log z′
            value + log_jacobian,
            gradient * slope + second,
            curvature * slope**2 + gradient * slope * second + third - second**2,
        )

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self.warp.inverse(self.latent.sample(n, rng))

    def marginal(self, keep: Ints) -> Density:
        return replace(self, warp=self.warp.select(keep), latent=self.latent.marginal(keep))

    def conditional(self, given: Ints, values: Floats) -> tuple[Density, float]:
        row = np.full((1, self.n_columns), np.nan)
        row[0, given] = values
        z, log_jacobian = self.warp.forward(row)
        latent, evidence = self.latent.conditional(given, z[0, given])
        rest = replace(self, warp=self.warp.select(self.others(given)), latent=latent)
        return rest, evidence + float(log_jacobian[0])

    def predict_cells(self, x: Floats, wanted: Bools) -> Predictions:
        z, log_jacobian = self.warp.forward(x)
        numbers, states, log_evidence = self.latent.predict_cells(z, wanted)
        numbers = {j: _WarpedDistributions(self.warp.select(np.array([j])), latent) for j, latent in numbers.items()}
        return Predictions(numbers, states, log_evidence + log_jacobian)

    def distribution(self) -> Distributions:
        return _WarpedDistributions(self.warp, self.latent.distribution())

    def smoothed(self, columns: Ints) -> Density:
        return replace(self, latent=self.latent.smoothed(columns))

    def thinned(self) -> Density:
        return replace(self, latent=self.latent.thinned())

    def landmarks(self, column: int) -> Floats:
        return self.warp.select(np.array([column])).landmarks(self.latent.landmarks(column))


def behind(warp: Warp | None, latent: Density) -> Density:
    """`latent` behind `warp`, if there is one."""
    return latent if warp is None else Warped(warp, latent)
