"""The function that tilts a base measure. With u = x − centreₐ, SME's and AME's both have the form

f(x) = Σₐ exp(−s|u|²)·(valueₐ + slopeₐ·u + bendₐ·|u|²).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.densities.base import Derivatives
from densitas.numerics.compiled import compiled, exp
from densitas.numerics.kernel import LEAST_EXPONENT, kernel_matrices, squared_distances
from densitas.numerics.parallel import for_blocks
from densitas.stored import Stored

_BLOCK_PAIRS = 24_000  # of a point and a centre, handled at once: their two matrices then fit the L2 cache
_FEWEST_BLOCK_ROWS = 32  # for BLAS to run at speed
_VANISHING = 8  # kernel widths, at which a kernel is 1e-14
_REACH = 30  # kernel widths. Every kernel is 0 by then, and farther on its polynomial could overflow


@compiled
def _differentiate(
    x: Floats, centres: Floats, s: float, values: Floats, slopes: Floats, bends: Floats, out: Floats
) -> None:
    """`centres` and `slopes` are (d, m). `out` holds each point's gradient, curvatures and value."""
    d, m = centres.shape
    kernel, terms = np.empty(m), np.empty(m)
    for i in range(len(x)):
        squared_distances(x, i, centres, kernel)
        for a in range(m):
            terms[a] = values[a] + bends[a] * kernel[a]
        for a in range(m):
            exponent = -s * kernel[a]
            kernel[a] = exp(exponent) if exponent > LEAST_EXPONENT else 0.0
        for j in range(d):
            here, centre, slope = x[i, j], centres[j], slopes[j]
            for a in range(m):
                terms[a] += slope[a] * (here - centre[a])
        total = bent = 0.0
        for a in range(m):
            terms[a] *= kernel[a]
            total += terms[a]
            bent += bends[a] * kernel[a]
        out[i, 2 * d] = total
        for j in range(d):
            here, centre, slope = x[i, j], centres[j], slopes[j]
            first = second = 0.0
            for a in range(m):
                u = here - centre[a]
                inner, outer = kernel[a] * (slope[a] + 2 * bends[a] * u), s * u * terms[a]
                first += inner - 2 * outer
                second += u * (outer - inner)
            out[i, j], out[i, d + j] = first, 4 * s * second + 2 * bent - 2 * s * total


@dataclass(frozen=True, eq=False)
class Expansion(Stored, kind="expansion"):
    """The function f above. Calling it gives its value at each row."""

    centres: Floats  # (m, d)
    s: float
    values: Floats  # (m,): the constant in each kernel's polynomial
    slopes: Floats  # (m, d): its linear coefficients
    bends: Floats  # (m,): its coefficient of |u|²

    @classmethod
    def of_kernels(cls, centres: Floats, s: float, values: Floats) -> Self:
        """A plain weighted sum of kernels, as AME's is."""
        return cls(centres, s, np.ascontiguousarray(values), np.zeros(centres.shape), np.zeros(len(centres)))

    @property
    def cost(self) -> float:
        """Rough nanoseconds a point."""
        return 30 + 2 * len(self.centres) + self.centres.size / 5

    @property
    def width(self) -> float:
        """The kernel's standard deviation."""
        return float((2 * self.s) ** -0.5)

    def __call__(self, x: Floats) -> Floats:
        """f at each row."""
        return np.asarray(evaluate_together([self], x)[0])

    def derivatives(self, x: Floats) -> Derivatives:
        """f, its gradient and its Hessian's diagonal."""
        d = x.shape[1]
        out, centres, slopes = np.empty((len(x), 2 * d + 1)), self.centres.T.copy(), self.slopes.T.copy()
        x = x.clip(centres.min(1) - _REACH * self.width, centres.max(1) + _REACH * self.width)
        for_blocks(
            lambda rows: _differentiate(x[rows], centres, self.s, self.values, slopes, self.bends, out[rows]),
            len(x),
            3 * self.cost,
        )
        return Derivatives(out[:, -1], out[:, :d], out[:, d:-1])

    def vanishes(self, x: Floats) -> Bools:
        """Whether each row has a cell so far from the centres that f is 0, whatever any unobserved cells hold."""
        room = _VANISHING * self.width
        return np.asarray(((x < self.centres.min(axis=0) - room) | (x > self.centres.max(axis=0) + room)).any(axis=1))

    def restricted(self, given: Ints, values: Floats, rest: Ints) -> Self:
        """f of the columns `rest`, with the others held. The kernel factorises, so the form is kept."""
        u = values - self.centres[:, given]
        distances = (u**2).sum(1)
        kernel = np.exp(-self.s * distances)
        constants = self.values + (self.slopes[:, given] * u).sum(1) + self.bends * np.where(kernel > 0, distances, 0)
        slopes = self.slopes[:, rest] * kernel[:, None]
        return type(self)(self.centres[:, rest].copy(), self.s, constants * kernel, slopes.copy(), self.bends * kernel)


def evaluate_together(functions: Sequence[Expansion], x: Floats) -> Floats:
    """(functions, points), for functions that share their centres and s, and so one kernel matrix."""
    first = functions[0]
    origin = first.centres[0]
    (m, d), out = first.centres.shape, np.empty((len(x), len(functions)))
    values = np.stack([f.values - (f.slopes * (f.centres - origin)).sum(1) for f in functions], axis=1)
    slopes = np.concatenate([f.slopes for f in functions], axis=1)
    bends = np.stack([f.bends for f in functions], axis=1)
    sloped, bent = slopes.any(), bends.any()

    def work(rows: slice) -> None:
        kernel, distances = kernel_matrices(x[rows], first.centres, first.s)
        out[rows] = kernel @ values
        if sloped:
            out[rows] += np.einsum("ilj,ij->il", (kernel @ slopes).reshape(len(kernel), -1, d), x[rows] - origin)
        if bent:
            out[rows] += np.multiply(kernel, distances, out=distances) @ bends

    for_blocks(work, len(x), first.cost, max(_FEWEST_BLOCK_ROWS, _BLOCK_PAIRS // m))
    return out.T
