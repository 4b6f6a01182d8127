"""The tabulated mixtures, and the solver of many cdfs at once, against SciPy's Student-t."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from densitas.densities.distributions import AveragedDistributions, StudentMixtures
from densitas.numerics import student
from densitas.numerics.roots import solve_between

DOFS = np.array([1.0, 2.5, 12.0, np.inf])
LEVELS = np.array([0.001, 0.05, 0.5, 0.75, 0.999])
ROWS, COMPONENTS = 40, 12


def mixtures(seed, unit=1.0, concentration=5.0):
    """Components from a thousandth as wide as their spread to as wide, and their exact cdf."""
    rng, shape = np.random.default_rng(seed), (ROWS, COMPONENTS)
    weights = rng.dirichlet(np.full(COMPONENTS, concentration), ROWS)
    locations, scales = unit * rng.normal(size=shape), unit * 10 ** rng.uniform(-3, 0, shape)
    tables = rng.integers(len(DOFS), size=COMPONENTS)
    kept = student.keep_leading(weights, locations, scales**2, tables, np.zeros(ROWS, np.int64))

    def exact(rows, x):
        return (weights[rows] * stats.t.cdf(x[:, None], DOFS[tables], locations[rows], scales[rows])).sum(axis=1)

    return StudentMixtures.join([kept], student.cdf_tables(DOFS)), exact


@pytest.mark.parametrize("unit", [1e-40, 1.0, 1e40])
def test_the_cdf_and_the_quantiles_are_those_of_the_exact_mixture(unit):
    (found, exact), rows, levels = mixtures(0, unit), np.repeat(np.arange(ROWS), len(LEVELS)), np.tile(LEVELS, ROWS)
    quantiles = found.quantile(rows, levels)
    assert_allclose(found.cdf(rows, quantiles), exact(rows, quantiles), atol=2e-6)
    assert_allclose(exact(rows, quantiles), levels, atol=1e-4)
    assert_allclose(found.cdf(rows[:3], np.array([-np.inf, np.inf, np.nan])), [0, 1, np.nan], atol=1e-11)


def test_slight_components_are_dropped_and_move_little_probability():
    (found, exact), rows = mixtures(1, concentration=0.1), np.arange(ROWS)
    assert len(found.components.weights) < 0.7 * ROWS * COMPONENTS
    for x in np.random.default_rng(0).normal(size=(20, ROWS)):
        assert_allclose(found.cdf(rows, x), exact(rows, x), atol=2.1e-4)


def test_an_averages_quantiles_invert_its_cdf():
    shares = np.random.default_rng(0).dirichlet([0.5, 0.5], ROWS).T
    average = AveragedDistributions([mixtures(2)[0], mixtures(3, unit=100)[0]], shares)
    rows, levels = np.repeat(np.arange(ROWS), len(LEVELS)), np.tile(LEVELS, ROWS)
    assert_allclose(average.cdf(rows, average.quantile(rows, levels)), levels, atol=1e-4)


def test_the_solver_crosses_any_magnitudes_and_ends_at_which_the_cdf_is_0_or_1():
    levels = np.array([1e-15, 1e-6, 0.3, 1 - 1e-6])
    for distribution in (stats.norm(3, 1e-3), stats.cauchy(), stats.uniform(0, 1e-20)):
        roots = solve_between(lambda at, x, of=distribution: of.cdf(x), levels, -1e100, 1e100)
        assert_allclose(roots, distribution.ppf(levels), rtol=1e-6)
