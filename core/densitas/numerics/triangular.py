"""Lower triangular matrices: the Cholesky factors of covariances."""

import math

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled

# Added to each pivot, as a share of its variance. It keeps collinear columns from failing, and is too small to see.
RELATIVE_FLOOR = 1e-9


@compiled
def factorise(matrix: Floats) -> None:
    """Overwrite the lower triangle of a covariance with its Cholesky factor."""
    for i in range(len(matrix)):
        floor = RELATIVE_FLOOR * matrix[i, i]
        for j in range(i + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = total / matrix[j, j] if j < i else math.sqrt(max(total, 0.0) + floor)


@compiled
def invert(factor: Floats, out: Floats) -> None:
    """Write the factor's inverse into `out`. Substitution needs no pivots, so columns may be in any units."""
    for i in range(len(factor)):
        for j in range(len(factor)):
            out[i, j] = 0.0
        out[i, i] = 1 / factor[i, i]
        for k in range(i):
            ratio = factor[i, k] * out[i, i]
            if ratio != 0:
                for j in range(k + 1):
                    out[i, j] -= ratio * out[k, j]


@compiled
def invert_factored(factor: Floats, out: Floats) -> None:
    """Write (L·Lᵀ)⁻¹ into `out`, from L."""
    invert(factor, out)
    # Line i of L⁻ᵀ·L⁻¹ needs only lines i and later of L⁻¹, so it can take that line's place.
    for i in range(len(factor)):
        pivot = out[i, i]
        for j in range(i + 1):
            out[i, j] *= pivot
        for k in range(i + 1, len(factor)):
            pivot = out[k, i]
            for j in range(i + 1):
                out[i, j] += pivot * out[k, j]
        for j in range(i):
            out[j, i] = out[i, j]


@compiled
def inverses(factors: Floats) -> Floats:
    """The inverse of each of a stack of factors, (K, d, d)."""
    out = np.empty(factors.shape)
    for k in range(len(factors)):
        invert(factors[k], out[k])
    return out


def refactor(factors: Floats, order: Ints) -> Floats:
    """The Cholesky factors of (L·Lᵀ)[order][:, order]. QR gets them without squaring L's condition number."""
    if not len(order):
        return np.empty((*factors.shape[:-2], 0, 0))
    lower = np.asarray(np.linalg.qr(factors[..., order, :].swapaxes(-1, -2), mode="r")).swapaxes(-1, -2)
    return np.ascontiguousarray(lower * np.sign(np.diagonal(lower, axis1=-2, axis2=-1))[..., None, :])
