"""A density fitted behind a warp. This is the one place where the Jacobian is carried."""

from dataclasses import dataclass

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Density, Derivatives
from densitas.densities.warp import Warp


@dataclass(frozen=True, eq=False)
class Warped(Density):
    warp: Warp
    latent: Density

    @property
    def dimension(self) -> int:
        return self.latent.dimension

    @property
    def cost(self) -> float:
        return self.warp.cost + self.latent.cost

    @property
    def kernels(self) -> int:
        return self.latent.kernels

    def log_density(self, x: Floats) -> Floats:
        z, log_jacobian = self.warp.forward(x)
        return self.latent.log_density(z) + log_jacobian

    def log_density_without(self, x: Floats, rows: Ints) -> Floats:
        z, log_jacobian = self.warp.forward(x)
        return self.latent.log_density_without(z, rows) + log_jacobian

    def derivatives(self, x: Floats) -> Derivatives:
        jets = np.empty((len(x), 3, self.dimension))
        z, log_jacobian = self.warp.forward(x, jets)
        slope, second, third = jets.transpose(1, 0, 2)
        value, gradient, curvature = self.latent.derivatives(z)
        # log p(x) = log q(z) + Σ log z′, with `second` = z″/z′ and `third` = z‴/z′
        return Derivatives(
            value + log_jacobian,
            gradient * slope + second,
            curvature * slope**2 + gradient * slope * second + third - second**2,
        )

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self.warp.inverse(self.latent.sample(n, rng))

    def marginal(self, keep: Ints) -> Density:
        return Warped(self.warp.select(keep), self.latent.marginal(keep))

    def conditional(self, given: Ints, values: Floats) -> tuple[Density, float]:
        z, log_jacobian = self.warp.select(given).forward(values[None])
        latent, evidence = self.latent.conditional(given, z[0])
        return Warped(self.warp.select(self.others(given)), latent), evidence + float(log_jacobian[0])

    def landmarks(self, column: int) -> Floats:
        return self.warp.select(np.array([column])).landmarks(self.latent.landmarks(column))


def behind(warp: Warp | None, latent: Density) -> Density:
    return latent if warp is None else Warped(warp, latent)
