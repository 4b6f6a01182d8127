"""One Lanczos run that solves (A + shift·I)·x = b for every shift, since they all share a Krylov space."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solveh_banded

from densitas.arrays import Floats

_LEAST_PIVOT = 1e-14  # of the largest diagonal entry, under which a pivot is lost to rounding


def solve_shifted(
    product: Callable[[Floats], Floats], b: Floats, shifts: Floats, tolerance: float, most_steps: int
) -> list[Floats | None]:
    """A is symmetric and positive semi-definite. A shift whose relative residual stays above `tolerance` gets None."""
    norm = float(np.linalg.norm(b))
    if norm == 0:
        return [np.zeros(len(b))] * len(shifts)
    basis = np.empty((min(most_steps, len(b)) + 1, len(b)))
    basis[0] = b / norm
    bands = np.zeros((2, len(basis)))  # the tridiagonal matrix: its diagonal, and the one below
    pivots, residuals, steps = np.ones(len(shifts)), np.ones(len(shifts)), 0
    while steps < len(basis) - 1:
        vector = product(basis[steps])
        below = bands[1, steps - 1] if steps else 0.0
        bands[0, steps] = vector @ basis[steps]
        vector -= bands[0, steps] * basis[steps] + below * basis[max(steps - 1, 0)]
        vector -= (basis[: steps + 1] @ vector) @ basis[: steps + 1]  # lost orthogonality would slow convergence
        bands[1, steps] = np.linalg.norm(vector)
        # Each shift's residual follows from the pivots of its LDLᵀ factorisation.
        pivots = bands[0, steps] + shifts - below**2 / pivots
        pivots[~(pivots > _LEAST_PIVOT * bands[0].max())] = np.nan
        residuals *= bands[1, steps] / pivots
        steps += 1
        if not (residuals > tolerance).any():
            break
        basis[steps] = vector / bands[1, steps - 1]
    right = np.r_[norm, np.zeros(steps - 1)]
    return [
        solveh_banded((bands[:, :steps] + np.array([[shift], [0]]))[:steps], right, lower=True) @ basis[:steps]
        if residual <= tolerance
        else None
        for shift, residual in zip(shifts, residuals, strict=True)
    ]
