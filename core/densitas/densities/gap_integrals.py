"""Integrating a density p over each row's own gaps, by importance sampling from a mixture g that is near to it.

    p(observed) = g(observed)·E[p/g], over g's conditional for the gaps

g's own marginal is exact, so only the ratio is sampled, and the error vanishes as p nears g.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from densitas.arrays import Floats
from densitas.densities.base import Density, Derivatives
from densitas.densities.distributions import Distributions, Reweighted
from densitas.densities.mixture import Mixture
from densitas.densities.stack import combine_derivatives
from densitas.numerics.parallel import for_blocks
from densitas.numerics.statistics import log_sum_exp

_BLOCK_FLOATS = 250_000  # in the completed rows that a core holds at once


@dataclass(frozen=True)
class GapIntegrals:
    """For a `density` p, a `guide` g, and `log_ratio`, which is log(p/g) at complete rows. Each row gets `draws`."""

    density: Density
    guide: Mixture
    log_ratio: Callable[[Floats], Floats]
    draws: int

    def _in_blocks(self, x: Floats, take: Callable[[slice, Floats, Floats], None]) -> None:
        """Call `take` with some rows' places, their completions, (draws, rows, d), and their log-density under g."""
        most = 1 + _BLOCK_FLOATS // (self.draws * x.shape[1])
        cost = self.draws * self.density.cost
        for_blocks(lambda rows: take(rows, *self.guide.completions(x[rows], self.draws)), len(x), cost, most)

    def _log_ratios(self, completed: Floats) -> Floats:
        return self.log_ratio(completed.reshape(-1, completed.shape[-1])).reshape(self.draws, -1)

    def log_density(self, x: Floats) -> Floats:
        """Of each row's observed cells."""
        out = np.empty(len(x))

        def take(rows: slice, completed: Floats, log_guide: Floats) -> None:
            out[rows] = log_guide + log_sum_exp(self._log_ratios(completed)) - math.log(self.draws)

        self._in_blocks(x, take)
        return out

    def derivatives(self, x: Floats) -> Derivatives:
        """g's exact ones, plus the difference between p's and g's on the same draws, in which most noise cancels."""
        out = self.guide.derivatives(x)

        def take(rows: slice, completed: Floats, _: Floats) -> None:
            of_p, of_g = ([one.derivatives(draw) for draw in completed] for one in (self.density, self.guide))
            log_weights = -np.array([part.value for part in of_g])
            sampled = (combine_derivatives(parts, log_weights) for parts in (of_p, of_g))
            for exact, ours, theirs in zip(out, *sampled, strict=True):
                exact[rows] += ours - theirs

        self._in_blocks(x, take)
        out.gradient[np.isnan(x)] = out.curvature[np.isnan(x)] = 0
        return out

    def predict_number(self, x: Floats, column: int) -> tuple[Distributions, Floats]:
        """g's conditional for an unobserved column, in equally likely bins. The k-th lowest draw weighs the k-th."""
        log_ratios = np.empty((self.draws, len(x)))

        def take(rows: slice, completed: Floats, _: Floats) -> None:
            order = completed[:, :, column].argsort(axis=0)
            log_ratios[:, rows] = np.take_along_axis(self._log_ratios(completed), order, axis=0)

        self._in_blocks(x, take)
        of_guide, log_guide = self.guide.predict_number(x, column)
        reweighted, log_means = Reweighted.of(of_guide, np.linspace(0, 1, self.draws + 1), log_ratios)
        return reweighted, log_guide + log_means
