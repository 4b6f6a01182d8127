"""Lower triangular matrices: the Cholesky factors of covariances."""

import math

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled

_RELATIVE_FLOOR = 1e-9  # of each variance


@compiled
def factorise(covariance: Floats) -> None:
    """Overwrite the lower triangle with its Cholesky factor. A floor keeps collinear columns from failing it."""
    for i in range(len(covariance)):
        floor = _RELATIVE_FLOOR * covariance[i, i]
        for j in range(i + 1):
            total = covariance[i, j]
            for k in range(j):
                total -= covariance[i, k] * covariance[j, k]
            covariance[i, j] = total / covariance[j, j] if j < i else math.sqrt(max(total, 0.0) + floor)


@compiled
def invert(factor: Floats, out: Floats) -> None:
    """Write the inverse into the zeroed `out`. Substitution needs no pivots, so columns may be in any units."""
    for i in range(len(factor)):
        out[i, i] = 1 / factor[i, i]
        for k in range(i):
            ratio = factor[i, k] / factor[i, i]
            if ratio != 0:
                for j in range(k + 1):
                    out[i, j] -= ratio * out[k, j]


@compiled
def inverses(factors: Floats) -> Floats:
    out = np.zeros(factors.shape)
    for k in range(len(factors)):
        invert(factors[k], out[k])
    return out


def refactor(factors: Floats, order: Ints) -> Floats:
    """The Cholesky factors of (L·Lᵀ)[order][:, order]. QR gets them without squaring L's condition number."""
    lower = np.asarray(np.linalg.qr(factors[..., order, :].swapaxes(-1, -2), mode="r")).swapaxes(-1, -2)
    return np.ascontiguousarray(lower * np.sign(np.diagonal(lower, axis1=-2, axis2=-1))[..., None, :])
