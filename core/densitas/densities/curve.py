"""A one-column density as a table of polynomials. It gives the cdf, quantiles and quick log-densities."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.densities.distributions import Distributions
from densitas.errors import FitError
from densitas.numerics import pieces
from densitas.numerics.grading import graded
from densitas.numerics.parallel import for_blocks

_DEGREE = 11  # of each panel's polynomial: higher ones lose digits in the power basis
_NODES = (1 - np.cos(np.linspace(0, np.pi, _DEGREE + 1))) / 2
_TO_CHEBYSHEV = np.linalg.inv(np.polynomial.chebyshev.chebvander(2 * _NODES - 1, _DEGREE)).T
_TO_POWERS = np.array(
    [
        np.pad(np.polynomial.Chebyshev.basis(k, [0, 1]).convert(kind=np.polynomial.Polynomial).coef, (0, _DEGREE - k))
        for k in range(_DEGREE + 1)
    ]
)
_TOLERANCE = 1e-10  # nats, within which a panel matches the log-density
_NOISE = 1e-3  # nats: an error under this that halving does not lessen is the density's own rounding
_STEEPEST = 3.0  # nats across a panel, within which its density is a polynomial too
_NEGLIGIBLE = -45.0  # a panel's log mass
_LEAST_LOG_DENSITY = -1e100  # stands for −∞, which a light tail reaches, and no polynomial can
_MOST_PANELS = 50_000  # that are still being halved, which bounds the time and the memory
_FEWEST_FLOATS = 1000  # across a panel, below which it is not halved
_MASS_TOLERANCE = 0.03  # on the table's total. A normaliser found by sampling may be off by a third of this
# A gap this much wider than its neighbour, as beside a stray value, is stepped into by this ratio. Halving one panel
# down to the scale of the tails would take hundreds of rounds.
_WIDE_GAP, _GRADING = 64, 4.0
_LOOKUP_NS, _INVERSION_NS = 40, 200


def _coefficients(values: Floats) -> Floats:
    """Through Chebyshev coefficients, which fall fast enough to survive the change of basis."""
    coefficients = (values - values[:, :1]) @ _TO_CHEBYSHEV @ _TO_POWERS
    coefficients[:, 0] += values[:, 0]
    return np.asarray(coefficients)


@dataclass(frozen=True)
class Curve(Distributions):
    """One distribution, so its methods ignore `rows`. It is built behind any warp, where the scale is even."""

    breaks: Floats
    log_pieces: Floats  # NaN for a panel too thin in mass to have been resolved
    cdf_pieces: Floats

    @classmethod
    def of(cls, log_density: Callable[[Floats], Floats], landmarks: Floats) -> Self:
        """Start from the density's landmarks, and halve each panel until a polynomial matches it."""
        marks = landmarks[np.isfinite(landmarks)]
        reach = max(np.ptp(marks), np.spacing(abs(marks[0]))) * 4.0 ** np.arange(-2, 28)
        marks = np.unique(np.r_[marks[0] - reach, marks, marks[-1] + reach])
        marks = graded(marks, _GRADING, _WIDE_GAP)
        left, right, before = marks[:-1], marks[1:], np.full(len(marks) - 1, np.inf)
        done: list[tuple[Floats, Floats, Bools]] = []
        while len(left):
            width = right - left
            nodes = left[:, None] + width[:, None] * _NODES
            values = np.maximum(log_density(nodes.reshape(-1, 1)), _LEAST_LOG_DENSITY).reshape(nodes.shape)
            top, span = values.max(1), np.ptp(values, axis=1)
            grain = np.spacing(np.abs(nodes).max(1)) / width  # the nodes themselves are rounded by this much
            error = np.abs((values - top[:, None]) @ _TO_CHEBYSHEV[:, -2:]).sum(1)
            exact = error < _TOLERANCE + 1e-14 * np.abs(top) + grain * span
            noisy = (error < _NOISE) & (error > 0.8 * before)  # halving did not help, so what is left is rounding
            settled = ((exact | noisy) & (span < _STEEPEST)) | (top + np.log(width) < _NEGLIGIBLE)
            settled |= (grain * _FEWEST_FLOATS > 1) | (len(left) > _MOST_PANELS)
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
        if not abs(log_mass := np.log(cdf[-1].sum()) + values.max()) < _MASS_TOLERANCE:
            raise FitError(
                f"the model's cdf cannot be trusted, since its table holds a probability of {np.exp(log_mass):.3g}; "
                'the density is finer than floats can resolve, so take logarithms, or leave transform "none" out'
            )
        return cls(breaks, np.where(exact[order, None], _coefficients(values), np.nan), cdf / cdf[-1].sum())

    def _evaluate(self, coefficients: Floats, x: Floats) -> Floats:
        out = np.empty(len(x))
        for_blocks(lambda part: pieces.evaluate(self.breaks, coefficients, x[part], out[part]), len(x), _LOOKUP_NS)
        return out

    def log_density(self, x: Floats) -> Floats:
        """NaN where the table does not know."""
        return self._evaluate(self.log_pieces, x)

    def cdf(self, rows: Ints, x: Floats) -> Floats:
        inside = self._evaluate(self.cdf_pieces, np.clip(x, self.breaks[0], self.breaks[-1])).clip(0, 1)
        return np.where(x >= self.breaks[-1], 1.0, inside)

    def quantile(self, rows: Ints, levels: Floats) -> Floats:
        out = np.empty(len(levels))
        for_blocks(
            lambda part: pieces.invert(self.breaks, self.cdf_pieces, levels[part], out[part]), len(out), _INVERSION_NS
        )
        return out
