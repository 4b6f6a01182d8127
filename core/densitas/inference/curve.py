"""A one-column density as a table of polynomials. It gives the cdf, quantiles and quick log-densities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from densitas.arrays import Bools, Floats
from densitas.densities.base import Density
from densitas.numerics import pieces
from densitas.numerics.parallel import for_blocks

_DEGREE = 11
_NODES = (1 - np.cos(np.linspace(0, np.pi, _DEGREE + 1))) / 2
_TO_CHEBYSHEV = np.linalg.inv(np.polynomial.chebyshev.chebvander(2 * _NODES - 1, _DEGREE)).T
_TO_POWERS = np.array(
    [
        np.pad(np.polynomial.Chebyshev.basis(k, [0, 1]).convert(kind=np.polynomial.Polynomial).coef, (0, _DEGREE - k))
        for k in range(_DEGREE + 1)
    ]
)
_TOLERANCE, _NOISE = 1e-10, 1e-3
_STEEPEST = 3.0  # nats across a panel, within which its density is a polynomial too
_NEGLIGIBLE = -45.0  # a panel's log mass
_MOST_PANELS = 50_000


def _coefficients(values: Floats) -> Floats:
    """Through Chebyshev coefficients, which fall fast enough to survive the change of basis."""
    coefficients = (values - values[:, :1]) @ _TO_CHEBYSHEV @ _TO_POWERS
    coefficients[:, 0] += values[:, 0]
    return np.asarray(coefficients)


@dataclass(frozen=True)
class Curve:
    breaks: Floats
    log_pieces: Floats  # NaN for a panel too thin in mass to have been resolved
    cdf_pieces: Floats

    @classmethod
    def of(cls, density: Density, lower: float, upper: float) -> Self:
        """Start from the density's landmarks, and halve each panel until a polynomial matches it."""
        marks = density.landmarks(0)
        marks = marks[np.isfinite(marks)]
        reach = max(np.ptp(marks), np.spacing(abs(marks[0]))) * 4.0 ** np.arange(-2, 28)
        marks = np.unique(np.clip(np.r_[marks[0] - reach, marks, marks[-1] + reach], lower, upper))
        left, right, before = marks[:-1], marks[1:], np.full(len(marks) - 1, np.inf)
        done: list[tuple[Floats, Floats, Bools]] = []
        while len(left):
            width = right - left
            nodes = np.minimum(left[:, None] + width[:, None] * _NODES, upper)
            values = density.log_density(nodes.reshape(-1, 1)).reshape(nodes.shape)
            top, span = values.max(1), np.ptp(values, axis=1)
            grain = np.spacing(np.abs(nodes).max(1)) / width  # the nodes themselves are rounded by this much
            error = np.abs((values - top[:, None]) @ _TO_CHEBYSHEV[:, -2:]).sum(1)
            exact = error < _TOLERANCE + 1e-14 * np.abs(top) + grain * span
            noisy = (error < _NOISE) & (error > 0.8 * before)  # halving did not help, so what is left is rounding
            settled = ((exact | noisy) & (span < _STEEPEST)) | (top + np.log(width) < _NEGLIGIBLE) | (grain > 1e-3)
            settled |= len(left) > _MOST_PANELS
            done.append((left[settled], values[settled], exact[settled]))
            before = np.tile(error[~settled], 2)
            middle = (left + width / 2)[~settled]
            left, right = np.r_[left[~settled], middle], np.r_[middle, right[~settled]]
        left, values, exact = (np.concatenate(part) for part in zip(*done, strict=True))
        order = np.argsort(left)
        breaks, values = np.r_[left[order], marks[-1]], values[order]
        densities = np.exp(values - values.max())
        rough = np.ptp(values, axis=1) >= _STEEPEST
        densities[rough] = densities[rough].min(1, keepdims=True)
        cdf = pieces.integral(breaks, _coefficients(densities))
        return cls(breaks, np.where(exact[order, None], _coefficients(values), np.nan), cdf / cdf[-1].sum())

    def _evaluate(self, coefficients: Floats, x: Floats) -> Floats:
        out = np.empty(len(x))
        for_blocks(lambda part: pieces.evaluate(self.breaks, coefficients, x[part], out[part]), len(x), 40)
        return out

    def log_density(self, x: Floats) -> Floats:
        """NaN where the table does not know."""
        return self._evaluate(self.log_pieces, x)

    def cdf(self, x: Floats) -> Floats:
        inside = self._evaluate(self.cdf_pieces, np.clip(x, self.breaks[0], self.breaks[-1])).clip(0, 1)
        return np.where(x >= self.breaks[-1], 1.0, inside)

    def quantile(self, probabilities: Floats) -> Floats:
        out = np.empty(len(probabilities))
        for_blocks(
            lambda part: pieces.invert(self.breaks, self.cdf_pieces, probabilities[part], out[part]), len(out), 200
        )
        return out
