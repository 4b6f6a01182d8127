import numpy as np
import pytest

from densitas.numerics.krylov import solve_shifted

RNG = np.random.default_rng(0)
ROOT, B = RNG.normal(size=(60, 40)), RNG.normal(size=60)
A = ROOT @ ROOT.T


def test_one_run_solves_every_shift():
    shifts = np.array([1e-3, 1, 1e3])
    for shift, solution in zip(shifts, solve_shifted(A.dot, B, shifts, 1e-12, 100), strict=True):
        assert solution == pytest.approx(np.linalg.solve(A + shift * np.eye(60), B), rel=1e-7)


def test_a_solve_that_has_not_converged_is_not_returned():
    hard, easy = solve_shifted(A.dot, B, np.array([1e-3, 1e6]), 1e-12, 5)
    assert hard is None
    assert easy is not None
